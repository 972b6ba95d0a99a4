"""Reading a Claude Code transcript."""

import zlib
from collections.abc import Iterable, Sequence

from keepd_daemon.hosts.claude import prompts
from keepd_daemon.hosts.claude.queue import PromptQueue
from keepd_daemon.hosts.claude.rows import (
    DETAILS,
    ROW,
    Block,
    Boundary,
    Details,
    Message,
    Row,
    is_warmup_prompt,
    text_of,
)
from keepd_daemon.hosts.claude.tools import tool_call
from keepd_daemon.hosts.decoding import decode_json, decode_or
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, Usage, UserRequest
from keepd_daemon.hosts.transcripts.commands import keep_latest, makes_commits, outcome
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import (
    Content,
    FileRead,
    Item,
    Plan,
    Remark,
    Summary,
    Title,
    facts_in,
    items_of,
    moment,
)


def read_facts(lines: Iterable[bytes]) -> list[Fact]:
    return facts_in(ClaudeReader(measuring=True), lines)


class ClaudeReader:
    def __init__(self, measuring: bool = False, keep_warmup: bool = False) -> None:
        self._keep_warmup = keep_warmup
        self._warmup_uuids: set[str | None] = set()
        self._in_warmup = False
        self._measuring = measuring
        self._calls: dict[str, Block] = {}
        self._queue = PromptQueue()
        self._title = ""

    @property
    def settled(self) -> bool:
        return not (self._in_warmup or self._calls or self._queue.waiting or self._queue.removed)

    def read(self, line: bytes) -> Sequence[Item]:
        row = decode_json(ROW, line)
        self._in_warmup = bool(row.is_sidechain and not self._keep_warmup) and (
            row.parent_uuid in self._warmup_uuids if row.parent_uuid else is_warmup_prompt(row)
        )
        if self._in_warmup:
            self._warmup_uuids.add(row.uuid)
            return ()
        if row.message is None:
            contents = self._bookkeeping(row, line)
        elif row.type == "user":
            contents = self._user(row, row.message)
        elif row.type == "assistant" and row.message.model != "<synthetic>":
            contents = self._assistant(row, row.message)
            if self._queue.removed and not row.is_sidechain:
                return self._queue.delivered() + _items(contents, row, line)
        else:
            return ()
        return _items(contents, row, line) if contents else ()

    def flush(self) -> Sequence[Item]:
        return ()

    def _assistant(self, row: Row, message: Message) -> list[Content]:
        contents: list[Content] = []
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use":
                keep_latest(self._calls, block.id, block)
        if (text := text_of(message.content)) and (text := without_injected(text)):
            contents.append(AgentReply(text))
        # Each block of a reply is a row that repeats the same usage, so rows are never added up.
        if self._measuring and (used := message.usage):
            counts = (used.input_tokens, used.cache_creation_input_tokens, used.cache_read_input_tokens)
            if (tokens := sum(count or 0 for count in counts)) > 0:
                requested = row.requested_model or ""
                contents.append(
                    Usage(tokens, requested if requested.endswith("[1m]") else message.model or "")
                )
        return contents

    def _user(self, row: Row, message: Message) -> list[Content]:
        contents: list[Content] = []
        for block in message.content if isinstance(message.content, list) else ():
            if call := self._calls.pop(block.tool_use_id, None):
                contents += _finished(call, block, row)
        if row.is_meta or row.is_sidechain or row.repeats_compact_summary:
            return contents
        if not (text := text_of(message.content)):
            return contents
        if row.is_compact_summary:
            return [Summary(without_injected(text))]
        self._queue.written(text)
        if (not row.origin or row.origin.kind == "human") and (text := prompts.typed(text)):
            self._calls.clear()  # they were interrupted, and no result will come
            contents.append(prompts.opening_plan(text) or UserRequest(text))
        return contents

    def _bookkeeping(self, row: Row, line: bytes) -> list[Content]:
        if (attached := row.attachment) and attached.type == "queued_command":
            self._queue.written(text := text_of(attached.prompt))
            by_user = attached.command_mode in ("prompt", None) and not row.is_sidechain
            if by_user and (not attached.origin or attached.origin.kind == "human"):
                return _interjection(text)
        elif row.operation == "enqueue":
            text = text_of(row.content)
            self._queue.add(text, next(iter(_items(_interjection(text), row, line)), None))
        elif row.operation:
            self._queue.apply(row.operation, text_of(row.content))
        elif row.subtype == "compact_boundary":
            boundary = row.compact_metadata or Boundary()
            return [Compaction(boundary.trigger == "auto", boundary.pre_tokens, boundary.post_tokens)]
        elif row.subtype == "away_summary":
            return [Summary(without_injected(text_of(row.content)), recap=True)]
        # A `summary` row is no title of this conversation: it often describes another file's.
        elif (title := row.custom_title or row.ai_title) and title != self._title:
            self._title = title
            return [Title(title, by_user=bool(row.custom_title))]
        return []


def _items(contents: list[Content], row: Row, line: bytes) -> list[Item]:
    key = row.uuid or f"{row.session_id}/{zlib.crc32(line.rstrip()):x}"
    time = moment(row.timestamp)
    return items_of(contents, key, time, row.cwd or "", row.git_branch or "", bool(row.is_sidechain))


def _interjection(text: str) -> list[Content]:
    return [Remark(words, "interjection")] if (words := prompts.typed(text)) else []


def _finished(asked: Block, result: Block, row: Row) -> list[Content]:
    error = text_of(result.content) if result.is_error else None
    contents: list[Content] = []
    if asked.name == "ExitPlanMode":
        plans = (decode_or(DETAILS, part, Details()).plan for part in (row.tool_use_result, asked.input))
        if plan := next(filter(None, plans), ""):
            contents.append(Plan(plan, "approved" if error is None else "proposed"))
    if error and error.startswith(prompts.REFUSED):  # the tool never ran, so it did not fail
        reason = prompts.refusal_reason(error)
        return [*contents, Remark(reason, "refusal", asked.name)] if reason else contents
    if asked.name == "AskUserQuestion" and error is None:
        answers = decode_or(DETAILS, row.tool_use_result, Details()).answers
        return [
            Remark(answer if isinstance(answer, str) else ", ".join(answer), "answer", question)
            for question, answer in (answers or prompts.answers_in(text_of(result.content))).items()
        ]
    if error:
        error = error.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    call = tool_call(asked.name, asked.id, asked.input, row.tool_use_result, error)
    if asked.name == "Read" and error is None and call.target:
        return [FileRead(call.target)]
    output = text_of(result.content) if call.command and makes_commits(call.command) else ""
    return contents or outcome(call, row.cwd or "", output)
