"""The events that keepd's plugin relays from OpenCode."""

from functools import cached_property

import msgspec

from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.opencode.tools import tool_call
from keepd_daemon.hosts.opencode.window import Sizes, compaction_point
from keepd_daemon.hosts.plugin import PluginHost, Relayed, RelayedCall
from keepd_daemon.hosts.transcripts.source import Source
from keepd_protocol.hosts import OPENCODE


class OpenCode(PluginHost[Sizes]):
    decoder = msgspec.json.Decoder(Relayed[Sizes])

    @cached_property
    def history(self) -> Source:
        from keepd_daemon.hosts.opencode.source import OpenCodeSource  # loads SQLite

        return OpenCodeSource()

    def limit(self, sizes: Sizes, model: str, cwd: str, env: dict[str, str]) -> int:
        return compaction_point(sizes, cwd, env)

    def tool_call(self, call: RelayedCall, cwd: str) -> ToolCall:
        return tool_call(call.name, call.input, call.output, call.failed, call.exit, cwd)


HOST = OpenCode(OPENCODE)
