"""Listing, searching and reading what the archive holds."""

import os
import re
from collections import defaultdict
from typing import TYPE_CHECKING

from msgspec.structs import asdict, astuple, replace

from keepd_daemon.disk.git import try_git
from keepd_daemon.entries.catalog import period, period_bounds
from keepd_daemon.history.archive import file_name
from keepd_daemon.history.catalog import Catalog, Record, array
from keepd_daemon.history.meaning import gist_of
from keepd_daemon.history.places import Place
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.lookup import get_project_path
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.history import (
    Among,
    ConversationHit,
    ConversationText,
    HistoryItem,
    PastConversation,
    Turn,
)

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache
    from keepd_daemon.history.index import Hit

MAX_SHOWN_BYTES = 48 * 1024 * 1024
_ITEM_FIELDS = len(HistoryItem.__struct_fields__)
_HASH = re.compile(r"[0-9a-f]{4,64}")


class Selection:
    """An `Among`, as a condition on the catalog's conversations."""

    def __init__(self, catalog: Catalog, project: Project, among: Among) -> None:
        self._catalog = catalog
        self.projects = None if among.all_projects else [project.id]
        self._conditions: list[str] = ["listed = 1"]
        self._values: list[object] = []
        if self.projects is not None:
            self._require("repository = ?", project.id)
        unfiltered = len(self._conditions)
        if among.since:
            self._require("updated >= ?", period_bounds(among.since)[0])
        if among.until:
            self._require("started < ?", period_bounds(among.until)[1])
        if among.host:
            self._require("host = ?", _host_named(among.host))
        if among.branch:
            self._one_of(self._marked("branch", "value = ?", among.branch))
        if among.file:
            self._one_of(self._touching(project, among.file))
        if among.commit:
            self._one_of(self._committing(project, among.commit))
        self.is_filtered = len(self._conditions) > unfiltered

    def records(self, limit: int = -1, offset: int = 0) -> list[Record]:
        """The latest first."""
        ordered = f"{self._condition} ORDER BY updated DESC, id LIMIT ? OFFSET ?"
        return self._catalog.records(ordered, *self._values, limit, offset)

    def numbers(self) -> list[int]:
        return self._catalog.column(
            f"SELECT number FROM conversations WHERE {self._condition}", *self._values
        )

    @property
    def _condition(self) -> str:
        return " AND ".join(self._conditions)

    def _require(self, condition: str, value: object) -> None:
        self._conditions.append(condition)
        self._values.append(value)

    def _one_of(self, numbers: list[int]) -> None:
        self._require("number IN (SELECT value FROM json_each(?))", array(numbers))

    def _marked(self, kind: str, condition: str, *values: str) -> list[int]:
        sql = "SELECT number FROM conversations CROSS JOIN contents USING (number) WHERE kind = ?"
        return self._catalog.column(
            f"{sql} AND ({condition}) AND {self._condition}", kind, *values, *self._values
        )

    def _touching(self, project: Project, typed: str) -> list[int]:
        """The path is taken from the caller's folder, then from the worktree, then as the end of a name."""
        place, written = Place(project), os.path.normpath(os.path.expanduser(typed))
        starts = (project.caller.cwd, str(project.worktree))
        names = [place.relative(os.path.normpath(os.path.join(start, written)), "") for start in starts]
        tries = [("value = ? OR instr(value, ?) = 1", name, f"{name}/") for name in dict.fromkeys(names)]
        tries.append(("substr('/' || value, -length(?)) = ?", f"/{written}", f"/{written}"))
        found = (self._marked(kind, *each) for each in tries for kind in ("changed", "read"))
        return next(filter(None, found), [])

    def _committing(self, project: Project, typed: str) -> list[int]:
        """A quiet commit prints no hash, and a rebase changes it. Then the subject has to do."""
        sha, subject = typed.strip().lower(), ""
        if not typed.startswith("-"):
            shown = try_git(str(project.worktree), "log", "-1", "--format=%H %s", typed.strip(), "--") or ""
            sha, _, subject = shown.strip().partition(" ") if shown else (sha, "", "")
        if not _HASH.fullmatch(sha):
            raise KeepdError(ErrorCode.INVALID, f"{typed[:80]!r} is not a commit.", "Give its hash.")
        by_hash = self._marked(
            "commit", "value != '' AND (instr(value, ?) = 1 OR instr(?, value) = 1)", sha, sha
        )
        return by_hash or (self._marked("subject", "value = ?", subject) if subject else [])


