"""Who is at work, what waits, and what is remembered, across projects. No reply holds private text."""

from typing import Any

from msgspec import Struct

from keepd_protocol.context import ContextUsage
from keepd_protocol.envelope import Request
from keepd_protocol.knowledge import EntryView
from keepd_protocol.recall import Hit, Where
from keepd_protocol.review import ReviewItem, Verdict
from keepd_protocol.sessions import Selection

WORKING, WAITING, BLOCKED, ENDED = "working", "waiting", "blocked", "ended"
SYNC, COMPACTION = "sync", "compaction"


class Sample(Struct, frozen=True, omit_defaults=True, gc=False):
    time: float
    used: int
    mark: str = ""  # sync, or compaction with the usage just before it


class LiveConversation(Struct, kw_only=True):
    usage: ContextUsage
    project: str
    branch: str
    state: str  # working, waiting (for the user) or blocked
    request: str  # the user's latest
    guarded: bool  # if not, the thresholds do nothing
    sync_threshold: int
    block_threshold: int
    history: list[Sample]


class ListConversations(Request[list[LiveConversation]], tag="conversations"):
    """The live ones: blocked, then waiting, then working, and within each the fullest first."""

    everywhere: bool = False


class KnownProject(Struct):
    path: str
    enabled: bool
    pending: int  # items in its review inbox that no project before it in the list shares


class ListProjects(Request[list[KnownProject]], tag="projects"):
    """The caller's, then with `everywhere` those that have had a conversation or been written to."""

    everywhere: bool = False


class Inbox(Struct):
    items: list[ReviewItem]
    problems: list[str]


class OutlineReview(Request[Inbox], tag="review.outline"):
    """Pending and deferred items, oldest first, without evidence or destinations: `review.show` has those."""


class Browsed(Struct):
    hits: list[Hit]
    more: bool
    kinds: list[str]  # all that there can be
    warnings: list[str]
    pinned: list[str] = []  # among the hits


class Browse(Request[Browsed], tag="browse"):
    """Search, where the last word may be unfinished. Without any text, the latest entries."""

    text: str = ""
    limit: int = 50
    offset: int = 0
    where: Where = Where()


class Origin(Struct):
    """Where in history an entry was written, or taken from."""

    conversation: str
    turn: int
    title: str


class Lineage(Struct):
    entry: EntryView
    versions: list[EntryView]  # what it supersedes, itself, and what supersedes it, oldest first
    verdicts: list[Verdict]  # the decisions that saved it
    pinned: bool = False
    seen_by: str = ""  # a sentence
    origin: Origin | None = None  # only if history still has it
    version: str = ""  # of `entry`, for `Edit`


class TraceEntry(Request[Lineage], tag="trace"):
    """An entry with its history."""

    id: str
    former_ids: list[str] = []  # from before its edits


class ListAudiences(Request[dict[str, str]], tag="audiences"):
    """Who would see a new entry for `team`, for `me`, and in the `global` memory, in a sentence each."""


class HistoryOutline(Struct):
    projects: list[str]  # whose folders still exist
    branches: list[str]  # of the latest conversations


class OutlineHistory(Request[HistoryOutline], tag="history.outline"):
    """What history can be narrowed to. The branches are the caller's project's, unless `everywhere`."""

    everywhere: bool = False


class ListSessionFiles(Request[list[dict[str, Any]]], tag="session.files"):
    """A page of `session.list`, with the keys that each `session.json` has."""

    selection: Selection = "all"
    everywhere: bool = False
    offset: int = 0
    limit: int = 50


class GetDashboardPort(Request[int | None], tag="dashboard.port"):
    """The store's `dashboard_port`, if it is set to a port."""
