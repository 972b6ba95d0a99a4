"""Reading a pi transcript. Its rows form a tree, and are told in the order written, with every branch."""

import re
import zlib
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING, decode_json
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, ToolCall, Usage, UserRequest
from keepd_daemon.hosts.pi.tools import tool_call
from keepd_daemon.hosts.transcripts.commands import finished, keep_latest
from keepd_daemon.hosts.transcripts.injected import unexpanded, without_injected
from keepd_daemon.hosts.transcripts.items import Content, Item, Summary, Title, facts_in, items_of, moment

_SKILL = re.compile(r'<skill name="([^"\n]+)" location=.*?\n</skill>\s*', re.S)


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    arguments: Raw = NOTHING


class _Usage(Struct, rename="camel"):
    total_tokens: int = 0


class _Message(Struct, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool = False
    usage: _Usage | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(block.text for block in self.content if block.type == "text")
        return self.content or ""


class Row(Struct, rename="camel"):
    type: str
    id: str = ""
    timestamp: str | None = None
    cwd: str = ""
    message: _Message | None = None
    summary: str = ""
    name: str | None = None
    tokens_before: int | None = None


ROW = msgspec.json.Decoder(Row)


def read_facts(lines: Iterable[bytes]) -> list[Fact]:
    """Tool calls are left to the events, which know the folder that their paths start from."""
    return [fact for fact in facts_in(PiReader(measuring=True), lines) if not isinstance(fact, ToolCall)]


class PiReader:
    def __init__(self, measuring: bool = False) -> None:
        self._measuring = measuring
        self._cwd = ""
        self._open: dict[str, Raw] = {}

    @property
    def settled(self) -> bool:
        return not self._open

    def read(self, line: bytes) -> Sequence[Item]:
        row = decode_json(ROW, line)
        if row.type == "session":
            self._cwd = row.cwd
        if not (contents := self._message(row.message) if row.message else _marks(row)):
            return ()
        # Old rows have no id, and get one when pi opens their file. A fork keeps each row's time.
        mark = row.message.tool_call_id or row.message.text if row.message else row.type
        key = f"pi/{row.timestamp}/{zlib.crc32(mark.encode()):x}"
        return items_of(contents, key, moment(row.timestamp), self._cwd, "", subagent=False)

    def flush(self) -> Sequence[Item]:
        return ()

    def _message(self, message: _Message) -> list[Content]:
        if message.role == "user":
            self._open.clear()  # an interrupted call never gets a result
            return [UserRequest(text)] if (text := _typed(message.text)) else []
        if message.role == "assistant":
            for block in message.content if isinstance(message.content, list) else ():
                if block.type == "toolCall":
                    keep_latest(self._open, block.id, block.arguments.copy())
            said: list[Content] = [AgentReply(text)] if (text := without_injected(message.text)) else []
            tokens = message.usage.total_tokens if message.usage and self._measuring else 0
            return [*said, Usage(tokens)] if tokens > 0 else said
        if (arguments := self._open.pop(message.tool_call_id, None)) is None:
            return []
        call = tool_call(message.tool_name, arguments, message.text if message.is_error else None, self._cwd)
        return finished(call, self._cwd, message.text, reads_file=call.name == "read")


def _marks(row: Row) -> list[Content]:
    if row.type == "session_info" and row.name:
        return [Title(row.name, by_user=True)]
    if row.type == "compaction":
        return [Summary(without_injected(row.summary)), Compaction(tokens_before=row.tokens_before)]
    return []


def _typed(text: str) -> str:
    if skill := _SKILL.match(text):
        text = f"/skill:{skill[1]} {text[skill.end() :]}"
    return without_injected(unexpanded(text))