def check(among: Among) -> None:
    """A mistyped filter is an error even while history is empty."""
    period(among.since)
    period(among.until)
    if among.host:
        _host_named(among.host)


def find(cache: Cache, typed: str) -> Record | None:
    """By its id or a unique prefix, in any project."""
    for start in dict.fromkeys([typed.strip(), typed.strip().lower()]) if typed.strip() else ():
        asked = "listed = 1 AND id >= ? AND id < ? ORDER BY id LIMIT 4"
        found = cache.catalog.records(asked, start, f"{start}\U0010ffff")
        ids = [record.header.conversation for record in found]
        if len(ids) > 1 and start not in ids:
            message = f"Several conversations start with {start!r}, among them {', '.join(ids[:3])}."
            raise KeepdError(ErrorCode.INVALID, message, "Give more of the id.")
        if found:
            return cache.follow(file_name(ids[0]))
    return None


def not_found(typed: str) -> KeepdError:
    message = f"History has no conversation {typed[:80]!r}."
    return KeepdError(ErrorCode.NOT_FOUND, message, "`keepd history --all` lists them.")


def build_view(asker: Project, record: Record) -> PastConversation:
    """`record` as clients see it, with the current path of its project."""
    return replace(
        record.view(), project=get_project_path(asker, record.header.repository, record.header.project)
    )


def turns_of(cache: Cache, record: Record, first: int = 1, last: int | None = None) -> list[Turn]:
    """Costs only what those turns hold, however long the conversation is."""
    items: dict[int, list[HistoryItem]] = defaultdict(list)
    for row in cache.rows(record, file_name(record.header.conversation), first, last or record.turns):
        turn = items[row.turn]
        if not (row.kind == "gap" and turn and turn[-1].kind == "gap"):  # one pause, read in two looks
            turn.append(HistoryItem(*astuple(row)[:_ITEM_FIELDS]))
    for turn in (turn for turn in items.values() if any(item.subagent for item in turn)):
        turn[1:] = sorted(turn[1:], key=lambda item: item.time)  # a subagent's transcript is read later
    return [Turn(turn, items[turn]) for turn in sorted(items)]


def text_of(cache: Cache, asker: Project, record: Record, turn: int | None, around: int) -> ConversationText:
    if turn is None and record.size > MAX_SHOWN_BYTES:
        message = f"The conversation is too long to show whole: it has {record.turns:,} turns."
        raise KeepdError(ErrorCode.TOO_LARGE, message, "Name a turn.")
    if turn is not None and not 1 <= turn <= record.turns:
        message = f"The conversation has no turn {turn}."
        raise KeepdError(ErrorCode.NOT_FOUND, message, f"Its turns are 1 to {record.turns}.")
    around = min(max(around, 0), record.turns)
    first, last = (1, record.turns) if turn is None else (max(1, turn - around), turn + around)
    return ConversationText(
        **asdict(build_view(asker, record)),
        total_turns=record.turns,
        turns=turns_of(cache, record, first, last),
    )


def search(
    cache: Cache, selection: Selection, query: str, limit: int, but: tuple[int, int] | None = None
) -> list[Hit]:
    """`but` is a conversation's number and a turn, which is passed over."""
    among = selection.numbers() if selection.is_filtered else None
    return cache.index.search(query, limit, selection.projects, among, but)


def described(cache: Cache, asker: Project, query: str, hits: list[Hit]) -> list[ConversationHit]:
    weights = cache.index.weights(query)
    return [
        ConversationHit(
            **asdict(build_view(asker, record)),
            turn=hit.turn,
            snippet=_snippet(hit.passage or gist_of(cache, hit.conversation, hit.turn), weights),
        )
        for hit in hits
        for record in cache.catalog.records("listed = 1 AND number = ?", hit.conversation)
    ]


def _snippet(passage: str, weights: dict[str, float]) -> str:
    from keepd_daemon.text.snippets import snippet_of

    # Stemming every passage would take most of a search's time, and a stem is nearly a word's start.
    starts = {term: term.removesuffix("i") or term for term in weights}

    def terms_in(piece: str) -> list[str]:
        lowered = piece.lower()
        return [term for term, start in starts.items() if start in lowered]

    return snippet_of(passage, weights, terms_in=terms_in)


def _host_named(typed: str) -> str:
    for host in HOSTS.values():
        if typed.strip().lower().replace("-", " ") in (host.name, host.title.lower()):
            return host.name
    raise KeepdError(ErrorCode.INVALID, f"{typed[:40]!r} is not a host.", f"Use {', '.join(HOSTS)}.")
