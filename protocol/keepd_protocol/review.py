"""The review inbox: proposing, deciding and forgetting."""

from typing import Literal

from msgspec import Struct

from keepd_protocol.envelope import Failure, Request

Action = Literal["approve", "project-only", "defer", "reject"]
ACTIONS: tuple[Action, ...] = ("approve", "project-only", "defer", "reject")


class Proposal(Struct, kw_only=True, omit_defaults=True):
    """A memory needs name, slug, description, body, type and rationale. Knowledge needs name and body."""

    kind: str = "memory"  # memory, knowledge (a durable note), or a kind that another topic adds
    name: str = ""
    slug: str = ""
    description: str = ""
    body: str = ""
    type: str = ""  # user, feedback, project or reference
    rationale: str = ""
    scope: str = ""  # public or repo; by default it follows from the type
    uncertainty: str = ""
    source: str = ""  # a file, `conversation`, `conversation:ID` or `correction:ID`
    excerpt: str = ""  # the source's own words
    triggers: list[str] = []
    tags: list[str] = []
    supersedes: str = ""  # the id or title of what this replaces


class Offered(Struct):
    """What became of one proposal."""

    outcome: str  # added, duplicate, incomplete, or flawed (it waits, but must be edited first)
    message: str
    id: str = ""  # of the item that waits, if one does
    title: str = ""
    problem: str = ""


class Propose(Request[list[Offered]], tag="propose"):
    """Put the `## Memory propose` blocks of `text`, then `proposals`, in the inbox. Nothing is saved yet."""

    text: str = ""
    proposals: list[Proposal] = []
    conversation: str | None = None


class Destination(Struct):
    """What approving would do."""

    scope: str
    path: str
    effect: str
    diff: str = ""  # unified, of public text only
    collision: bool = False  # it takes `overwrite`, or another `slug`


class Similar(Struct):
    id: str
    kind: str
    title: str
    path: str
    snippet: str


class ReviewItem(Struct, kw_only=True):
    """All of it is public text. The id changes whenever the text or the destination does."""

    id: str
    kind: str
    state: str  # pending or deferred
    title: str
    claim: str
    type: str = ""
    description: str = ""
    scope: str = ""  # the suggested one
    destinations: list[Destination] = []  # one for each scope, the suggested one first
    rationale: str = ""
    uncertainty: str = ""
    source: str = ""
    excerpt: str = ""
    evidence: str = ""  # what checking the excerpt against the source showed
    verified: bool = False
    problem: str = ""  # why it cannot be approved as it stands
    indexes: list[str] = []
    similar: list[Similar] = []  # entries that it may repeat or contradict
    actions: tuple[str, ...] = ACTIONS
    proposed_at: str = ""
    draft: str = ""  # the text to edit and send back; empty if it cannot be edited
    text: str = ""  # the item laid out for reading
    fields: dict[str, str] = {}  # the draft, field by field
    key: str = ""  # unlike the id, it outlasts an edit; no request takes it


class ListReview(Request[list[ReviewItem]], tag="review.list"):
    """The pending items, oldest first, then with `deferred` the deferred ones."""

    deferred: bool = False


class ShowReview(Request[ReviewItem], tag="review.show"):
    """One pending or deferred item. Wherever an item is named, the start of its id will do."""

    id: str


class EditReview(Request[ReviewItem], tag="review.edit"):
    """Amend an item with its edited `draft`, then with single `fields` of it. It waits on, under a new id."""

    id: str
    draft: str = ""
    fields: dict[str, str] = {}


class Decision(Struct):
    id: str
    action: Action
    scope: str = ""  # in place of the suggested one
    slug: str = ""  # in place of the proposed one
    overwrite: bool = False
    reason: str = ""


class Decided(Struct):
    id: str
    action: str
    message: str
    path: str = ""
    entry: str = ""  # the id of the entry that was saved
    error: Failure | None = None  # the item still waits


class Decide(Request[list[Decided]], tag="review.decide"):
    """Each decision succeeds or fails by itself. The caller's channel is recorded, and cannot be mcp."""

    decisions: list[Decision]


class Verdict(Struct, kw_only=True):
    id: str
    kind: str
    title: str
    action: str
    channel: str
    time: str
    reason: str = ""
    path: str = ""


class ReviewHistory(Request[list[Verdict]], tag="review.history"):
    """The decisions made in this project, on memories, durable notes and canon claims, oldest first."""


class Forgot(Struct):
    id: str
    kind: str
    state: str  # forgotten, purged, restored, or unchanged after a dry run
    title: str = ""
    date: str = ""
    files: list[str] = []  # that a purge changed
    unreachable: list[str] = []  # where a purge may have left copies
    reason: str = ""  # why it was retracted


class Forget(Request[Forgot], tag="forget"):
    """Take an entry out of search and briefings. `purge` erases its text, and `dry_run` only says where."""

    id: str
    purge: bool = False
    dry_run: bool = False


class Restore(Request[Forgot], tag="restore"):
    """Undo a `forget`."""

    id: str


class ListForgotten(Request[list[Forgot]], tag="forgotten"):
    """What was forgotten or purged, oldest first."""
