"""The payload fields and the form of reply that most hosts share, and the plain form that is keepd's own."""

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING
from keepd_daemon.hosts.events import Event, EventKind, Reply

PLAIN_KINDS = {kind.name.lower(): kind for kind in EventKind}


class Payload(Struct):
    hook_event_name: str
    session_id: str = ""
    cwd: str | None = None
    transcript_path: str | None = None
    source: str | None = None
    reason: str | None = None
    trigger: str | None = None
    prompt: str | None = None
    stop_hook_active: bool = False
    tool_name: str = ""
    tool_input: Raw = NOTHING
    tool_response: Raw = NOTHING


class _Context(Struct, rename="camel"):
    hook_event_name: str
    additional_context: str


class _Output(Struct, rename="camel", omit_defaults=True):
    """A host may void a reply that has any key it does not know."""

    decision: str = ""
    reason: str = ""
    system_message: str = ""
    hook_specific_output: _Context | None = None


def hook_output(event: Event, reply: Reply) -> bytes:
    output = _Output(system_message="\n".join(reply.notices))
    if reason := reply.refusal or reply.continuation:
        output.decision, output.reason = "block", reason
    elif reply.context:
        output.hook_specific_output = _Context(event.name, "\n".join(reply.context))
    return b"" if output == _Output() else msgspec.json.encode(output)


class _PlainOutput(Struct):
    context: str
    notices: list[str]
    block: bool
    reason: str
    continue_with: str


def plain_output(reply: Reply) -> bytes:
    context = "\n".join(reply.context)
    output = _PlainOutput(context, reply.notices, bool(reply.refusal), reply.refusal, reply.continuation)
    return msgspec.json.encode(output) + b"\n"
