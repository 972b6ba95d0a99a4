"""What one of OpenCode's stored messages tells. Version 1 keeps its parts in rows of their own."""

import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING, decode_or
from keepd_daemon.hosts.events import AgentReply, Compaction, UserRequest
from keepd_daemon.hosts.opencode.tools import tool_call
from keepd_daemon.hosts.transcripts.commands import finished
from keepd_daemon.hosts.transcripts.injected import unexpanded, without_injected
from keepd_daemon.hosts.transcripts.items import Content, Item, Summary, items_of


class _Text(Struct):
    text: str = ""


class _Error(Struct):
    message: str = ""


class _Metadata(Struct):
    exit: int | None = None


class _State(Struct):
    status: str = ""
    input: Raw = NOTHING
    output: str = ""
    content: list[_Text] = []
    error: _Error | str | None = None
    metadata: Raw = NOTHING


class Part(Struct, rename={"call_id": "callID"}):
    type: str = ""
    text: str = ""
    synthetic: bool = False
    tool: str = ""
    name: str = ""
    call_id: str = ""
    id: str = ""
    state: _State | None = None


class _Time(Struct):
    created: float = 0  # in milliseconds
    completed: float | None = None


class Message(Struct):
    role: str = ""
    time: _Time = msgspec.field(default_factory=_Time)
    text: str = ""
    content: list[Part] = []
    summary: str | bool | dict[str, Raw] | None = None  # the text; or that the parts are one; or a diff
    status: str = ""

    @property
    def is_open(self) -> bool:
        return self.status == "running" or (self.role == "assistant" and self.time.completed is None)


MESSAGE, PART = msgspec.json.Decoder(Message), msgspec.json.Decoder(Part)
_METADATA = msgspec.json.Decoder(_Metadata)


def items_in(message: Message, cwd: str, subagent: bool) -> Iterator[Item]:
    """A fork gives a message a new id, so its time and what it holds make the key."""
    time = 0 if message.is_open else (message.time.completed or message.time.created) / 1000
    for mark, contents in _contents(message, cwd, subagent):
        key = f"opencode/{message.time.created:.0f}/{zlib.crc32(mark.encode()):x}"
        yield from items_of(contents, key, time, cwd, "", subagent)


def _contents(message: Message, cwd: str, subagent: bool) -> Iterator[tuple[str, list[Content]]]:
    texts = [part.text for part in message.content if part.type == "text" and not part.synthetic]
    text = without_injected(unexpanded(message.text or "\n".join(texts)))
    if message.role == "user" and text and not subagent:
        yield text, [UserRequest(text)]
    elif message.role == "compaction" or message.summary is True:
        summary = without_injected(message.summary) if isinstance(message.summary, str) else text
        if summary and not message.is_open:
            yield summary, [Summary(summary), Compaction()]
    elif message.role == "assistant":
        for part in message.content:
            if part.type == "text" and (said := without_injected(part.text)):
                yield said, [AgentReply(said)]
            elif part.state and part.state.status in ("completed", "error"):
                yield part.call_id or part.id, _finished(part.tool or part.name, part.state, cwd)


def _finished(name: str, state: _State, cwd: str) -> list[Content]:
    error = state.error.message if isinstance(state.error, _Error) else state.error
    output = without_injected(error or state.output or next((each.text for each in state.content), ""))
    status = decode_or(_METADATA, state.metadata, _Metadata()).exit
    call = tool_call(name, state.input, output, state.status == "error", status, cwd)
    return finished(call, cwd, output, reads_file=name == "read")
