"""Cursor's hook payloads and replies, from its documentation. It tells its usage only as it compacts."""

import os

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING, decode_json, decode_or
from keepd_daemon.hosts.events import Event, EventKind, Reply, ToolCall
from keepd_daemon.hosts.host import Host
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import CURSOR, DEFAULT_HOST

_KINDS = {
    "sessionStart": EventKind.START,
    "beforeSubmitPrompt": EventKind.PROMPT,
    "postToolUse": EventKind.TOOL,
    "postToolUseFailure": EventKind.TOOL,
    "afterAgentResponse": EventKind.STOP,  # the only event that has the reply
    "stop": EventKind.STOP,
    "subagentStop": EventKind.SUBAGENT_STOP,
    "preCompact": EventKind.BEFORE_COMPACTION,
    "sessionEnd": EventKind.END,
}
_ACTIONS = {
    **dict.fromkeys(("Read", "Grep", "Glob"), "read"),
    **dict.fromkeys(("Write", "Edit", "Delete"), "write"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "fetch"),
    "Task": "delegate",
    "Shell": "execute",
}


class _Payload(Struct):
    hook_event_name: str
    conversation_id: str | None = None
    session_id: str | None = None
    workspace_roots: list[str] = []
    cwd: str | None = None
    model: str | None = None
    composer_mode: str | None = None
    prompt: str | None = None
    text: str | None = None
    summary: str | None = None
    status: str | None = None
    loop_count: int = 0
    trigger: str | None = None
    context_tokens: int | None = None
    context_window_size: int | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Raw = NOTHING
    error_message: str | None = None
    subagent_id: str | None = None
    subagent_type: str | None = None
    agent_transcript_path: str | None = None


class _Input(Struct):
    file_path: str = ""
    path: str = ""
    command: str = ""
    pattern: str = ""


_decoder = msgspec.json.Decoder(_Payload)
_input_decoder = msgspec.json.Decoder(_Input)


class Cursor(Host):
    briefs_late_at = (EventKind.TOOL,)
    reports_own_folder = True

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(_decoder, payload)
        name = sent.hook_event_name
        if name not in _KINDS:
            return None
        # The hook itself runs in ~/.cursor, and a folder may arrive as an unexpanded ${workspaceFolder}.
        variables = (
            caller.env.get(name) for name in (CURSOR.project_variable, DEFAULT_HOST.project_variable)
        )
        folders = (*sent.workspace_roots, *variables, sent.cwd)
        cwd = next((folder for folder in folders if folder and os.path.isabs(folder)), "")
        return Event(
            kind=_KINDS[name],
            name=name,
            conversation=sent.conversation_id or sent.session_id or "",
            cwd=cwd,
            source="startup" if name == "sessionStart" else "",
            prompt=sent.prompt or "",
            reply=sent.text or sent.summary or "",
            tool=_tool_call(sent, cwd) if sent.tool_name else None,
            model=sent.model or "",
            window=sent.context_window_size,
            usage=sent.context_tokens,
            automatic=sent.trigger == "auto",
            final=name == "preCompact",
            forced=name != "stop" or sent.loop_count > 0 or sent.status != "completed",
            plan_mode=sent.composer_mode == "plan",
            takes_context=name in ("sessionStart", "postToolUse"),
            agent_id=sent.subagent_id or sent.subagent_type or "",
            agent_type=sent.subagent_type or "",
            agent_transcript=sent.agent_transcript_path or "",
        )

    def render(self, event: Event, reply: Reply) -> bytes:
        texts = {"additional_context": "\n".join(reply.context), "followup_message": reply.continuation}
        if event.kind in (EventKind.PROMPT, EventKind.BEFORE_COMPACTION):
            texts["user_message"] = reply.refusal or "\n".join(reply.notices)
        verdict = {"continue": not reply.refusal} if event.kind is EventKind.PROMPT else {}
        return msgspec.json.encode({**verdict, **{key: text for key, text in texts.items() if text}})


def _tool_call(sent: _Payload, cwd: str) -> ToolCall:
    given = decode_or(_input_decoder, sent.tool_input, _Input())
    action, file = _ACTIONS.get(sent.tool_name, "other"), given.file_path or given.path
    return ToolCall(
        name=sent.tool_name,
        action=action,
        id=sent.tool_use_id,
        target=file or given.command or given.pattern,
        command=given.command,
        files=(os.path.normpath(os.path.join(cwd, file)),) if file and action == "write" else (),
        failed=sent.hook_event_name == "postToolUseFailure",
        error=sent.error_message or "",
    )


HOST = Cursor(CURSOR)
