"""Codex's hook payloads and replies."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.codex.imports import has_imported_turns
from keepd_daemon.hosts.codex.reader import read_facts
from keepd_daemon.hosts.codex.source import CodexSource
from keepd_daemon.hosts.codex.window import codex_window
from keepd_daemon.hosts.decoding import decode_json, decode_or
from keepd_daemon.hosts.dialect import Payload, hook_output
from keepd_daemon.hosts.events import Event, EventKind, Fact, Reply, Summary, Task, ToolCall
from keepd_daemon.hosts.host import Host, Window
from keepd_daemon.hosts.transcripts.commands import patched_files
from keepd_daemon.hosts.transcripts.tail import TailRows, recent_rows
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import CODEX

_KINDS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PreToolUse": EventKind.BEFORE_TOOL,
    "PostToolUse": EventKind.TOOL,
    "Stop": EventKind.STOP,
    "SubagentStart": EventKind.SUBAGENT_START,
    "SubagentStop": EventKind.SUBAGENT_STOP,
    "PreCompact": EventKind.BEFORE_COMPACTION,
    "SessionEnd": EventKind.END,
}
_WITHOUT_CONTEXT = ("Stop", "SubagentStop", "PreCompact", "SessionEnd")
_ACTIONS = {"Bash": "execute", "view_image": "read", "web_search": "fetch", "spawn_agent": "delegate"}
# In Codex, the user types a skill with a dollar sign.
_SLASH_COMMAND = re.compile(r"(?:(?<=See )|(?<=After ))/(?=memory-review\b)")


class _Payload(Payload):
    last_assistant_message: str | None = None
    model: str | None = None
    permission_mode: str | None = None
    tool_use_id: str = ""
    agent_id: str | None = None
    agent_type: str | None = None
    agent_transcript_path: str | None = None


class _Step(Struct):
    step: str = ""
    status: str = ""


class _Input(Struct):
    command: str = ""
    path: str = ""
    plan: list[_Step] = []


_decoder = msgspec.json.Decoder(_Payload)
_input_decoder = msgspec.json.Decoder(_Input)


class Codex(Host):
    history = CodexSource()

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(_decoder, payload)
        if sent.hook_event_name not in _KINDS:
            return None
        cwd = sent.cwd or caller.cwd
        return Event(
            kind=_KINDS[sent.hook_event_name],
            name=sent.hook_event_name,
            conversation=sent.session_id,
            cwd=cwd,
            started_in=cwd,
            transcript=sent.transcript_path or "",
            source=sent.source or "",
            prompt=sent.prompt or "",
            reply=sent.last_assistant_message or "",
            tool=_tool_call(sent, cwd) if sent.tool_name else None,
            model=sent.model or "",
            automatic=sent.trigger == "auto",
            forced=sent.stop_hook_active,
            plan_mode=sent.permission_mode == "plan",
            takes_context=sent.hook_event_name not in _WITHOUT_CONTEXT,
            agent_id=sent.agent_id or "",
            agent_type=sent.agent_type or "",
            agent_transcript=sent.agent_transcript_path or "",
        )

    def render(self, event: Event, reply: Reply) -> bytes:
        notices = [_SLASH_COMMAND.sub("$", notice) for notice in reply.notices]
        return hook_output(event, msgspec.structs.replace(reply, notices=notices))

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        facts = read_facts(rows)
        has_summary = any(isinstance(fact, Summary) for fact in facts)
        if has_summary and isinstance(rows, TailRows) and has_imported_turns(rows.path):
            return [fact for fact in facts if not isinstance(fact, Summary)]
        return facts

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        return codex_window(model, reported, folder, env, roots)


def _tool_call(sent: _Payload, cwd: str) -> ToolCall:
    name, given = sent.tool_name, decode_or(_input_decoder, sent.tool_input, _Input())
    if name == "apply_patch":
        files = patched_files(given.command, cwd)
        return ToolCall(name, "write", sent.tool_use_id, target=next(iter(files), ""), files=files)
    error = _error(sent) if name == "Bash" else None
    return ToolCall(
        name,
        _ACTIONS.get(name, "other"),
        sent.tool_use_id,
        target=given.path or given.command,
        command=given.command,
        failed=error is not None,
        error=error or "",
        tasks=tuple(Task(str(n), step.step, step.status != "completed") for n, step in enumerate(given.plan)),
        replaces_tasks=name == "update_plan",
    )


def _error(sent: _Payload) -> str | None:
    """Only the transcript says that a command failed."""
    rows = recent_rows(sent.transcript_path or "", msgspec.json.encode(sent.tool_use_id))
    calls = (fact for fact in read_facts(rows) if isinstance(fact, ToolCall))
    return next((call.error for call in calls if call.id == sent.tool_use_id and call.failed), None)


HOST = Codex(CODEX)
