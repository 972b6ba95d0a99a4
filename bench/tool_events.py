"""What keepd adds to each of 200 tool calls in the real Claude Code: by a command, and through MCP.

A call's time runs from the model's reply to its next request. Runs of the host differ by more than is
measured here, so each conversation mixes all the ways: a hook's `if` picks one by the name of the file.
"""

import itertools
import json
import random
import statistics
import sys
import time

from bench import idle_mcp_server
from bench.harness import interleaved, ratio, shell
from bench.hook import BARE_START
from keepd.hook import hook_command
from keepd.mcp import relay
from tests.support.hosts import Claude, Step
from tests.support.sandbox import Sandbox

CONVERSATIONS, CALLS_IN_EACH = 8, 25
RELAYED = {"type": "mcp_tool", "server": "keepd", "tool": relay.TOOL_NAME, "input": relay.handler_input()}
HANDLERS = {
    "command": {"type": "command", "command": hook_command("claude")},
    "idle": RELAYED | {"server": "idle"},
    "mcp": RELAYED,
}
WAYS = ["none", *HANDLERS]


def register(sandbox):
    def change(name, key, member, value):
        settings = json.loads((sandbox.home / name).read_text())
        settings[key][member] = value
        sandbox.write(name, json.dumps(settings))

    handlers = [handler | {"if": f"Read(*.{way})"} for way, handler in HANDLERS.items()]
    change(".claude/settings.json", "hooks", "PostToolUse", [{"hooks": handlers}])
    server = {"type": "stdio", "command": sys.executable, "args": [idle_mcp_server.__file__]}
    change(".claude.json", "mcpServers", "idle", server)


def call_times(claude, ways):
    moments, answer = [], claude.model.answer

    def timed(body):
        moments.append(time.perf_counter())
        claude.model.requests.clear()
        return answer(body)

    claude.model.answer = timed
    files = [claude.sandbox.write(f"project/f{number}.{way}", "text") for number, way in enumerate(ways)]
    claude.say(
        "Read them", *(Step(tool="Read", arguments={"file_path": str(file)}) for file in files), new=True
    )
    del claude.model.answer
    return [later - earlier for earlier, later in itertools.pairwise(moments)]


def measure():
    shuffler = random.Random(0)
    times = {way: [] for way in [*WAYS, "bare"]}
    with Sandbox() as sandbox:
        sandbox.keepd("init")
        claude = Claude(sandbox)
        register(sandbox)
        for _ in range(CONVERSATIONS):
            ways = [way for _ in range(CALLS_IN_EACH) for way in shuffler.sample(WAYS, len(WAYS))]
            for way, seconds in zip(ways, call_times(claude, ways), strict=True):
                times[way].append(seconds)
            times["bare"] += interleaved({"": lambda: shell(sandbox, BARE_START)}, CALLS_IN_EACH)[""]
        assert sandbox.json("reflect")["observations"] == 2 * CONVERSATIONS * CALLS_IN_EACH
    for way, name, target in (
        ("command", "a command", {}),
        ("mcp", "MCP", {"at_most": 0.25}),
        ("idle", "an MCP server that does nothing", {}),
    ):
        # Later calls are slower as the conversation grows, so each is compared with its neighbour.
        added = [with_it - without for with_it, without in zip(times[way], times["none"], strict=True)]
        bare = statistics.median(times["bare"])
        yield ratio(f"added to a tool call by {name} / bare start", statistics.median(added), bare, **target)
