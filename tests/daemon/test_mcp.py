"""The MCP server, through the SDK's own client."""

import json
import os
import signal
import subprocess

import pytest

from keepd.mcp import relay
from tests.support.chat import Chat
from tests.support.mcp_client import mcp_lines, mcp_session
from tests.support.sandbox import BIN, wait_for


def test_the_tool_list_is_small_and_has_no_approve(enabled):
    tools, _ = mcp_session(enabled)
    assert {"sync", "add", "reflect"} <= {tool["name"] for tool in tools}
    assert not any("approve" in tool["name"] for tool in tools)
    assert len(json.dumps(tools, separators=(",", ":"))) < 8000


def test_add_and_its_refusals(enabled):
    _, (added, secret, unknown) = mcp_session(
        enabled,
        ("add", {"kind": "gotcha", "title": "Clock skew", "body": "The kiosk drifts."}),
        ("add", {"kind": "fact", "title": "Key", "body": "DB_PASSWORD=q7Lw9xT2vB4nK8sZ"}),
        ("sync", {"story": "lost otherwise"}),
    )
    assert enabled.json("list", "gotchas")[0]["id"] in added.content[0].text
    assert secret.is_error and "credential" in secret.content[0].text
    assert unknown.is_error and "story" in unknown.content[0].text


def test_sync_finds_its_conversation_by_name_or_by_tool_call_and_not_by_a_stale_variable(enabled):
    named, by_call, stale = (Chat(enabled).fill(96) for _ in range(3))
    by_call.send("PreToolUse", tool_name="mcp__keepd__sync", tool_use_id="toolu_9", tool_input={})
    assert named.prompt().blocked and stale.prompt().blocked
    mcp_session(
        enabled,
        ("sync", {"conversation": named.id, "summary": "One"}),
        ("sync", {"summary": "Two"}, {"claudecode/toolUseId": "toolu_9"}),
        env={"CLAUDE_CODE_SESSION_ID": stale.id},
    )
    assert [chat.prompt().blocked for chat in (named, by_call, stale)] == [False, False, True]


def test_relayed_events_are_taken_only_from_hooks_and_only_for_tools(chat, enabled):
    event = json.loads(chat.fill(96).payload("PostToolUse", tool_name="Bash", tool_input='{"command": "ls"}'))
    with mcp_lines(enabled) as server:
        meta = {"claudecode/toolUseId": "toolu_1"}
        server.send("tools/call", {"name": relay.TOOL_NAME, "arguments": event, "_meta": meta}, id=1)
        assert server.read()["error"]["code"] == -32602
    tools, (prompt, by_hook) = mcp_session(
        enabled,
        (relay.TOOL_NAME, event | {"hook_event_name": "UserPromptSubmit"}),
        (relay.TOOL_NAME, event),
    )
    assert relay.TOOL_NAME not in {tool["name"] for tool in tools}
    assert prompt.content[0].text == ""
    assert "keepd-sync-request" in by_hook.content[0].text and enabled.json("reflect")["observations"] == 1


class Host:
    """Writes the lines itself, to choose when each one is sent."""

    def __init__(self, process, chat):
        self.process, self.chat = process, chat

    def send(self, *commands, **fields):
        for command in commands:
            tool_input = json.dumps({"command": command})
            event = json.loads(self.chat.payload("PostToolUse", tool_name="Bash", tool_input=tool_input))
            call = {"name": relay.TOOL_NAME, "arguments": event | fields}
            line = json.dumps({"jsonrpc": "2.0", "id": command, "method": "tools/call", "params": call})
            print(line, file=self.process.stdin, flush=True)
        replies = [json.loads(self.process.stdout.readline()) for _ in commands]
        assert [reply["id"] for reply in replies] == list(commands)
        return [reply["result"]["content"][0]["text"] for reply in replies]


@pytest.fixture
def host(chat, enabled):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / "keepd", "mcp"], env=enabled.env, cwd=enabled.project, **pipes) as process:
        yield Host(process, chat)
    assert process.returncode == 0


@pytest.mark.parametrize("crash", [False, True])
def test_the_relay_loses_no_event_to_a_daemon_that_has_ended(host, enabled, crash):
    host.send("first")
    assert enabled.json("reflect")["observations"] == 1
    enabled.kill_daemon() if crash else enabled.keepd("daemon", "stop")
    enabled.keepd("daemon", "start")
    host.send("second", "third")
    assert enabled.json("reflect")["observations"] == 3


def test_the_relay_lets_events_through_a_frozen_daemon_and_never_mixes_up_replies(host, enabled):
    host.send("first")
    pid = enabled.daemon_pid()
    host.chat.fill(86)
    os.kill(pid, signal.SIGSTOP)
    try:
        assert host.send("a", "b", "c") == ["", "", ""]
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: "keepd-sync-request" in host.send("later")[0])
    assert host.send("last") == [""]


def read(host, name):
    return host.send(name, tool_name="Read", tool_input=json.dumps({"file_path": name}))[0]


def test_far_from_a_threshold_an_event_does_not_wait_for_the_daemon(host, enabled):
    host.chat.fill(20)
    read(host, "first")
    pid = enabled.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        host.chat.fill(30)
        assert read(host, "while stopped") == ""
        # A relay that had waited in vain would have closed its connection, and would now be resting.
        host.chat.fill(86)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "keepd-sync-request" in read(host, "near")
    assert enabled.json("reflect")["observations"] == 3


@pytest.mark.parametrize("steps", [(20, 21, 22, 86), (20, 70, 76, 84, 85), (80, 81, 96)])
def test_the_request_to_sync_comes_with_the_call_that_crossed_the_threshold(host, steps):
    asked = ["keepd-sync-request" in read(host, host.chat.fill(step) and f"f{step}") for step in steps]
    assert asked == [step >= 85 for step in steps]


@pytest.mark.parametrize("crash", [False, True])
def test_events_that_do_not_wait_go_on_to_the_next_daemon(host, enabled, crash):
    host.chat.fill(20)
    read(host, "first"), read(host, "second")
    wait_for(lambda: enabled.json("reflect")["observations"] == 2)
    enabled.kill_daemon() if crash else enabled.keepd("daemon", "stop")
    enabled.keepd("daemon", "start")
    read(host, "third"), read(host, "fourth")
    wait_for(lambda: enabled.json("reflect")["observations"] == 4)


@pytest.mark.parametrize("field", ["tool_input", "error"])
def test_the_relay_takes_text_that_the_host_cut_in_the_middle_of_a_character(host, enabled, field):
    cut = "echo \ud83d"
    host.send("make", **{field: json.dumps({"command": cut}) if field == "tool_input" else cut})
    assert enabled.json("reflect")["observations"] == 1
