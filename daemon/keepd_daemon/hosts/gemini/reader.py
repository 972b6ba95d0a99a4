"""Reading a Gemini CLI transcript, as one object or as rows.

Removals are not applied: what was compressed or rewound was still said. Compression writes a summary as if
the user had typed it, then the turns that it keeps under new ids, then a removal. Only the next row tells
such a message from a request, so each one waits for it.
"""

import zlib
from collections.abc import Iterable, Sequence

from msgspec import Raw
from msgspec.structs import replace

from keepd_daemon.hosts.decoding import NOTHING, decode_json, decode_rows
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, ToolCall, Usage, UserRequest
from keepd_daemon.hosts.gemini import prompts
from keepd_daemon.hosts.gemini.rows import ROW, Call, Response, Row, Update, response_of, text_of
from keepd_daemon.hosts.gemini.tools import shell_error, tool_call
from keepd_daemon.hosts.transcripts.commands import outcome
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import (
    Content,
    FileRead,
    Item,
    Summary,
    Title,
    facts_in,
    items_of,
    moment,
)

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"


def read_facts(lines: Iterable[bytes]) -> list[Fact]:
    """Tool calls are left to the hooks, which know the folder that their paths start from."""
    return [fact for fact in facts_in(GeminiReader(measuring=True), lines) if not isinstance(fact, ToolCall)]


class GeminiReader:
    def __init__(self, cwd: str = "", subagent: bool = False, measuring: bool = False) -> None:
        self.settled = False
        self._cwd, self._subagent, self._measuring = cwd, subagent, measuring
        self._session = ""
        self._held: list[Item] = []
        self._copying = False
        self._told: set[str] = set()  # a message is written again whenever it gains something

    def read(self, line: bytes) -> Sequence[Item]:
        row = decode_json(ROW, line)
        if not row.session_id:
            return self._row(row)
        self._session = row.session_id
        self._subagent |= row.kind == "subagent"
        return [
            *self._title(row.summary),
            *(item for each in _rows(row.messages) for item in self._row(each)),
        ]

    def flush(self) -> Sequence[Item]:
        held, self._held = self._held, []
        return () if self._copying else held

    def _row(self, row: Row) -> list[Item]:
        held, self._held, self.settled = self._held, [], False
        # A reply fresh from the model is a string, and has its usage.
        if row.type == "gemini" and isinstance(row.content, list) and not row.tokens:
            return self._copied(row, held[0].content if held else None)
        if self._copying and row.patch and row.patch.remove_ids:
            self._copying = False
            return self._items([Compaction()], f"removed/{row.patch.remove_ids[-1]}", None)
        if row.type == "user":
            return [*([] if self._copying else held), *self._user(row)]
        if row.type == "gemini":
            self._copying = False
            return [*held, *self._reply(row)]
        if held:  # the host's bookkeeping follows only a real request
            self._copying, self.settled = False, True
            self._told.clear()
        return [*held, *self._updated(row.update)] if row.update else held

    def _copied(self, reply: Row, before: Content | None) -> list[Item]:
        is_first, self._copying = not self._copying, True
        if is_first and isinstance(before, UserRequest) and text_of(reply.content) == _AFTER_SUMMARY:
            return self._summary(before.text, reply)
        return []

    def _updated(self, update: Update) -> list[Item]:
        """A list that replaces the messages repeats them, except for a summary."""
        items = self._title(update.summary)
        for row in _rows(update.messages):
            if row.type == "user" and prompts.is_summary(text := text_of(row.content).strip()):
                items += self._summary(text, row)
        return items

    def _user(self, row: Row) -> list[Item]:
        text = prompts.typed(text_of(row.display_content) or text_of(row.content))
        if prompts.is_summary(text):
            self._copying = True
            return self._summary(text, row)
        if text and not self._subagent:
            self._held = self._items([UserRequest(text)], row.id, row.timestamp)
        return []

    def _reply(self, row: Row) -> list[Item]:
        items: list[Item] = []
        if (text := without_injected(text_of(row.content))) and self._is_new(
            name := f"{row.id}/{_digest(text)}"
        ):
            items += self._items([AgentReply(text)], name, row.timestamp)
        for number, call in enumerate(row.tool_calls or ()):
            if call.status in ("success", "error") and self._is_new(name := f"{row.id}/{call.id or number}"):
                items += self._items(self._finished(call), name, call.timestamp or row.timestamp)
        if self._measuring and row.tokens and row.tokens.input > 0:
            items += self._items([Usage(row.tokens.input, row.model or "")], f"{row.id}/usage", row.timestamp)
        return items

    def _finished(self, asked: Call) -> list[Content]:
        call = tool_call(asked.name, asked.args, NOTHING, self._cwd)
        failed = asked.status == "error"
        if asked.name == "read_file" and not failed and call.target:
            return [FileRead(call.target)]
        response = response_of(asked) if failed or call.action == "execute" else Response()
        output = without_injected(response.output)
        if (error := response.error if failed else shell_error(output)) is not None:
            call = replace(call, failed=True, error=error)
        return outcome(call, self._cwd, output.partition("Output: ")[2])

    def _summary(self, text: str, row: Row) -> list[Item]:
        name = f"summary/{_digest(text)}"
        return (
            self._items([Summary(without_injected(text))], name, row.timestamp) if self._is_new(name) else []
        )

    def _title(self, title: str | None) -> list[Item]:
        return self._items([Title(title)], f"title/{_digest(title)}", None) if title else []

    def _is_new(self, name: str) -> bool:
        known = name in self._told
        self._told.add(name)
        return not known

    def _items(self, contents: list[Content], name: str, timestamp: str | None) -> list[Item]:
        return items_of(contents, f"{self._session}/{name}", moment(timestamp), self._cwd, "", self._subagent)


def _rows(messages: list[Raw]) -> Iterable[Row]:
    return decode_rows(ROW, map(bytes, messages))


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()):x}"
