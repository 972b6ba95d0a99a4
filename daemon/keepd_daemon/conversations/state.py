"""What keepd knows about one conversation. It is saved as it is, and holds only filtered, masked text."""

import re
from functools import partial

from msgspec import Struct, field

from keepd_daemon.disk.state import State
from keepd_daemon.hosts.transcripts.tail import ReadPosition
from keepd_daemon.projects.identity import ProjectId, translate_path
from keepd_daemon.text.entry import content_id
from keepd_protocol.overview import Sample

TERMINAL = "terminal"


class Cycle(Struct):
    """The guard's progress since the context was last emptied."""

    number: int = 1
    snapshot_taken: bool = False
    sync_invited: bool = False
    sync_requested: bool = False
    synced_at_tokens: int | None = None
    forced: frozenset[str] = frozenset()  # the thresholds for which a turn has been forced
    forcing: bool = False  # the forced turn is under way
    handoff_written: bool = False
    refused_prompt: str | None = None


class Meter(Struct):
    used: int | None = None
    measured: bool = False  # `used` comes from a reply since the last compaction, and is no estimate
    stale_from: int | None = None  # after a compaction, rows this large may still be from before it
    model: str = ""
    reported_window: int | None = None
    expected_limit: int | None = None  # from the host's settings. The next three hold while it stays
    taught_limit: int | None = None  # from early compactions in any conversation
    learned_limit: int | None = None  # where an automatic compaction came early
    point_disproved: bool = False
    compaction_in_doubt: bool = False  # the one last announced may be a subagent's
    may_compact: bool = False  # the host has said that it will if it needs to
    announced_cycle: int | None = None  # of a compaction that the transcript has yet to show
    untold_compaction: tuple[int, int] | None = None  # its cycle and usage, until `Lessons` has them
    untold_usage: int = 0  # likewise, the highest new usage
    inherits: bool = False  # its transcript may open with another conversation's rows


class LastSync(Struct, frozen=True):
    happened: bool = False
    parts: frozenset[str] = frozenset()  # which of its focus and next steps the conversation has saved
    lines: list[str] = []  # keys of the lines that its syncs wrote


class Activity(Struct):
    """What a conversation did, for its digest. The text is already filtered and masked."""

    requests: list[str] = []  # the user's words that say something, in order
    later: int = 0  # how many of the last came after the sync
    dropped: int = 0  # how many more there was no room for
    heard: list[str] = []  # keys of all the user's words, since a transcript tells them again
    latest_request: str = ""  # filler too
    plan: str = ""
    pending: str = ""  # what the host's last summary left to do
    tasks: dict[str, str] = {}  # open ones, by id
    last_reply: str = ""
    files: list[str] = []
    commits: list[str] = []
    failures: dict[str, str] = {}  # command to error
    checks: list[str] = []  # commands that built or tested
    sync: LastSync = LastSync()
    has_gap: bool = False  # the transcript holds work that has not been read


class Conversation(State, kw_only=True):
    id: str
    host: str
    project: str  # the path of `project_id` when it was last seen
    project_id: ProjectId = ProjectId("")
    former_projects: dict[ProjectId, str] = {}  # the others in which it has worked, with their paths
    worktree: str
    started_at: float
    last_event_at: float
    env: dict[str, str] = {}  # the host's variables that bear on the limit and the guard
    started_in: str = ""  # the folder whose settings the host reads; else the worktree
    initial_directory: str = ""  # the working directory of its first event
    ended: bool = False
    cleared: bool = False
    follows: str = ""  # the conversation that was cleared to make way for this one
    briefed: bool = False
    at_work: bool = False  # a turn is under way
    subagents: frozenset[str] = frozenset()  # those heard from since the last prompt, and still running
    transcript: str = ""
    cursor: ReadPosition = ReadPosition()
    capturing: bool = True  # False while paused, so that rows from the pause are never caught up on
    in_paused_turn: bool = False  # the current turn overlaps a pause, so the rest of it is not captured
    off_record: bool = False  # the transcript may hold such rows, so only what it gains is captured
    may_repeat_forgotten: bool = False  # its first rows are left to `Backfill`, which filters them
    unkept_until: float = 0.0  # history was off then, so only an import reads what came before
    meter: Meter = field(default_factory=Meter)
    history: list[Sample] = []
    cycle: Cycle = field(default_factory=Cycle)
    activity: Activity = field(default_factory=Activity)
    unsaved_work: bool = False  # its snapshot is behind
    work_since_sync: int = 0
    snapshot: str | None = None
    told: set[str] = set()  # what the agent has been given once in this context, such as entry ids

    @property
    def owner(self) -> str:
        """Its name in the stores."""
        return owner_of(self.id)

    def follow_move(self, base: str) -> None:
        """Translate the stored paths after the project has moved to `base`."""
        if base != self.project:
            translate = partial(translate_path, former_base=self.project, base=base)
            self.worktree, self.started_in = translate(self.worktree), translate(self.started_in)
            self.initial_directory = translate(self.initial_directory)
            self.snapshot = self.snapshot and translate(self.snapshot)
            self.project = base


def owner_of(conversation: str | None) -> str:
    """A name that is safe inside a comment."""
    if not conversation:
        return TERMINAL
    return conversation if re.fullmatch(r"\w(?:-?[\w.]){0,79}", conversation) else content_id(conversation)
