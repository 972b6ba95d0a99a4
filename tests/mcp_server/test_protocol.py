"""The protocol itself: each version through the official SDK, and lines that no SDK would write."""

import asyncio
import contextlib
import json
import os
import re
import signal
import sys
from pathlib import Path

import mcp.client.session
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, KNOWN_PROTOCOL_VERSIONS

from keepd.mcp.server import MAX_CALLS_AT_ONCE
from tests.support.mcp_client import connected, mcp_lines, mcp_session

RELEASED_TOOLS = json.loads(Path(__file__).with_name("tools-0.2.0.json").read_text())


def fact(title):
    return {"kind": "fact", "title": title, "body": f"About {title}."}


@contextlib.contextmanager
def frozen(sandbox):
    pid = sandbox.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
def test_the_sdk_accepts_every_reply_in_each_version(enabled, monkeypatch, version):
    async def talk():
        async with connected(enabled) as session:
            if version in HANDSHAKE_PROTOCOL_VERSIONS:
                monkeypatch.setattr(mcp.client.session, "LATEST_HANDSHAKE_VERSION", version)
                await session.initialize()
                await session.send_ping()
            else:
                await session.discover()
            assert (session.protocol_version, session.server_info.name) == (version, "keepd")
            assert "sync" in [tool.name for tool in (await session.list_tools()).tools]
            added = await asyncio.gather(*(session.call_tool("add", fact(f"pier {n}")) for n in range(40)))
            with pytest.raises(mcp.MCPError, match="Unknown tool: approve") as unknown_tool:
                await session.call_tool("approve", {})
            assert unknown_tool.value.code == -32602
            with pytest.raises(mcp.MCPError, match="Method not found"):
                await session.list_resources()
            return [result.content[0].text for result in added]

    replies = asyncio.run(talk())
    ids = {entry["title"]: entry["id"] for entry in enabled.json("list", "facts")}
    assert [reply.split(".")[0] for reply in replies] == [f"Added fact {ids[f'pier {n}']}" for n in range(40)]


def test_every_released_tool_and_argument_is_still_offered(enabled):
    offered = {tool["name"]: tool for tool in mcp_session(enabled)[0]}
    for released in RELEASED_TOOLS:
        tool = offered[released["name"]]
        assert tool["annotations"].items() >= released.get("annotations", {}).items()
        assert tool["inputSchema"].get("required") == released["inputSchema"].get("required")
        for name, schema in released["inputSchema"]["properties"].items():
            assert tool["inputSchema"]["properties"][name] == schema


def test_the_server_does_without_the_sdk(sandbox):
    code = "import sys, keepd.mcp.server; print({'mcp', 'pydantic', 'asyncio'} & set(sys.modules))"
    assert sandbox.run(sys.executable, "-c", code).stdout == "set()\n"


def test_a_host_with_an_unknown_version_is_offered_a_known_one(sandbox):
    with mcp_lines(sandbox) as server:
        server.send("initialize", {"protocolVersion": "2099-01-01"}, id=1)
        assert server.read()["result"]["protocolVersion"] == HANDSHAKE_PROTOCOL_VERSIONS[-1]
        server.send("tools/list", {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}, id=2)
        assert server.read()["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2099-01-01"}


def test_calls_that_wait_hold_up_no_ping_and_can_be_cancelled(enabled):
    queued = MAX_CALLS_AT_ONCE
    with mcp_lines(enabled) as server:
        with frozen(enabled):
            for number in range(queued + 1):
                server.send("tools/call", {"name": "add", "arguments": fact(f"pier {number}")}, id=number)
            server.send("ping", id="ping")
            assert server.read() == {"jsonrpc": "2.0", "id": "ping", "result": {}}
            for number in (queued, 0, 99, ["odd"]):
                server.send("notifications/cancelled", {"requestId": number})
            server.send("ping", id="ping")
            assert server.read()["id"] == "ping"
        server.process.stdin.close()
        assert sorted(json.loads(line)["id"] for line in server.process.stdout) == [*range(1, queued)]
    assert f"pier {queued}" not in [entry["title"] for entry in enabled.json("list", "facts")]


def test_a_line_that_is_no_request_is_refused_and_the_server_goes_on(sandbox):
    deep = b'{"id":7,"method":"tools/call","params":{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}}"
    with mcp_lines(sandbox) as server:
        for line, request_id, code in [
            (b"{broken \xff", None, -32700),
            (deep, 7, -32700),
            (b"42", None, -32600),
            (b"[]", None, -32600),
            (b'{"id":3,"method":"ping"}', 3, -32600),
            (b'{"jsonrpc":"1.0","id":4,"method":"ping"}', 4, -32600),
            (b'{"jsonrpc":"2.0","id":5}', 5, -32600),
            (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', None, -32600),
            (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":3}', "a", -32600),
            (b'{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":[]}}', 8, -32602),
            (b'{"jsonrpc":"2.0","id":9,"method":"tools/call"}', 9, -32602),
        ]:
            server.write(line + b"\n")
            reply = server.read()
            assert (reply["id"], reply["error"]["code"]) == (request_id, code)
        server.write(
            b'\r\n{"jsonrpc":"2.0","id":1,"result":{}}\n{"jsonrpc":"2.0","method":"notifications/new"}\n'
        )
        server.write(b'{"jsonrpc":"2.0","id":2,"method":"ping"}\r\n')
        assert server.read() == {"jsonrpc": "2.0", "id": 2, "result": {}}


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (b'{"jsonrpc": "2.0", "id": 5, "method": "tools/call", "params": {"id": 1, "text": "', b'"}}'),
        (b'{"method":"tools/call","params":{"id":1,"text":"', b'","id":2},"jsonrpc":"2.0","id":5}'),
    ],
)
def test_a_huge_line_is_refused_by_its_id_without_being_held(sandbox, start, end):
    with mcp_lines(sandbox) as server:
        for part in [start, *[b"x" * 1_000_000] * 900, end + b"\n"]:
            server.write(part)
        reply = server.read()
        assert reply["id"] == 5 and "over 16,777,216 bytes" in reply["error"]["message"]
        server.send("ping", id=6)
        assert server.read()["id"] == 6
        if sys.platform == "linux":
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) < 100_000


@pytest.mark.parametrize("by", ["cwd", "CURSOR_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"])
@pytest.mark.parametrize("flags", [("--project", "${workspaceFolder}"), ()])
def test_an_unexpanded_workspace_folder_falls_back(enabled, by, flags):
    env = {"CLAUDE_PROJECT_DIR": "${workspaceFolder}", "KON_DATA_DIR": "${workspaceFolder}/runs"}
    folders = {
        "CURSOR_PROJECT_DIR": f"{enabled.project}",
        "WORKSPACE_FOLDER_PATHS": f"{enabled.project},/tmp",
    }
    env |= {by: folders[by]} if by in folders else {}
    cwd = enabled.project if by == "cwd" else enabled.home
    calls = ("add", fact("pier")), ("session", {"args": ["paths", "sessions"]})
    _, (_, paths) = mcp_session(enabled, *calls, flags=flags, env=env, cwd=cwd)
    assert "About pier." in (enabled.memory / "project/facts.md").read_text()
    assert paths.content[0].text.startswith(f"{enabled.project}/runs/")


def test_cursors_variables_do_not_move_a_host_that_runs_in_its_terminal(enabled):
    mcp_session(
        enabled, ("add", fact("pier")), env={"WORKSPACE_FOLDER_PATHS": str(enabled.repository("other"))}
    )
    assert "About pier." in (enabled.memory / "project/facts.md").read_text()
