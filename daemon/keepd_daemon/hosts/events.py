"""What every host's events are turned into, and what keepd answers. The rules know only these types."""

import re
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

# Ids are quoted in notes and shell commands.
CONVERSATION_ID = re.compile(r"\w[\w.:@/-]{0,199}")


class EventKind(Enum):
    START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    TOOL = auto()
    STOP = auto()
    SUBAGENT_START = auto()
    SUBAGENT_STOP = auto()
    BEFORE_COMPACTION = auto()
    END = auto()


class Task(Struct, frozen=True):
    id: str
    text: str  # empty if unchanged
    open: bool


class ToolCall(Struct, frozen=True):
    """Raw text from the host: filter and mask it before it is stored."""

    name: str
    action: str  # read, write, execute, fetch, delegate or other
    id: str = ""
    target: str = ""
    command: str = ""
    files: tuple[str, ...] = ()  # the files it changes
    failed: bool = False
    error: str = ""
    tasks: tuple[Task, ...] = ()
    replaces_tasks: bool = False


class Usage(Struct, frozen=True):
    tokens: int
    model: str = ""
    window: int | None = None


class Compaction(Struct, frozen=True):
    automatic: bool = False
    tokens_before: int | None = None
    tokens_after: int | None = None


class UserRequest(Struct, frozen=True):
    text: str


class AgentReply(Struct, frozen=True):
    text: str


class Remark(Struct, frozen=True):
    """The user's words in the middle of a turn."""

    text: str
    kind: Literal["interjection", "refusal", "answer"]
    about: str = ""  # the tool that was refused, or the question


class Plan(Struct, frozen=True):
    text: str
    status: Literal["proposed", "approved", "opening"] = "proposed"  # an opening plan stands for a request


class Summary(Struct, frozen=True):
    text: str
    recap: bool = False  # a few lines for a user who was away, and not a compaction's


class Commit(Struct, frozen=True):
    sha: str  # as short as git printed it, and empty if it printed none
    subject: str


# What a transcript tells, in order.
Fact = Usage | Compaction | UserRequest | Remark | AgentReply | Plan | Summary | ToolCall | Commit


class Event(Struct, frozen=True, kw_only=True):
    kind: EventKind
    name: str  # the host's own name for it
    conversation: str
    cwd: str
    started_in: str = ""  # the folder whose settings the host reads, if it says
    transcript: str = ""
    source: str = ""  # START: startup, resume, fork, clear or compact. END: clear, or anything else
    prompt: str = ""
    from_host: bool = False  # the prompt is the host's notice, not the user's words
    reply: str = ""  # STOP and SUBAGENT_STOP: the final message
    tool: ToolCall | None = None
    model: str = ""
    window: int | None = None
    usage: int | None = None  # tokens in use, where the payload says
    automatic: bool = False  # BEFORE_COMPACTION: the host chose to, not the user
    tentative: bool = False  # BEFORE_COMPACTION: the host says so whether or not it is about to
    final: bool = False  # BEFORE_COMPACTION: nothing will tell that it has happened
    forced: bool = False  # STOP: a hook forced this turn, or none can be forced after it
    takes_context: bool = True  # the reply can add to the model's context
    plan_mode: bool = False
    agent_id: str = ""  # set on a subagent's events
    agent_type: str = ""
    agent_transcript: str = ""


class Reply(Struct):
    context: list[str] = []  # for the model
    notices: list[str] = []  # for the user
    refusal: str = ""  # PROMPT: do not send it, and show this
    continuation: str = ""  # STOP: take one more turn, with this instruction
