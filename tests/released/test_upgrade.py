"""Today's code takes the place of a release's own, under its running daemon and a live conversation."""

import json

import pytest

from keepd_protocol.version import VERSION
from tests.released.code import COMMITS, install, is_in_clone
from tests.support.chat import Chat, HookReply
from tests.support.history import live_turn
from tests.support.mcp_client import mcp_lines
from tests.support.sandbox import wait_for

HOSTS = ("claude", "codex", "gemini", "cursor")
OWN_SETTINGS = {
    ".claude/settings.json": '{\n    "permissions": {"allow": ["Bash(make *)"]},\n    "model": "opus"\n}\n',
    ".codex/config.toml": '# mine\nmodel = "gpt-5"\n',
    ".gemini/settings.json": '{\r\n  // mine\r\n  "theme": "dark"\r\n}\r\n',
}


class RegisteredChat(Chat):
    """Runs the command that was in the settings when it began, as a host does."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        hooks = json.loads((sandbox.home / ".claude/settings.json").read_text())["hooks"]
        self.command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]

    def send(self, event, **fields):
        done = self.sandbox.run("sh", "-c", self.command, stdin=self.payload(event, **fields))
        assert (done.returncode, done.stderr) == (0, "")
        return HookReply(done.stdout)


@pytest.fixture(params=COMMITS)
def release(request, sandbox):
    """Installed, running and connected to every host that it knew."""
    if not is_in_clone(COMMITS[request.param]):
        pytest.skip("this clone lacks the release's commit")
    sandbox.env["PYTHONPATH"] = install(sandbox.root / "site", COMMITS[request.param])
    for name, text in OWN_SETTINGS.items():
        sandbox.write(name, text)
    sandbox.keepd("setup", *HOSTS)
    sandbox.keepd("init")
    assert sandbox.json("daemon", "status")["version"] == request.param
    return request.param


def hosts_files(sandbox):
    hidden = (".claude", ".codex", ".gemini", ".cursor", ".agents")
    names = {str(path.relative_to(sandbox.home)): data for path, data in sandbox.files().items()}
    return {name: data for name, data in names.items() if name.startswith(hidden)}


def fixable(sandbox):
    return {found["check"] for found in sandbox.json("doctor", status=None)["findings"] if found["fixable"]}


def in_any_order(files):
    """An entry that is added later stands later."""

    def unordered(value):
        if isinstance(value, dict):
            return sorted((key, unordered(item)) for key, item in value.items())
        return sorted(map(unordered, value), key=repr) if isinstance(value, list) else value

    return {
        name: unordered(json.loads(data.replace(b"// mine", b""))) if name.endswith(".json") else data
        for name, data in files.items()
    }


def test_a_blocked_conversation_and_its_mcp_server_go_on(sandbox, release):
    chat = RegisteredChat(sandbox)
    chat.start()
    chat.fill(50).prompt("Chart the harbour, and leave the lighthouse alone")
    with mcp_lines(sandbox) as server:
        host = {"name": "host", "version": "1"}
        server.send(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": host}, id=0
        )
        server.read()
        server.send("notifications/initialized", {})
        assert not server.call("add", {"kind": "fact", "title": "Berth depth", "body": "Four metres."})[1]
        assert chat.fill(96).prompt("And the buoys").blocked
        old_daemon = sandbox.daemon_pid()

        install(sandbox.root / "site")
        assert chat.prompt("And the buoys").blocked
        wait_for(lambda: sandbox.daemon_pid() not in (None, old_daemon))
        assert sandbox.json("daemon", "status")["version"] == VERSION
        assert chat.prompt("And the buoys").blocked

        assert "Four metres." in server.call("search", {"query": "berth"})[0]
        assert not server.call("sync", {"conversation": chat.id, "summary": "Half is charted"})[1]
    assert not chat.prompt("And the buoys").blocked
    live_turn(chat, "Paint the quokka buoy")
    wait_for(lambda: sandbox.json("history", "search", "quokka"))
    briefing = chat.compact().context
    assert all(text in briefing for text in ("Berth depth", "leave the lighthouse alone", "quokka"))


def test_setup_renews_what_the_release_registered_and_can_still_remove_it(sandbox, release):
    install(sandbox.root / "site")
    # No release registered the merge driver. The hosts' registrations last changed in 0.3.0.
    assert fixable(sandbox) == {"project", *(HOSTS if release in ("0.1.0", "0.2.0") else ())}

    sandbox.keepd("setup", *HOSTS)
    renewed = hosts_files(sandbox)
    assert fixable(sandbox) == {"project"}
    sandbox.keepd("setup", "--remove")
    assert hosts_files(sandbox) == {name: text.encode() for name, text in OWN_SETTINGS.items()}
    sandbox.keepd("setup", *HOSTS)
    assert in_any_order(renewed) == in_any_order(hosts_files(sandbox))


def test_the_releases_client_works_with_todays_daemon(sandbox, release):
    sandbox.json("daemon", "start", env={"PYTHONPATH": ""})
    added = sandbox.json("add", "fact", "Berth depth", "Four metres.")
    sandbox.keepd("sync", "--summary", "Sounded", "--next", "Chart it")
    sandbox.keepd("todo", "add", "--text", "Buy rope")
    assert [hit["id"] for hit in sandbox.json("search", "berth")] == [added["id"]]
    assert "Chart it" in sandbox.keepd("brief").stdout
    for command in (["show", added["id"]], ["grep", "metres"], ["export"]):
        assert "Four metres." in sandbox.keepd(*command).stdout
    for command in (
        ["list", "fact"],
        ["review"],
        ["config"],
        ["paths"],
        ["session", "list"],
        ["forget", added["id"]],
    ):
        sandbox.keepd(*command)
    assert sandbox.json("status")["daemon"]["version"] == VERSION
