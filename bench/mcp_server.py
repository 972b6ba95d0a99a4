"""What `keepd mcp` costs each conversation: the time until it has listed its tools, and its memory in use."""

import statistics
import subprocess
import sys
import time

from bench.harness import Result, ratio, resident_megabytes
from tests.support.mcp_client import mcp_lines
from tests.support.sandbox import Sandbox

ROUNDS = 30
CALLS = {
    "sync": {"summary": "Tarred the pier", "next_steps": "Paint it"},
    "add": {"kind": "fact", "title": "Pier", "body": "It is oak."},
    "search": {"query": "pier"},
    "reflect": {},
    "session": {"args": ["list"]},
}


def start_time(sandbox):
    started = time.perf_counter()
    with mcp_lines(sandbox) as server:
        server.send("initialize", {"protocolVersion": "2025-11-25"}, id=1)
        server.send("tools/list", id=2)
        assert "tools" in [server.read(), server.read()][1]["result"]
        return time.perf_counter() - started


def import_time(sandbox):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import zmq, msgspec"], env=sandbox.env, check=True)
    return time.perf_counter() - started


def measure():
    with Sandbox() as sandbox:
        sandbox.keepd("init")
        starts, imports = zip(
            *((start_time(sandbox), import_time(sandbox)) for _ in range(ROUNDS)), strict=True
        )
        times = statistics.median(starts), statistics.median(imports)
        yield ratio("start and list the tools / import zmq, msgspec", *times, at_most=2)
        with mcp_lines(sandbox) as server:
            for tool, arguments in [*CALLS.items()] * 20:
                text, failed = server.call(tool, arguments)
                assert not failed, text
            yield Result("memory after 100 calls", resident_megabytes(server.process.pid), "MB", at_most=32)
