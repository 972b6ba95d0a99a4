"""The plain JSON event that any other agent can send to `keepd hook generic`. See docs/hosts.md."""

import os
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.dialect import PLAIN_KINDS, plain_output
from keepd_daemon.hosts.events import CONVERSATION_ID, Event, EventKind, Reply, ToolCall
from keepd_daemon.hosts.host import Host, Malformed, Window
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import GENERIC

MAX_TOKENS = 10**12


class _Tool(Struct):
    name: str
    action: Literal["read", "write", "execute", "fetch", "delegate", "other"] = "other"
    command: str = ""
    files: list[str] = []
    error: str | None = None


class _Payload(Struct):
    event: str
    conversation: Annotated[str, Meta(pattern=rf"\A{CONVERSATION_ID.pattern}\Z")]
    cwd: str = ""
    source: str = ""
    prompt: str = ""
    reply: str = ""
    tool: _Tool | None = None
    model: str = ""
    used: Annotated[int, Meta(ge=0, le=MAX_TOKENS)] | None = None
    limit: Annotated[int, Meta(gt=0, le=MAX_TOKENS)] | None = None
    forced: bool = False
    agent: str = ""


_decoder = msgspec.json.Decoder(_Payload, strict=False)


class Generic(Host):
    context_cap = 60_000
    briefs_late_at = (EventKind.PROMPT, EventKind.TOOL)

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        try:
            sent = decode_json(_decoder, payload)
        except ValueError as error:
            raise _malformed(str(error)) from None
        cwd = os.path.normpath(os.path.join(caller.cwd, sent.cwd))
        if sent.event not in PLAIN_KINDS:
            raise _malformed(f"`event` is one of {', '.join(PLAIN_KINDS)}")
        if not os.path.isdir(cwd):
            raise _malformed("`cwd` is not a directory")
        return Event(
            kind=PLAIN_KINDS[sent.event],
            name=sent.event,
            conversation=sent.conversation,
            cwd=cwd,
            source=sent.source,
            prompt=sent.prompt,
            reply=sent.reply,
            tool=_tool_call(sent.tool, cwd) if sent.tool else None,
            model=sent.model,
            window=sent.limit,
            usage=sent.used,
            forced=sent.forced,
            agent_id=sent.agent,
            agent_type=sent.agent,
        )

    def render(self, event: Event, reply: Reply) -> bytes:
        return plain_output(reply)

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        if reported:
            return Window(reported, "the one that the agent reports")
        return super().window(model, reported, folder, env, roots)


def _tool_call(tool: _Tool, cwd: str) -> ToolCall:
    files = tuple(os.path.normpath(os.path.join(cwd, file)) for file in tool.files)
    return ToolCall(
        name=tool.name,
        action=tool.action,
        target=next(iter(files), tool.command),
        command=tool.command,
        files=files if tool.action == "write" else (),
        failed=tool.error is not None,
        error=tool.error or "",
    )


def _malformed(cause: str) -> Malformed:
    return Malformed(msgspec.json.encode({"error": f"The event is malformed: {cause[:200]}."}) + b"\n")


HOST = Generic(GENERIC)
