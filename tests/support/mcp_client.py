"""Talking to `keepd mcp` as a host would."""

import asyncio
import contextlib
import json
import subprocess

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.sandbox import BIN


@contextlib.asynccontextmanager
async def connected(sandbox, *flags, env=None, cwd=None):
    """The SDK's client, before any handshake."""
    server = StdioServerParameters(
        command=str(BIN / "keepd"),
        args=["mcp", *flags],
        env=sandbox.env | (env or {}),
        cwd=cwd or sandbox.project,
    )
    with (sandbox.root / "mcp.log").open("a") as errors:
        async with stdio_client(server, errors) as streams, ClientSession(*streams) as session:
            yield session


def mcp_session(sandbox, *calls, flags=(), **options):
    """The tool list, and the result of each call: (tool, arguments) or (tool, arguments, meta)."""

    async def talk():
        async with connected(sandbox, *flags, **options) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            results = [
                await session.call_tool(name, given, meta=(meta or [None])[0]) for name, given, *meta in calls
            ]
        return [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools], results

    return asyncio.run(talk())


class Lines:
    """A server that is written to directly, for what the SDK would not send."""

    def __init__(self, process):
        self.process = process

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, params=None, **id):
        self.write(json.dumps({"jsonrpc": "2.0", **id, "method": method, "params": params}).encode() + b"\n")

    def read(self):
        return json.loads(self.process.stdout.readline())

    def call(self, tool, arguments):
        """The result's text, and whether it is an error."""
        self.send("tools/call", {"name": tool, "arguments": arguments}, id="call")
        result = self.read()["result"]
        return result["content"][0]["text"], result["isError"]


@contextlib.contextmanager
def mcp_lines(sandbox):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([BIN / "keepd", "mcp"], env=sandbox.env, cwd=sandbox.project, **pipes) as process:
        yield Lines(process)
    assert process.returncode == 0
