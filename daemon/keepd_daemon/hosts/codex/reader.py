"""Reading a Codex transcript, of any generation."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from keepd_daemon.hosts.codex import prompts
from keepd_daemon.hosts.codex.calls import Calls
from keepd_daemon.hosts.codex.imports import IMPORTED_TURN_PREFIX, starts_with_imported_turn
from keepd_daemon.hosts.codex.rows import ROW, Body, Completed, Header, Info, Row, header_of, text_of
from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, Usage, UserRequest
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import (
    Content,
    Item,
    Plan,
    Summary,
    Title,
    facts_in,
    items_of,
    moment,
)

# Half the rows repeat others or hold nothing to keep, and say so in their first bytes.
_UNUSED = (
    rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(?:world_state|token_usage_record|'
    rb'(?:event_msg|response_item)","payload":\{"type":"(?:message|reasoning|exec_command_end|patch_apply_end%s))"'
)
_UNUSED_BY_GUARD = re.compile(_UNUSED % b"")
_UNUSED_BY_HISTORY = re.compile(_UNUSED % b"|token_count")
_TIME_IN_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")


def read_facts(lines: Sequence[bytes]) -> list[Fact]:
    return facts_in(CodexReader(measuring=True, has_import=starts_with_imported_turn(lines)), lines)


class CodexReader:
    def __init__(
        self, measuring: bool = False, has_import: bool = False, keep_imported: bool = False
    ) -> None:
        """With `has_import`, rows count as imported until one of the thread's own turns starts."""
        self._has_import = self._in_imported_turn = has_import
        self._keep_imported = keep_imported
        self.settled = False
        self._measuring = measuring
        self._unused = (_UNUSED_BY_GUARD if measuring else _UNUSED_BY_HISTORY).match
        self._header = Header()
        self._subagent = False
        self._cwd = self._branch = ""
        self._turn = ""  # where turns have no ids, the thread that they first ran in
        self._replayed = False  # this turn was copied from the thread that this one is a fork of
        self._said: Counter[int] = Counter()
        self._calls = Calls()
        self._compaction: list[Item] = []  # waits for the estimate of what was kept

    def read(self, line: bytes) -> Sequence[Item]:
        if self._unused(line):
            return ()
        row = decode_json(ROW, line)
        body = row.payload or row
        if row.type == "session_meta" or (not row.type and row.timestamp and not self._header.id):
            self._note_header(header_of(line))
            return ()
        if body.type == "task_started" or row.type == "turn_context":
            self._begin_turn(body)
            return ()
        ends_turn = body.type in ("task_complete", "turn_aborted") and bool(body.turn_id)
        self.settled = ends_turn and not (self._calls.any_running() or self._in_imported_turn)
        own_from = self._header.subagent_history_start_ordinal
        if self._subagent and (self._replayed if own_from is None else (row.ordinal or 0) < own_from):
            return ()  # its parent's transcript has these
        if body.info:
            return self._measured(body.info, row)
        if row.type == "compacted":
            return self._compacted(text_of(body.message), row)
        items = self._told(body, row)
        return [*self.flush(), *items] if items and self._compaction else items

    def flush(self) -> Sequence[Item]:
        held, self._compaction = self._compaction, []
        return held

    def _note_header(self, header: Header) -> None:
        """A fork has its parent's header after its own."""
        self._turn = header.id
        if self._header.id:
            self._replayed = header.id != self._header.id
        else:
            self._header, self._subagent = header, header.is_subagent()
            self._cwd, self._branch = header.cwd or "", (header.git and header.git.branch) or ""

    def _begin_turn(self, body: Body) -> None:
        self.settled = False
        self._cwd = body.cwd or self._cwd
        self._in_imported_turn = (body.turn_id or "").startswith(IMPORTED_TURN_PREFIX)
        self._has_import |= self._in_imported_turn
        if body.turn_id and body.turn_id != self._turn:
            self._turn = body.turn_id
            self._said.clear()
            self._calls.next_turn()
            self._replayed = bool(self._header.forked_from_id) and (
                0 < _time_in(self._turn) < _time_in(self._header.id)
            )
        elif not body.turn_id:
            self._replayed = False  # nothing tells where the copy ends, so it is left to the keys

    def _told(self, body: Body, row: Row) -> Sequence[Item]:
        match body.type:
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self._calls.begin(body, self._cwd)
            case "function_call_output" | "custom_tool_call_output":
                call_id, contents = self._calls.end(body)
                return self._items(contents, call_id, row) if contents else ()
            case "user_message" | "agent_message":
                return self._message(body.type == "user_message", text_of(body.message), row)
            case "message" if body is row and body.role in ("user", "assistant"):
                text = text_of(body.content)
                self._cwd = prompts.stated_cwd(text) or self._cwd
                return self._message(body.role == "user", text, row)
            case "item_completed" if body.item:
                return self._completed(body.item, row)
            case "thread_name_updated" if body.thread_name:
                return self._items([Title(body.thread_name)], self._name(body.thread_name), row)
        return ()

    def _completed(self, item: Completed, row: Row) -> Sequence[Item]:
        match item.type:
            case "UserMessage" | "AgentMessage":
                return self._message(item.type == "UserMessage", text_of(item.content), row)
            case "CommandExecution" | "FileChange":
                return self._items(self._calls.complete(item, self._cwd), item.id, row)
            case "Plan" if item.text:
                return self._items([Plan(item.text)], self._name(item.text), row)
        return ()

    def _message(self, from_user: bool, text: str, row: Row) -> Sequence[Item]:
        text = prompts.typed(text) if from_user else without_injected(text)
        if not text or (from_user and self._subagent):
            return ()
        return self._items([UserRequest(text) if from_user else AgentReply(text)], self._name(text), row)

    def _compacted(self, summary: str, row: Row) -> Sequence[Item]:
        earlier = self.flush()
        contents: list[Content] = [Compaction(), *([Summary(without_injected(summary))] if summary else [])]
        items = self._items(contents, self._name("compacted"), row)
        if self._measuring:
            self._compaction = [items.pop(0)]
        return [*earlier, *items]

    def _measured(self, info: Info, row: Row) -> Sequence[Item]:
        last = info.last_token_usage
        if not self._measuring or last.total_tokens <= 0:
            return ()
        held = self.flush()
        if held and not last.input_tokens:
            return [replace(held[0], content=Compaction(tokens_after=last.total_tokens))]
        return [
            *held,
            *self._items([Usage(last.total_tokens, window=info.model_context_window)], "usage", row),
        ]

    def _name(self, text: str) -> str:
        """Messages have no ids, and a fork gives them new times."""
        digest = zlib.crc32(text.encode())
        self._said[digest] += 1
        return f"{digest:x}.{self._said[digest]}"

    def _items(self, contents: list[Content], name: str, row: Row) -> list[Item]:
        time = (self._replayed and _time_in(self._turn)) or moment(row.timestamp or self._header.timestamp)
        items = items_of(contents, f"{self._turn}/{name}", time, self._cwd, self._branch, self._subagent)
        if self._has_import and not self._keep_imported:
            return [item for item in items if not self._is_imported(item.content)]
        return items

    def _is_imported(self, content: Content) -> bool:
        """Imported turns still occupy the context. A later summary or title may quote them."""
        if self._in_imported_turn:
            return not (self._measuring and isinstance(content, Usage | Compaction))
        return isinstance(content, Summary | Title)


def _time_in(uuid: str) -> float:
    """A version 7 UUID opens with the milliseconds at which it was made."""
    parts = _TIME_IN_ID.match(uuid)
    return int(parts[1] + parts[2], 16) / 1000 if parts else 0
