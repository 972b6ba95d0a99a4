"""Past conversations: listing, searching, reading, importing and forgetting them."""

from msgspec import Struct

from keepd_protocol.envelope import Request
from keepd_protocol.project import Problem

# What the user said: to open a turn, during one, to refuse a tool, and to answer a question.
USERS_KINDS = ("request", "interjection", "refusal", "answer")


class Among(Struct, frozen=True, kw_only=True):
    """Which conversations to look at. One is within the dates if any part of it is."""

    since: str = ""
    until: str = ""
    host: str = ""
    branch: str = ""
    file: str = ""  # those that changed this file or folder; if none did, those that read it
    commit: str = ""
    all_projects: bool = False


class PastConversation(Struct):
    conversation: str  # the host's own id
    host: str
    title: str
    started: str  # in UTC, as 2026-03-04T05:06:07Z
    updated: str
    branch: str  # the last one it was on
    project: str


class ConversationHit(PastConversation):
    turn: int  # the one that matches best
    snippet: str


class TaskState(Struct, frozen=True):
    id: str
    text: str  # empty if unchanged
    open: bool


class HistoryItem(Struct, omit_defaults=True, gc=False):
    """`kind` is one of USERS_KINDS, or reply, plan, summary, recap, title, command, edit, read, tasks,
    commit, compaction, sync, or gap where something was left out."""

    kind: str
    text: str = ""  # the words, the command, or a commit's subject
    time: float = 0
    about: str = ""  # the question, the refused tool, a plan's status, a commit's hash, or who gave a title
    files: tuple[str, ...] = ()  # relative to the worktree if they are inside it
    failed: bool = False
    error: str = ""
    tasks: tuple[TaskState, ...] = ()
    replaces_tasks: bool = False
    branch: str = ""
    subagent: bool = False


class Turn(Struct):
    turn: int  # from 1
    items: list[HistoryItem]


class ConversationText(PastConversation):
    total_turns: int
    turns: list[Turn]


class ListHistory(Request[list[PastConversation]], tag="history.list"):
    """Past conversations, the latest first."""

    among: Among = Among()
    limit: int = 20
    offset: int = 0


class SearchHistory(Request[list[ConversationHit]], tag="history.search"):
    """The conversations that best answer a question, each with its best turn."""

    query: str
    limit: int = 10
    among: Among = Among()
    offset: int = 0
    unfinished: bool = False  # the last word may be half typed, so only words are matched, not meaning


class ShowHistory(Request[ConversationText], tag="history.show"):
    """A conversation, by its id or a unique prefix: all of it, or one turn and `around` on each side."""

    conversation: str
    turn: int | None = None
    around: int = 0


class ConversationDigest(Struct):
    conversation: str
    text: str


class DigestHistory(Request[ConversationDigest], tag="history.digest"):
    """What any agent needs to go on with a conversation, named by its id or a unique prefix."""

    conversation: str


class HistoryImported(Struct):
    transcripts: int = 0  # that were read, or in a dry run would be
    bytes: int = 0
    conversations: int = 0  # that gained something, or in a dry run have such a transcript
    turns: int = 0
    excluded: int = 0  # transcripts left out by a setting
    unplaced: int = 0  # transcripts that do not say which project is theirs, which only `all_projects` takes
    skipped_rows: int = 0  # torn, too long or of an unknown shape
    problems: list[Problem] = []


class ImportHistory(Request[HistoryImported], tag="history.import"):
    """Read the hosts' transcripts into history. It returns when they are searchable."""

    all_projects: bool = False
    dry_run: bool = False


class HistoryForgot(Struct):
    conversations: list[str]
    unreachable: list[str]  # where copies may remain


class ForgetHistory(Request[HistoryForgot], tag="history.forget"):
    """Erase one conversation for good, or a project's, or those that ended before a date."""

    conversation: str = ""
    project: str = ""  # an absolute path, which need not exist any more
    before: str = ""
    all_projects: bool = False  # with `before`
    dry_run: bool = False


class HistoryStatus(Struct):
    on: bool  # for this project
    conversations: int
    waiting: int  # conversations with a transcript that an import would read
    waiting_bytes: int
    yielded_nothing: list[str]  # transcripts in which keepd found nothing; the format may have changed
    problems: list[Problem] = []  # the hosts whose transcripts cannot be listed


class GetHistoryStatus(Request[HistoryStatus], tag="history.status"):
    """How much is kept, and how much waits to be imported."""

    all_projects: bool = False
