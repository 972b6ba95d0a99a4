"""Sessions: tracked runs, with steps and a log. No reply holds private text."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from keepd_protocol.envelope import Request

Status = Literal["in_progress", "waiting", "completed", "blocked"]
Closing = Literal["completed", "waiting", "in_progress"]
Gate = Literal["plan", "milestone", "milestones", "decision"]
Selection = Literal["all", "active", "past", "waiting", "blocked"]

TASK_AGENTS = ("Mio", "Sawako", "Yui")
DEFAULT_SCOPE = "impl-loop"
DEFAULT_USAGE_SOURCE = "transcript_estimate"
MAX_PAGE = 1000


class SessionRef(Struct):
    """A session of the caller's project, unless `anywhere` is set or `repo` names the folder it is in."""

    id: str
    anywhere: bool = False
    repo: str = ""


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    source: str = DEFAULT_USAGE_SOURCE


class Event(Struct, tag_field="event"):
    """Something that happens to a session."""


class StartAgent(Event, tag="start-agent"):
    agent: str


class CompleteAgent(Event, tag="complete-agent"):
    agent: str
    summary: str
    usage: Usage | None = None


class FailAgent(Event, tag="fail-agent"):
    agent: str
    summary: str
    usage: Usage | None = None


class LogTurn(Event, tag="log-turn"):
    agent: str
    summary: str


class PatchUsage(Event, tag="patch-usage"):
    agent: str
    usage: Usage | None = None
    summary: str = ""


class WaitForUser(Event, tag="wait-for-user"):
    summary: str
    after: Gate
    milestone: int | None = None


class UserContinued(Event, tag="user-continued"):
    summary: str = ""


class SetStatus(Event, tag="set-status"):
    """What is left out stays as it is. `completed` clears the current agent."""

    status: Status | None = None
    current_agent: str | UnsetType | None = UNSET


class Finish(Event, tag="finish"):
    summary: str = ""


class SetTaskAgent(Event, tag="set-task-agent"):
    agent: str
    task_id: str
    scope: str = DEFAULT_SCOPE


class ClearTaskAgents(Event, tag="clear-task-agents"):
    scope: str = DEFAULT_SCOPE


class SetModel(Event, tag="set-model"):
    """The orchestrator's model. What is left out stays as it is."""

    model: str = ""
    model_id: str = ""
    params: list[Any] | None = None


SessionEvent = (
    StartAgent
    | CompleteAgent
    | FailAgent
    | LogTurn
    | PatchUsage
    | WaitForUser
    | UserContinued
    | SetStatus
    | Finish
    | SetTaskAgent
    | ClearTaskAgents
    | SetModel
)


class Outcome(Struct):
    id: str
    status: str
    superseded: list[str] = []  # the sessions that this closed
    warnings: list[str] = []  # what was masked


class StartSession(Request[Outcome], tag="session.start"):
    """Open a session and supersede the worktree's others. `pending` replaces the workflow's steps."""

    command: str
    task: str
    pending: list[str] | None = None
    model: SetModel | None = None


class ChangeSession(Request[Outcome], tag="session.change"):
    """Record an event. Without `session`, on the worktree's open one."""

    session: SessionRef | None
    event: SessionEvent


class FindOpenSession(Request[str | None], tag="session.open"):
    """The id of the worktree's open session; with `interactive`, only if `/kon:begin` started it."""

    interactive: bool = False


class Deleted(Struct):
    deleted: list[str]


class DeleteSession(Request[Deleted], tag="session.delete"):
    """Remove a session with its artifacts and legacy files."""

    session: SessionRef


class SessionPath(Request[str], tag="session.path"):
    """The session's folder, or where an artifact of it goes. Nothing is created."""

    session: SessionRef
    artifact: str | None = None


class GetTaskAgent(Request[str | None], tag="session.task_agent"):
    """The id with which a subagent can be resumed."""

    session: SessionRef
    agent: str
    scope: str = DEFAULT_SCOPE


class RefreshTaskAgents(Request[bool], tag="session.refresh"):
    """Whether a task agent's context is too full to resume. If so, `clear` forgets the scope's agents."""

    session: SessionRef
    scope: str = DEFAULT_SCOPE
    budget: int | None = None
    threshold: float | None = None
    clear: bool = False


class GetOrchestratorModel(Request[str | None], tag="session.model"):
    """The first of the session's, the profile's, KON_ORCHESTRATOR_MODEL and the store's configuration."""

    session: SessionRef


class Tokens(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    source: str = DEFAULT_USAGE_SOURCE


class Row(Struct):
    ts: str = ""
    agent: str = ""
    summary: str = ""
    usage: Tokens | None = None


class Checkpoint(Struct):
    summary: str = ""
    after: str = ""
    ts: str = ""
    milestone: int | None = None


class Step(Struct):
    """In an interactive session, each turn is a step, named by its summary."""

    name: str
    state: Literal["done", "active", "waiting", "failed", "pending"]


class SessionCard(Struct):
    id: str
    repo: str
    project_path: str
    task: str
    command: str
    status: str
    started_at: str
    current_agent: str | None
    interactive: bool
    steps: list[Step]
    checkpoint: Checkpoint | None  # only while the session is waiting
    usage_totals: Tokens | None
    failure: str  # what blocked it, while it is blocked


class Artifact(Struct):
    name: str
    path: str
    text: str | None = None  # None unless asked for, or if it cannot be shown
    problem: str = ""  # why it cannot be shown


class SessionDetail(SessionCard):
    path: str
    orchestrator_model: str
    log: list[Row]
    artifacts: list[Artifact]


class ShowSession(Request[SessionDetail], tag="session.show"):
    """A session with its log. Without `session`, the worktree's open one, else the project's latest."""

    session: SessionRef | None = None
    artifact_text: bool = False


class SessionPage(Struct):
    sessions: list[SessionCard]
    counts: dict[Selection, int]
    problems: list[str]  # the files that were skipped, and why


class ListSessions(Request[SessionPage], tag="session.list"):
    """By repository, then the latest change first. `waiting` is the queue at gates, longest wait first."""

    selection: Selection = "all"
    everywhere: bool = False
    offset: int = 0
    limit: int = 50
    blocked_apart: bool = False  # count `blocked` too, and as active: such a run still needs its user


class Workflow(Struct, frozen=True):
    command: str
    steps: tuple[str, ...] = ()
    closing: Closing = "waiting"  # the status when the steps run out
    source: str = "built in"


class ListWorkflows(Request[list[Workflow]], tag="session.workflows"):
    """Every workflow that this project can start."""


class StoreFolders(Struct, rename="kebab"):
    sessions: str
    project_memory: str
    public_memory: str


class GetStoreFolders(Request[StoreFolders], tag="session.folders"):
    """Where this project's sessions and reviewed memories are written. Nothing is created."""
