"""Comparing each project's entries with its code, in the background, whenever HEAD moves."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Hashable, Iterator
from concurrent import futures
from weakref import WeakValueDictionary

from msgspec.structs import replace

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Section
from keepd_daemon.disk.reading import signature
from keepd_daemon.disk.state import read_state
from keepd_daemon.disk.writer import Writer
from keepd_daemon.drift.briefing import with_drifts
from keepd_daemon.drift.comparing import Comparer
from keepd_daemon.drift.report import Report
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.projects.own_state import OwnState
from keepd_daemon.projects.project import Project, find_project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.errors import KeepdError

REQUEST_WAIT = 2.0
_IDLE_SECONDS = 3 * 86_400
_POLLED = 4
# Entries and uncommitted files change too. Looking for that takes at most this share of the time.
_LEAST_INTERVAL, _SHARE_OF_TIME = 60, 0.005
# These tell of work, and rightly name what that work removed.
_DIARIES = ("active-context", "progress")
_WITHOUT_IDS = ("context", "adr", "skill")

log = logging.getLogger(__name__)


class _Watched:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.comparer = Comparer(project.worktree)
        self.turn = threading.Lock()
        self.report = Report()
        self.version: Hashable = None
        self.used_at = self.due_at = 0.0
        # The first briefing after a start cannot wait for a new one.
        with contextlib.suppress(KeepdError):
            self.report = read_state(_state(project).path(), Report) or Report()


class CodeWatch:
    def __init__(self, catalog: Catalog, writer: Writer) -> None:
        self._catalog = catalog
        self._writer = writer
        self._watched: dict[str, _Watched] = {}
        # The pool holds each until it is done, and nothing needs it after that.
        self._jobs: WeakValueDictionary[_Watched, futures.Future[Report]] = WeakValueDictionary()
        self._polls = 0
        self._lock = threading.Lock()
        self._pool = futures.ThreadPoolExecutor(2, "drift")

    def report(self, project: Project, wait: float = 0) -> Report:
        """The latest known. A hook does not wait."""
        if project.repository is None:
            return Report()
        watched = self._watch(project)
        if watched.version != _version(project):
            futures.wait([self._start(watched)], wait)
        elif watched.due_at < time.monotonic():
            self._start(watched)
        return watched.report

    def fresh(self, project: Project, entries: list[Entry] | None = None) -> Report:
        """As things are now, however long that takes. Raises KeepdError."""
        return self._compare(self._watch(project), entries) if project.repository else Report()

    def follow(self, project: Project) -> None:
        """So that its first briefing finds the work done."""
        if project.repository:
            self._watch(project)

    def renew(self, project: Project, entry_id: str) -> None:
        """After a change to an entry, which must not keep a mark that it no longer deserves."""
        if project.repository:
            watched = self._watch(project)
            watched.due_at = 0
            if entry_id in watched.report.drifts:
                with contextlib.suppress(KeepdError):
                    self._compare(watched)

    def mark(self, context: BriefingContext, sections: list[Section]) -> list[Section]:
        report = self.report(context.project, REQUEST_WAIT if context.git_wait > HOOK_WAIT else 0)
        return [with_drifts(report, section) for section in sections]

    def poll(self) -> None:
        """The projects last used, and one other in turn. Any project is also looked at when it is used."""
        by_use = sorted(self._watched.copy().items(), key=lambda item: -item[1].used_at)
        latest, others = by_use[:_POLLED], by_use[_POLLED:]
        self._polls += 1
        for key, watched in latest + others[self._polls % max(1, len(others)) :][:1]:
            if watched.used_at < time.monotonic() - _IDLE_SECONDS or not os.path.isdir(key):
                self._watched.pop(key, None)
            elif watched.version != _version(watched.project):
                self._start(watched)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def entries(self, project: Project) -> Iterator[Entry]:
        """The current ones that speak of this project as it is."""
        hidden = Forgotten(project).hidden
        for collection in self._catalog.collections(project):
            if collection.scope == Scope.PROJECT and not collection.history:
                for entry in collection.entries():
                    if not (entry.superseded_by or entry.id in hidden or _is_diary(entry)):
                        yield entry

    def _watch(self, project: Project) -> _Watched:
        key = str(project.worktree)
        watched = self._watched.get(key) or self._watched.setdefault(key, _Watched(project))
        if watched.project.id != project.id:  # another repository is at this path now
            watched = self._watched[key] = _Watched(project)
        watched.project, watched.used_at = project, time.monotonic()
        return watched

    def _start(self, watched: _Watched) -> futures.Future[Report]:
        with self._lock:
            if (job := self._jobs.get(watched)) is None or job.done():
                job = self._jobs[watched] = self._pool.submit(self._compare, watched)
                job.add_done_callback(_log_failure)
            return job

    def _compare(self, watched: _Watched, given: list[Entry] | None = None) -> Report:
        with watched.turn:
            started, version = time.monotonic(), _version(watched.project)
            try:
                # Found anew, since a project remembers where its memory was.
                caller = replace(watched.project.caller, cwd=str(watched.project.worktree))
                project = find_project(watched.project.home, caller)
                report = self._report(project, watched.comparer, given)
                before, watched.report = watched.report, report
            finally:
                watched.version, now = version, time.monotonic()
                watched.due_at = now + max(_LEAST_INTERVAL, (now - started) / _SHARE_OF_TIME)
            if report.drifts != before.drifts:
                with contextlib.suppress(KeepdError):  # it can be made again
                    self._writer.commit(lambda transaction: _state(project).write(transaction, report))
            return report

    def _report(self, project: Project, comparer: Comparer, given: list[Entry] | None) -> Report:
        if not (project.repository and comparer.catch_up()):
            return Report()
        entries = list(self.entries(project)) if given is None else given
        report, upkeeps = comparer.compare(entries), Upkeeps(project)
        for entry_id, drifts in report.drifts.items():
            accepted = upkeeps.of(entry_id).accepted
            drifts[:] = (replace(drift, accepted=drift.is_among(accepted)) for drift in drifts)
        unnamed = (entry.id for entry in entries if entry.kind in _WITHOUT_IDS)
        report.prose = list(dict.fromkeys(drift for key in unnamed for drift in report.drifts.get(key, ())))
        return report


def _is_diary(entry: Entry) -> bool:
    if entry.kind in ("context", "document"):
        return os.path.basename(entry.path).lower().startswith(_DIARIES) or "/archive/" in entry.path
    return entry.kind == "correction"


def _version(project: Project) -> Hashable:
    repository = project.repository
    return repository and (repository.head_version(), signature(f"{repository.git_dir}/index"))


def _state(project: Project) -> OwnState:
    repository = project.repository
    is_linked = repository and repository.git_dir != repository.common_dir
    return OwnState(project, "drift", (repository.git_dir.name,) if repository and is_linked else ())


def _log_failure(job: futures.Future[Report]) -> None:
    error = None if job.cancelled() else job.exception()
    if isinstance(error, KeepdError):
        log.warning("Entries were not compared with the code: %s", error.message)
    elif error:
        log.error("Comparing entries with the code failed", exc_info=error)
