"""Claude Code's hook payloads and replies."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.hosts.claude.memory import memory_folders
from keepd_daemon.hosts.claude.prompts import TASK_NOTIFICATION
from keepd_daemon.hosts.claude.reader import read_facts
from keepd_daemon.hosts.claude.source import ClaudeSource
from keepd_daemon.hosts.claude.tools import tool_call
from keepd_daemon.hosts.claude.window import claude_window
from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.dialect import Payload
from keepd_daemon.hosts.events import Event, EventKind, Fact
from keepd_daemon.hosts.host import Host, Window
from keepd_daemon.projects.project import Project
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError
from keepd_protocol.hosts import CLAUDE, COPILOT

_KINDS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PreToolUse": EventKind.BEFORE_TOOL,
    "PostToolUse": EventKind.TOOL,
    "PostToolUseFailure": EventKind.TOOL,
    "Stop": EventKind.STOP,
    "SubagentStart": EventKind.SUBAGENT_START,
    "SubagentStop": EventKind.SUBAGENT_STOP,
    "PreCompact": EventKind.BEFORE_COMPACTION,
    "SessionEnd": EventKind.END,
}


class _ContextWindow(Struct):
    context_window_size: int | None = None


class _Payload(Payload):
    cursor_version: str | None = None
    timestamp: object = None
    user_message: str | None = None
    last_assistant_message: str | None = None
    model: str | None = None
    context_window: _ContextWindow | None = None
    context_tokens: int | None = None
    permission_mode: str | None = None
    tool_use_id: str = ""
    error: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    agent_transcript_path: str | None = None


class _Facets(Struct):
    """Claude Code's own reading of a conversation."""

    friction_counts: dict[str, int] = {}
    friction_detail: str | None = None


_decoder = msgspec.json.Decoder(_Payload)


class ClaudeCode(Host):
    history = ClaudeSource()

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(_decoder, payload)
        kind = _KINDS.get(sent.hook_event_name)
        if sent.cursor_version is not None:
            return None  # Cursor runs Claude Code's hooks as well as its own
        # So does Copilot CLI. The variable alone may be inherited, and Claude Code stamps no payload.
        if sent.timestamp is not None and COPILOT.project_variable in caller.env:
            return None
        # Compaction runs as a nameless subagent.
        if kind is None or (kind is EventKind.SUBAGENT_STOP and not sent.agent_type):
            return None
        error = (sent.error or "") if sent.hook_event_name == "PostToolUseFailure" else None
        tool = tool_call(sent.tool_name, sent.tool_use_id, sent.tool_input, sent.tool_response, error)
        prompt = sent.prompt or sent.user_message or ""
        return Event(
            kind=kind,
            name=sent.hook_event_name,
            conversation=sent.session_id,
            cwd=sent.cwd or caller.env.get(CLAUDE.project_variable) or caller.cwd,
            started_in=caller.env.get(CLAUDE.project_variable, ""),
            transcript=sent.transcript_path or "",
            source=sent.source or sent.reason or "",
            prompt=prompt,
            from_host=prompt.lstrip().startswith(TASK_NOTIFICATION),
            reply=sent.last_assistant_message or "",
            tool=tool if sent.tool_name else None,
            model=sent.model or "",
            window=sent.context_window.context_window_size if sent.context_window else None,
            usage=sent.context_tokens,
            automatic=sent.trigger == "auto",
            forced=sent.stop_hook_active,
            plan_mode=sent.permission_mode == "plan",
            agent_id=sent.agent_id or "",
            agent_type=sent.agent_type or "",
            agent_transcript=sent.agent_transcript_path or "",
        )

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        return read_facts(rows)

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        return claude_window(model, reported, folder, env, roots)

    def friction(self, home: Path, conversation: str) -> tuple[Counter[str], str]:
        with contextlib.suppress(KeepdError, ValueError):
            folder = StorePath.at(home / CLAUDE.folder / "usage-data/facets")
            if file := read_text(folder / f"{conversation}.json", limit=1024 * 1024):
                facets = msgspec.json.decode(file.text, type=_Facets)
                return +Counter(facets.friction_counts), facets.friction_detail or ""
        return Counter(), ""

    def memory_folders(self, project: Project) -> list[StorePath]:
        return memory_folders(project)


HOST = ClaudeCode(CLAUDE)
