"""The registered hook against a bare interpreter start, and the idle daemon."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

from bench.harness import Result, medians, ratio, resident_megabytes, shell
from keepd.hook import hook_command
from tests.support.chat import Chat, usage_row
from tests.support.sandbox import Sandbox

BARE_START = f"{shlex.quote(sys.executable)} -IS -c pass"
IDLE_SECONDS = 20


def event_action(chat, event, **fields):
    """Each event finds a new reply in the transcript, as it does in a real conversation."""
    command, payload = hook_command("claude"), chat.payload(event, **fields)

    def action():
        chat.use(50_000)
        shell(chat.sandbox, command, payload)

    return action


def measure():
    with Sandbox() as sandbox:
        sandbox.keepd("init")
        small, large = Chat(sandbox), Chat(sandbox)
        megabyte = (json.dumps(usage_row(50_000, text="x" * 10_000)) + "\n") * 100
        large.append(*[megabyte] * 200)
        actions = {"bare": lambda: shell(sandbox, BARE_START)}
        for size, chat in (("small", small), ("200 MB", large)):
            chat.start()
            actions[f"prompt hook, {size} transcript"] = event_action(
                chat, "UserPromptSubmit", prompt="Carry on"
            )
            actions[f"tool hook, {size} transcript"] = event_action(
                chat, "PostToolUse", tool_name="Bash", tool_input={"command": "pytest -q"}
            )
        times = medians(actions, rounds=200)
        assert large.context()["used"] == 50_000
        for name in list(actions)[1:]:
            yield ratio(
                f"{name} / bare start", times[name], times["bare"], at_most=1.25 if "tool" in name else 1.4
            )
        for chat in (small, large):
            chat.send("Stop")
        sandbox.keepd("history")  # returns once both are archived, which is work and not idling
        yield from idle(sandbox.daemon_pid())


def idle(pid):
    yield Result("idle daemon, resident", resident_megabytes(pid), "MB", at_most=60)
    if sys.platform == "linux":
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        yield Result(
            "idle daemon, share of a core", 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS, "%", at_most=0.5
        )


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
