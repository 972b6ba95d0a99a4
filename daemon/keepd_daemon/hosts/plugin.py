"""Hosts that run keepd's JavaScript plugin, which relays their events in one form."""

from abc import abstractmethod
from collections.abc import Sequence

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING, decode_json
from keepd_daemon.hosts.dialect import PLAIN_KINDS, plain_output
from keepd_daemon.hosts.events import Event, EventKind, Reply, ToolCall
from keepd_daemon.hosts.host import Host, Window
from keepd_daemon.hosts.transcripts.injected import unexpanded
from keepd_protocol.envelope import Caller

_TAKE_CONTEXT = (EventKind.START, EventKind.SUBAGENT_START, EventKind.PROMPT, EventKind.TOOL)


class RelayedCall(Struct):
    name: str
    input: Raw = NOTHING
    output: str = ""
    failed: bool = False
    exit: int | None = None  # a command's status, where the host gives it apart from the output


class Relayed[Sizes](Struct):
    event: str
    conversation: str
    cwd: str
    transcript: str = ""
    source: str = ""
    prompt: str = ""
    reply: str = ""
    tool: RelayedCall | None = None
    model: str = ""
    used: int | None = None
    sizes: Sizes | None = None  # the model's limits and the host's settings, as the host has them
    automatic: bool = False
    from_host: bool = False
    forced: bool = False
    late: bool = False  # nothing can be added to the context any more
    plan_mode: bool = False
    agent_id: str = ""
    agent_type: str = ""


class PluginHost[Sizes](Host):
    context_cap = 60_000
    briefs_late_at = (EventKind.PROMPT, EventKind.TOOL)
    decoder: msgspec.json.Decoder[Relayed[Sizes]]

    @abstractmethod
    def limit(self, sizes: Sizes, model: str, cwd: str, env: dict[str, str]) -> int:
        """Where context is lost. 0 if that is not known."""

    @abstractmethod
    def tool_call(self, call: RelayedCall, cwd: str) -> ToolCall: ...

    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        sent = decode_json(self.decoder, payload)
        if (kind := PLAIN_KINDS.get(sent.event)) is None:
            return None
        limit = self.limit(sent.sizes, sent.model, sent.cwd, caller.env) if sent.sizes else 0
        return Event(
            kind=kind,
            name=sent.event,
            conversation=sent.conversation,
            cwd=sent.cwd,
            transcript=sent.transcript,
            source=sent.source,
            prompt=unexpanded(sent.prompt),
            from_host=sent.from_host,
            reply=sent.reply,
            tool=self.tool_call(sent.tool, sent.cwd) if sent.tool else None,
            model=sent.model,
            window=limit if limit > 0 else None,
            usage=None if sent.agent_id else sent.used,
            automatic=sent.automatic,
            forced=sent.forced,
            takes_context=kind in _TAKE_CONTEXT and not sent.late,
            plan_mode=sent.plan_mode,
            agent_id=sent.agent_id,
            agent_type=sent.agent_type,
        )

    def render(self, event: Event, reply: Reply) -> bytes:
        return plain_output(reply)

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        if reported:
            return Window(reported, f"what {self.title}'s settings leave of the model's window")
        return super().window(model, reported, folder, env, roots)
