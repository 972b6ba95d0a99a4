"""Several real hosts on one machine, headless."""

import json
import os
import signal

import pytest

from keepd.hook import stable_python
from tests.support.hosts import Claude, Codex, Copilot, Gemini, OpenCode, Pi

pytestmark = pytest.mark.timeout(900)


def share_claudes_hooks(sandbox):
    """Copies them into the project's settings, which Copilot CLI runs too."""
    sandbox.keepd("setup", "claude", "--tool-events", "command")
    hooks = json.loads((sandbox.home / ".claude/settings.json").read_text())["hooks"]
    return sandbox.write("project/.claude/settings.json", json.dumps({"hooks": hooks}))


def test_a_decision_saved_in_one_host_is_briefed_in_the_five_others(enabled):
    first, *others = (kind(enabled) for kind in (Claude, Codex, Gemini, Pi, OpenCode, Copilot))
    decision = {"kind": "decision", "title": "Seat holds expire", "body": "After ten minutes."}
    run = first.say("Decide how long a hold lasts", first.keepd_tool("add", **decision))
    assert "After ten minutes" not in json.dumps(run.requests[0])

    share_claudes_hooks(enabled)
    for host in others:
        run = host.say("Where were we?", host.shell("true"))
        assert run.model_saw("Seat holds expire: After ten minutes."), run.output
        assert run.times_in_last_request("<keepd-briefing") == 1, host.name
    assert enabled.json("context")["host"] == "copilot"
    assert sum(enabled.json("reflect")["tools"].values()) == 6
    assert enabled.keepd("doctor").stdout.count("last event arrived") == 6


def test_pi_prints_a_block_and_carries_on_past_a_frozen_daemon(enabled):
    pi = Pi(enabled)
    pi.configure(modelOverrides={"mock/m": {"reserveTokens": 100_000}})
    pi.limit = 100_000
    pi.say("Fill it", pi.at(96))
    refused = pi.say("Go on")
    assert refused.requests == [] and "96,000 of 100,000" in refused.output

    os.kill(daemon := enabled.daemon_pid(), signal.SIGSTOP)
    assert pi.say("Go on").model_saw("Go on")
    os.kill(daemon, signal.SIGCONT)


def test_copilot_runs_its_tools_once_keepd_is_uninstalled(enabled):
    copilot = Copilot(enabled)
    copy = share_claudes_hooks(enabled)
    for path in (
        copy,
        *(enabled.home / ".copilot" / name for name in ("hooks/keepd.json", "mcp-config.json")),
    ):
        path.write_text(path.read_text().replace(stable_python(), "/gone/python"))
    run = copilot.say("Work", copilot.write(str(enabled.project / "one")), copilot.shell("touch two"))
    assert not run.model_saw("<keepd-briefing")
    assert (enabled.project / "one").exists() and (enabled.project / "two").exists(), run.output
