"""Gemini CLI's hook payloads and replies."""

from collections.abc import Sequence

import msgspec

from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.dialect import Payload
from keepd_daemon.hosts.events import Event, EventKind, Fact
from keepd_daemon.hosts.gemini.prompts import as_typed
from keepd_daemon.hosts.gemini.reader import read_facts
from keepd_daemon.hosts.gemini.source import GeminiSource
from keepd_daemon.hosts.gemini.tools import tool_call
from keepd_daemon.hosts.gemini.window import gemini_window
from keepd_daemon.hosts.host import Host, Window
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import GEMINI

_KINDS = {
    "SessionStart": EventKind.START,
    "BeforeAgent": EventKind.PROMPT,
    "BeforeTool": EventKind.BEFORE_TOOL,
    "AfterTool": EventKind.TOOL,
    "AfterAgent": EventKind.STOP,
    "PreCompress": EventKind.BEFORE_COMPACTION,
    "SessionEnd": EventKind.END,
}


class _Payload(Payload):
    prompt_response: str | None = None


_decoder = msgspec.json.Decoder(_Payload)


class GeminiCli(Host):
    history = GeminiSource()
    context_cap = 60_000
    # It compresses in the middle of a turn, and announces no start afterwards.
    briefs_late_at = (EventKind.PROMPT, EventKind.TOOL)

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(_decoder, payload)
        kind = _KINDS.get(sent.hook_event_name)
        if kind is None:
            return None
        cwd = sent.cwd or caller.cwd
        # `gemini -p` puts a start's context before the prompt, which then no longer expands as a command.
        headless_start = kind is EventKind.START and caller.env.get("KEEPD_HEADLESS", "0") != "0"
        return Event(
            kind=kind,
            name=sent.hook_event_name,
            conversation=sent.session_id,
            cwd=cwd,
            started_in=cwd,
            transcript="" if sent.source == "resume" else sent.transcript_path or "",  # then it is a stub
            source=sent.source or sent.reason or "",
            prompt=as_typed(sent.prompt or "") if kind is EventKind.PROMPT else "",
            reply=sent.prompt_response or "",
            tool=tool_call(sent.tool_name, sent.tool_input, sent.tool_response, cwd)
            if sent.tool_name
            else None,
            tentative=sent.trigger == "auto",
            forced=sent.stop_hook_active,
            takes_context=kind in (EventKind.START, *self.briefs_late_at) and not headless_start,
        )

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        return read_facts(rows)

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        return gemini_window(model, folder, env)


HOST = GeminiCli(GEMINI)
