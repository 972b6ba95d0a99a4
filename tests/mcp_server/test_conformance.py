"""Rules of the MCP specification: annotations, request metadata, cursors, batches and subscriptions."""

import asyncio
import json

import pytest
from mcp.client.subscriptions import listen

from tests.support.mcp_client import connected, mcp_lines, mcp_session

VERSION = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
CAPABILITIES = {"io.modelcontextprotocol/clientCapabilities": {}}
META = VERSION | CAPABILITIES


def build_request(method, **fields):
    return {"jsonrpc": "2.0", "method": method, **fields}


def send_json(server, message):
    server.write(json.dumps(message).encode() + b"\n")
    return server.read()


def get_outcome(reply):
    return reply["id"], reply["error"]["code"] if "error" in reply else "ok"


def test_only_the_tool_that_deletes_is_destructive(sandbox):
    annotations = {tool["name"]: tool["annotations"] for tool in mcp_session(sandbox)[0]}
    non_destructive = {"destructiveHint": False, "openWorldHint": False}
    assert annotations == {
        **dict.fromkeys(["sync", "add", "correct", "reflect", "propose"], non_destructive),
        **{name: {"readOnlyHint": True} for name in ("search", "read")},
        "session": {"destructiveHint": True, "openWorldHint": False},
    }


def test_stateless_requests_are_validated(sandbox):
    with mcp_lines(sandbox) as server:
        for method, params, expected in [
            ("tools/list", {"_meta": META}, "ok"),
            ("tools/list", {"_meta": VERSION}, -32602),
            ("tools/list", {"_meta": CAPABILITIES}, -32602),
            ("tools/list", {"_meta": VERSION | dict.fromkeys(CAPABILITIES, "all")}, -32602),
            ("tools/list", {"_meta": CAPABILITIES | dict.fromkeys(VERSION, 2026)}, -32602),
            ("tools/list", {"_meta": META, "cursor": "page-2"}, -32602),
            ("tools/list", {"_meta": META, "cursor": ""}, -32602),
            ("tools/list", {"_meta": META, "cursor": 2}, -32602),
            ("tools/call", {"_meta": VERSION, "name": "search", "arguments": {"query": "pier"}}, -32602),
            ("server/discover", {}, -32602),
            ("subscriptions/listen", {"_meta": META}, -32602),
            ("ping", {"_meta": META}, -32601),
        ]:
            reply = send_json(server, build_request(method, id=1, params=params))
            assert get_outcome(reply) == (1, expected), (method, params)


def test_a_handshake_client_needs_no_request_metadata(sandbox):
    with mcp_lines(sandbox) as server:
        for method, params, expected in [
            ("initialize", {"protocolVersion": "2025-11-25", "_meta": VERSION}, "ok"),
            ("tools/list", {"cursor": None}, "ok"),
            ("tools/list", {"cursor": ""}, "ok"),
            ("tools/list", {"_meta": CAPABILITIES}, "ok"),
            ("tools/list", {"cursor": "page-2"}, -32602),
        ]:
            reply = send_json(server, build_request(method, id=1, params=params))
            assert get_outcome(reply) == (1, expected), (method, params)


@pytest.mark.parametrize(("version", "expected"), [("2025-03-26", "ok"), ("2025-06-18", -32600)])
def test_each_batch_item_gets_its_own_reply(sandbox, version, expected):
    batch = [
        build_request("ping", id=1),
        42,
        build_request("ping", id=2, params=3),
        build_request("notifications/initialized"),
        build_request("initialize", id=3),
        build_request("tools/list", id=4, params={"_meta": META}),
    ]
    with mcp_lines(sandbox) as server:
        send_json(server, build_request("initialize", id=0, params={"protocolVersion": version}))
        outcomes = [get_outcome(reply) for reply in send_json(server, batch)]
    assert outcomes == [(1, expected), (None, -32600), (2, -32600), (3, -32600), (4, -32600)]


def test_a_subscription_is_acknowledged_with_an_empty_filter(sandbox):
    async def subscribe():
        async with connected(sandbox) as session:
            await session.discover()
            async with listen(session, tools_list_changed=True) as subscription:
                assert subscription.honored.model_dump(exclude_none=True) == {}
                assert (await session.list_tools()).tools

    asyncio.run(subscribe())
