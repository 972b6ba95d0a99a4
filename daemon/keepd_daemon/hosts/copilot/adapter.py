"""Copilot CLI's hook payloads and replies."""

import contextlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.copilot.prompts import as_typed, is_notice
from keepd_daemon.hosts.copilot.reader import read_facts
from keepd_daemon.hosts.copilot.source import CopilotSource, transcript_path
from keepd_daemon.hosts.copilot.tail import read_archived_usage, read_last_reply
from keepd_daemon.hosts.copilot.tools import tool_call
from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.dialect import Payload
from keepd_daemon.hosts.events import Event, EventKind, Fact, Reply
from keepd_daemon.hosts.host import Host, Window
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import COPILOT

DEFAULT_THRESHOLD = 0.8

_KINDS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PostToolUse": EventKind.TOOL,
    "PostToolUseFailure": EventKind.TOOL,
    "Stop": EventKind.STOP,
    "SubagentStart": EventKind.SUBAGENT_START,
    "SubagentStop": EventKind.SUBAGENT_STOP,
    "PreCompact": EventKind.BEFORE_COMPACTION,
    "SessionEnd": EventKind.END,
}


class _Result(Struct):
    text_result_for_llm: str = ""


class _Payload(Payload):
    hook_event_name: str = "SubagentStart"  # the one payload that does not name its event
    tool_result: _Result | None = None
    error: str | None = None
    last_assistant_message: str | None = None
    agent_id: str = ""
    agent_type: str = ""
    parent_agent_id: str = ""


class _Output(Struct, rename="camel", omit_defaults=True):
    decision: str = ""
    reason: str = ""
    additional_context: str = ""


_decoder = msgspec.json.Decoder(_Payload)


class CopilotCli(Host):
    # It compacts in the background, and announces no start afterwards.
    briefs_late_at = (EventKind.PROMPT, EventKind.TOOL)
    history = CopilotSource()

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(_decoder, payload)
        kind = _KINDS.get(sent.hook_event_name)
        # A subagent's task and its end also come as a prompt and a stop.
        if kind is None or (sent.agent_id and kind in (EventKind.PROMPT, EventKind.STOP)):
            return None
        conversation, cwd = sent.parent_agent_id or sent.session_id, sent.cwd or caller.cwd
        transcript = sent.transcript_path or transcript_path(conversation, caller.env)
        output = sent.tool_result.text_result_for_llm if sent.tool_result else ""
        from_host = is_notice(sent.prompt or "")  # the host drops what a hook adds to one
        takes_context = kind in (EventKind.START, EventKind.SUBAGENT_START, *self.briefs_late_at)
        reply = read_last_reply(transcript) if kind is EventKind.STOP else sent.last_assistant_message or ""
        usage = None if sent.agent_id else read_archived_usage(transcript)
        return Event(
            kind=kind,
            name=sent.hook_event_name,
            conversation=conversation,
            cwd=cwd,
            transcript=transcript,
            source="startup" if sent.source == "new" else sent.source or sent.reason or "",
            prompt=as_typed(sent.prompt or ""),
            from_host=from_host,
            reply=reply,
            model=usage.model if usage else "",
            window=usage.window if usage else None,
            usage=usage.tokens if usage else None,
            tool=tool_call(sent.tool_name, sent.tool_input, output, sent.error, cwd)
            if sent.tool_name
            else None,
            forced=sent.stop_hook_active,
            takes_context=takes_context and not from_host,
            agent_id=sent.agent_id,
            agent_type=sent.agent_type,
        )

    def render(self, event: Event, reply: Reply) -> bytes:
        """It has no way to show the user a notice."""
        if reason := reply.refusal or reply.continuation:
            return msgspec.json.encode(_Output("block", reason))
        return (
            msgspec.json.encode(_Output(additional_context="\n".join(reply.context)))
            if reply.context
            else b""
        )

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        return read_facts(rows)

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        whole = super().window(model, reported, folder, env, roots)
        share = _threshold(env)
        where = f"where Copilot CLI starts to compact, at {share:.0%} of its window"
        return Window(whole.size, whole.source, int(whole.size * share), where)


def _threshold(env: dict[str, str]) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (share := float(env.get("COPILOT_BACKGROUND_COMPACTION_THRESHOLD", ""))) <= 1:
            return share
    return DEFAULT_THRESHOLD


HOST = CopilotCli(COPILOT)
