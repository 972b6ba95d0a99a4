"""Entries: adding to the knowledge base, and reading from any store."""

from typing import Literal

from msgspec import Struct

from keepd_protocol.envelope import Request
from keepd_protocol.project import Problem

KNOWLEDGE_KINDS = ("fact", "decision", "gotcha", "note")

# Empty means the project's memory, unless the entry supersedes a personal one.
Audience = Literal["", "me", "team"]


class EntryView(Struct):
    """An entry without its private text."""

    id: str
    kind: str
    title: str
    body: str
    date: str
    path: str
    line: int
    scope: str
    trust: str
    agent: str = ""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    source: str = ""
    supersedes: str = ""
    superseded_by: str = ""
    author: str = ""  # in a team memory
    branch: str = ""  # that it was written on
    pinned: bool = False
    drift: str = ""  # what has happened to the code that it names


class Citation(Struct):
    """Where a record's evidence leads. Only `cited` is set if it leads nowhere."""

    cited: str
    path: str = ""
    line: int = 0
    text: str = ""
    source: str = ""
    observed_at: str = ""


class Revision(Struct):
    id: str
    status: str
    title: str


class EntryDetail(EntryView):
    """The fields from `status` on are those of a canon record."""

    version: str = ""  # for `Edit`
    status: str = ""
    confidence: str = ""
    evidence: list[Citation] = []
    history: list[Revision] = []  # oldest first, this one included; empty if it is the only one


class Match(Struct):
    """A current entry that a new one is very like."""

    id: str
    kind: str
    title: str
    contradicts: bool  # a figure or a negation differs


class Added(Struct):
    id: str
    kind: str
    title: str
    path: str
    created: bool  # false if the same entry was there already
    warning: str = ""
    seen_by: str = ""  # a sentence
    matches: list[Match] = []


class Add(Request[Added], tag="add"):
    """Append a fact, decision or gotcha, or a note to an agent's scratchpad."""

    kind: str
    title: str
    body: str
    agent: str = ""
    supersedes: str = ""
    category: str = ""
    tags: list[str] = []
    global_scope: bool = False
    allow_secret: bool = False  # a person's decision: no MCP tool sets it
    audience: Audience = ""
    conversation: str = ""  # in history, with the `turn` that it is taken from; by default the caller's own
    turn: int = 0
    pin: bool = False


class Remember(Request[Added], tag="remember"):
    """Add an entry that has no title of its own."""

    text: str
    kind: str = "fact"
    audience: Audience = ""
    global_scope: bool = False
    pin: bool = False
    supersedes: str = ""
    allow_secret: bool = False  # a person's decision: no MCP tool sets it


class ListEntries(Request[list[EntryView]], tag="list"):
    """Entries of one kind or of `all`, oldest first. `on` is a day, a month or a year."""

    kind: str
    last: int | None = None
    since: str = ""
    on: str = ""
    agent: str = ""
    global_scope: bool = False


class ListConflicts(Request[list[Problem]], tag="conflicts"):
    """The unresolved merge conflicts that keep entries of `kind`, or of `all`, out of a listing."""

    kind: str = "all"


class Show(Request[EntryDetail], tag="show"):
    """One entry from any store, by its id."""

    id: str
