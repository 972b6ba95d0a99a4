"""Showing and listing the entries of any store."""

from collections.abc import Iterable
from heapq import merge
from itertools import chain, islice

import msgspec
from msgspec.structs import replace

from keepd_daemon.drift.report import remark
from keepd_daemon.drift.watch import REQUEST_WAIT, CodeWatch
from keepd_daemon.entries.catalog import Catalog, kind_named, period
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.memory.notes.sources import Originals
from keepd_daemon.memory.notes.store import placed_entries
from keepd_daemon.search.conflicts import list_conflicts
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import EntryDetail, EntryView, ListConflicts, ListEntries, Show
from keepd_protocol.project import Problem


class ListingHandlers:
    def __init__(self, catalog: Catalog, search: SearchService, watch: CodeWatch) -> None:
        self._watch = watch
        self._catalog = catalog
        self._search = search

    def routes(self) -> list[Route]:
        return [
            route(ListEntries, self.list_entries),
            route(ListConflicts, self.list_conflicts),
            route(Show, self.show),
        ]

    def list_entries(self, call: Call, request: ListEntries) -> list[EntryView]:
        if request.last is not None and request.last < 0:
            raise KeepdError(ErrorCode.INVALID, "--last cannot be negative.")
        since, on = period(request.since), period(request.on)
        entries = self._newest_first(call, request)
        wanted = (entry for entry in entries if entry.date >= since and entry.date.startswith(on))
        base = KnowledgeBase(call.project.user if request.global_scope else call.project)
        return self._views(call, base.refresh(islice(wanted, request.last)))[::-1]

    def list_conflicts(self, call: Call, request: ListConflicts) -> list[Problem]:
        collections = self._catalog.collections(call.project)
        kind = "" if request.kind.lower() == "all" else kind_named(request.kind, collections)
        return list_conflicts(self._catalog, call.project, kind)

    def show(self, call: Call, request: Show) -> EntryDetail:
        catalog = self._catalog
        entry_id = catalog.shown_id(call.project, request.id)
        detail = catalog.trace(call.project, entry_id, Forgotten(call.project).hidden)
        if detail is None:
            entry = self._find(call, entry_id)
            drift = remark(self._watch.report(call.project, REQUEST_WAIT).of(entry))
            detail = replace(msgspec.convert(entry, EntryDetail, from_attributes=True), drift=drift)
        return replace(detail, pinned=Upkeeps(call.project).of(detail.id).pinned)

    def _views(self, call: Call, entries: Iterable[Entry]) -> list[EntryView]:
        report, pinned = self._watch.report(call.project, REQUEST_WAIT), Upkeeps(call.project).pinned
        return [
            replace(view(entry), pinned=entry.id in pinned, drift=remark(report.of(entry)))
            for entry in entries
        ]

    def _find(self, call: Call, entry_id: str) -> Entry:
        for roots in call.project.scopes:
            base = KnowledgeBase(roots)
            if entry_id not in base.forgotten and (found := base.find(entry_id)):
                return found
        for entry in chain(
            self._search.likely_entries(call.project, entry_id), self._catalog.entries(call.project)
        ):
            if entry.id == entry_id:
                return entry
        message = f"There is no entry {entry_id[:80]!r}."
        if conflicts := list_conflicts(self._catalog, call.project):
            raise KeepdError(ErrorCode.NOT_FOUND, f"{message} {conflicts[0].message}", conflicts[0].remedy)
        raise KeepdError(ErrorCode.NOT_FOUND, message, "`keepd list KIND` shows ids.")

    def _newest_first(self, call: Call, request: ListEntries) -> Iterable[Entry]:
        roots = call.project.user if request.global_scope else call.project
        collections = self._catalog.collections(call.project)
        if request.kind.lower() == "all":
            every = self._catalog.lasting(call.project)
            agent = request.agent.lower()
            wanted = (entry for entry in every if agent in ("", entry.agent.lower()))
            return sorted(
                (entry for entry in wanted if entry.scope == Scope.GLOBAL or not request.global_scope),
                key=_by_date,
            )[::-1]
        kind = kind_named(request.kind, collections)
        base = KnowledgeBase(roots)
        if kind in PROJECT_KINDS or request.agent:
            base.require_readable(kind, request.agent)
            own = base.newest_first(kind, request.agent)
            if request.agent or not (placed := placed_entries(call.project, roots)):
                return own
            originals = Originals(placed)
            theirs = sorted((entry for entry in placed if entry.kind == kind), key=_by_date)[::-1]
            return merge(
                (entry for entry in own if not originals.has(entry)), theirs, key=_by_date, reverse=True
            )
        if kind == "note":
            return sorted(base.newest_first(kind), key=_by_date, reverse=True)
        # Canon is only ever global, so it needs no --global.
        in_projects = any(kind in found.kinds and found.scope == Scope.PROJECT for found in collections)
        scope = roots.scope if in_projects else Scope.GLOBAL
        entries = self._catalog.entries(call.project, kind)
        return sorted((entry for entry in entries if entry.scope == scope), key=_by_date)[::-1]


def view(entry: Entry) -> EntryView:
    return msgspec.convert(entry, EntryView, from_attributes=True)


def _by_date(entry: Entry) -> str:
    return entry.date
