"""The real agent hosts, run against a scripted model with no network.

    host = Claude(sandbox)                     # runs `keepd setup claude` in the sandbox's HOME
    run = host.say("Cache the tables", host.shell("ls"), Step("Done.", tokens=320_000))
    assert run.model_saw("<keepd-briefing")
    run = host.say("/memory-sync", host.keepd_tool("sync", summary="Cached"))   # the same conversation
    host.say("Where were we?", new=True)

A refused prompt leaves `run.requests` empty, and `run.output` is what the host printed.
`screen_of(host)` gives its interactive screen instead.
"""

from tests.support.hosts.drivers import Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2, Pi, Run
from tests.support.hosts.model import Step
from tests.support.hosts.screen import screen_of

__all__ = ["Claude", "Codex", "Copilot", "Gemini", "OpenCode", "OpenCode2", "Pi", "Run", "Step", "screen_of"]
