"""What a daemon costs once it has met 200 projects, and nothing more happens."""

import sys
import time

import keepd
from bench.harness import Result, resident_megabytes
from bench.hook import cpu_seconds
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox

PROJECTS = 200
SETTLING_SECONDS = 15  # history's last look at a turn comes after ten
IDLE_SECONDS = 60  # every timer has its turn


def meet(sandbox, number):
    """A project with an entry, and a conversation that is left open."""
    project = sandbox.repository(f"project-{number}")
    with keepd.Client(project) as client:
        client.add("fact", f"Berth {number}", "The tide turns at noon, so the ferry waits.")
    chat = Chat(sandbox, project)
    chat.start()
    chat.use(50_000).prompt("When does the ferry leave the berth?")
    chat.tool(command="pytest -q")
    chat.stop()


def measure():
    if sys.platform != "linux":
        return
    with Sandbox() as sandbox, sandbox.entered():
        for number in range(PROJECTS):
            meet(sandbox, number)
        pid = sandbox.daemon_pid()
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        share = 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS
        yield Result(f"idle after {PROJECTS} projects, share of a core", share, "%", at_most=0.2)
        yield Result(f"idle after {PROJECTS} projects, resident", resident_megabytes(pid), "MB", at_most=60)
