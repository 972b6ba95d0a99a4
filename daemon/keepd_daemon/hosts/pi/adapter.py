"""The events that keepd's extension relays from pi."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.events import Fact, ToolCall
from keepd_daemon.hosts.pi.reader import read_facts
from keepd_daemon.hosts.pi.source import PiSource
from keepd_daemon.hosts.pi.tools import tool_call
from keepd_daemon.hosts.plugin import PluginHost, Relayed, RelayedCall
from keepd_daemon.hosts.settings import table
from keepd_protocol.hosts import PI

DEFAULT_RESERVE = 16_384


class _Sizes(Struct):
    window: int = 0
    provider: str = ""
    compaction: object = None  # that part of pi's settings


class Pi(PluginHost[_Sizes]):
    decoder = msgspec.json.Decoder(Relayed[_Sizes])
    history = PiSource()

    def limit(self, sizes: _Sizes, model: str, cwd: str, env: dict[str, str]) -> int:
        settings = table(sizes.compaction)
        override = table(table(settings.get("modelOverrides")).get(f"{sizes.provider}/{model}"))
        reserves = (layer.get("reserveTokens") for layer in (override, settings))
        reserve = next((tokens for tokens in reserves if isinstance(tokens, int)), DEFAULT_RESERVE)
        compacts = settings.get("enabled") is not False and reserve < sizes.window
        return sizes.window - reserve * compacts

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        return read_facts(rows)

    def tool_call(self, call: RelayedCall, cwd: str) -> ToolCall:
        return tool_call(call.name, call.input, call.output if call.failed else None, cwd)


HOST = Pi(PI)
