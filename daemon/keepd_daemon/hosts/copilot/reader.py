"""Reading a Copilot CLI transcript, which holds its subagents' rows too."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.copilot.prompts import as_typed, is_notice
from keepd_daemon.hosts.copilot.tools import tool_call
from keepd_daemon.hosts.decoding import NOTHING, decode_json
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, ToolCall, Usage, UserRequest
from keepd_daemon.hosts.transcripts.commands import finished, keep_latest
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import Content, Item, Summary, facts_in, items_of, moment

_READ_TYPES = {
    *("session.start", "session.resume", "session.context_changed"),
    *("session.usage_record", "session.compaction_complete"),
    *("user.message", "assistant.message", "tool.execution_start", "tool.execution_complete"),
}


class _Context(Struct):
    cwd: str = ""
    branch: str | None = None


class _Usage(Struct, rename="camel"):
    model: str = ""
    input_tokens: int = 0  # with the cached ones
    output_tokens: int = 0
    max_prompt_tokens: int | None = None
    interaction_type: str = ""


class _Result(Struct):
    content: str = ""
    message: str = ""


class Data(Struct, rename="camel"):
    session_id: str = ""
    previous_file: str = ""
    context: _Context | None = None
    content: str | None = None
    source: str | None = None
    usage: _Usage | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Raw = NOTHING
    success: bool = True
    result: _Result | None = None
    error: _Result | str | None = None
    summary_content: str = ""
    pre_compaction_tokens: int | None = None
    post_compaction_tokens: int | None = None


class Row(Struct, rename="camel"):
    type: str
    id: str = ""
    timestamp: str | None = None
    agent_id: str | None = None
    checkpoint: bool | None = None  # a copy, made at rotation, of a row in an earlier segment
    data: Raw = NOTHING  # each type of row gives the same names its own meaning


ROW, DATA = msgspec.json.Decoder(Row), msgspec.json.Decoder(Data)
_CONTEXT = msgspec.json.Decoder(_Context)


def read_facts(lines: Iterable[bytes]) -> list[Fact]:
    """Tool calls are left to the hooks, which know the folder that their paths start from."""
    return [fact for fact in facts_in(CopilotReader(measuring=True), lines) if not isinstance(fact, ToolCall)]


class CopilotReader:
    def __init__(self, measuring: bool = False) -> None:
        self._measuring = measuring
        self._first = self._context = _Context()
        self._open: dict[str, Data] = {}

    @property
    def settled(self) -> bool:
        return not self._open and self._context == self._first

    def read(self, line: bytes) -> Sequence[Item]:
        row = decode_json(ROW, line)
        if row.type not in _READ_TYPES:
            return ()
        data = decode_json(DATA, bytes(row.data))
        self._update_context(row, data)
        if row.checkpoint:
            return ()
        cwd, branch = self._context.cwd, self._context.branch or ""
        return items_of(
            self._contents(row, data), row.id, moment(row.timestamp), cwd, branch, bool(row.agent_id)
        )

    def flush(self) -> Sequence[Item]:
        return ()

    def _update_context(self, row: Row, data: Data) -> None:
        # A checkpoint's context may be stale, so it applies only if the original `session.start` is missing.
        if row.agent_id or (row.checkpoint and self._first.cwd):
            return
        is_change = row.type == "session.context_changed"
        context = decode_json(_CONTEXT, bytes(row.data)) if is_change else data.context
        if context and context.cwd:
            self._context = context
        if row.type == "session.start" and not row.checkpoint:
            self._first = self._context

    def _contents(self, row: Row, data: Data) -> list[Content]:
        match row.type:
            case "user.message" if not row.agent_id and data.source in (None, "user"):
                text = without_injected(as_typed(data.content or ""))
                return [UserRequest(text)] if text and not is_notice(text) else []
            case "assistant.message":
                return [AgentReply(text)] if (text := without_injected(data.content or "")) else []
            case "tool.execution_start":
                keep_latest(self._open, data.tool_call_id, data)
            case "tool.execution_complete" if asked := self._open.pop(data.tool_call_id, None):
                return self._finished(asked, data)
            case "session.usage_record" if self._measuring and (usage := data.usage):
                # Requests for a title or a summary have a context of their own.
                if (
                    usage.interaction_type in ("conversation-agent", "conversation-user")
                    and usage.input_tokens
                ):
                    return [
                        Usage(usage.input_tokens + usage.output_tokens, usage.model, usage.max_prompt_tokens)
                    ]
            case "session.compaction_complete" if data.success:
                compaction = Compaction(False, data.pre_compaction_tokens, data.post_compaction_tokens)
                return [Summary(without_injected(data.summary_content)), compaction]
        return []

    def _finished(self, asked: Data, done: Data) -> list[Content]:
        output = done.result.content if done.result else ""
        error = done.error.message if isinstance(done.error, _Result) else done.error or ""
        cwd = self._context.cwd
        call = tool_call(asked.tool_name, asked.arguments, output, None if done.success else error, cwd)
        return finished(call, cwd, output, reads_file=call.name == "view")
