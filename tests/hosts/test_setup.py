"""`keepd setup` on settings as people keep them."""

import json
import shutil
import tomllib

import pytest

from keepd.hook import hook_command
from keepd.mcp.tools import all_tools
from keepd.setup.jsonc import load
from tests.support.chat import Chat

ALL = ("claude", "codex", "gemini", "cursor", "pi", "opencode", "copilot")
THEIR_HOOK = '{"hooks": [{"type": "command", "command": "notify-send \\"// done\\""}]}'
THEIRS = {
    ".claude/settings.json": f'{{\n\t"model": "opus", // für mich\n\t"hooks": {{"Stop": [{THEIR_HOOK}]}},\n'
    '\t"permissions": {\n\t\t"allow": [],\n\t\t"ask": [\n\t\t\t"Bash(rm:*)" /* always */\n\t\t]\n\t}\n}\n',
    ".claude.json": '{"numStartups":3,"mcpServers":{"other":{"command":"x"}}}',
    ".codex/config.toml": '# mine\nmodel = "gpt-5.5"\nnote = """\n[mcp_servers.keepd]\n"""\n\n'
    '[mcp_servers.other]\ncommand = "x" # this one\n',
    ".gemini/settings.json": '{\n  // the theme\n  "ui": {"theme": "dark"},\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./mine.sh"}]}}',
    ".pi/agent/mcp.json": '{\n    "mcpServers": {}\n}',
    ".config/opencode/plugins/mine.js": "export default {};\n",
    ".copilot/mcp-config.json": '{\n  // mine\n  "mcpServers": {"other": {"command": "x"}}\n}\n',
}


def settings(sandbox, name=".claude/settings.json"):
    return load((sandbox.home / name).read_text())


def dotfiles(sandbox):
    paths = (path for path in sandbox.home.rglob("*") if not {".local", "project"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_claude_code_gets_hooks_tools_and_skills(sandbox):
    assert "~/.claude/settings.json" in sandbox.keepd("setup", "claude").stdout
    written = settings(sandbox)
    assert len(written["hooks"]) == 10
    assert written["hooks"].pop("PostToolUse")[0]["hooks"][0]["type"] == "mcp_tool"
    before_commands = written["hooks"]["PreToolUse"].pop()
    assert (before_commands["matcher"], before_commands["hooks"][0]["type"]) == ("^Bash$", "mcp_tool")
    assert {group["hooks"][0]["command"] for (group,) in written["hooks"].values()} == {
        hook_command("claude")
    }
    assert set(written["permissions"]["allow"]) == {f"mcp__keepd__{name}" for name in all_tools()}
    assert "statusLine" not in written
    assert settings(sandbox, ".claude.json")["mcpServers"]["keepd"]["args"][-1] == "mcp"
    assert "${CLAUDE_SESSION_ID}" in (sandbox.home / ".claude/skills/memory-sync/SKILL.md").read_text()


def test_other_hosts_get_no_placeholder_of_claude_codes(client, sandbox):
    client.setup("codex", "gemini", "cursor")
    assert not [
        path for path, data in sandbox.files().items() if b"$ARGUMENTS" in data or b"${CLAUDE" in data
    ]
    assert "trusted_hash" not in (sandbox.home / ".codex/config.toml").read_text()


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), (None, None)]
)
def test_it_can_be_repeated_and_removal_restores_every_byte(client, sandbox, newline, encoding):
    for name, text in THEIRS.items() if encoding else ():
        sandbox.write(name, text.replace("\n", newline).encode(encoding))
    before = dotfiles(sandbox)
    planned = client.setup(*ALL, dry_run=True)
    assert dotfiles(sandbox) == before and not sandbox.state.exists()

    assert client.setup(*ALL) == planned
    assert all(host.changes and not host.errors for host in planned)
    assert not any(host.changes for host in client.setup(*ALL))
    if encoding:
        text = (sandbox.home / ".claude/settings.json").read_bytes().decode(encoding)
        assert "// für mich" in text and text.count("\n") == text.count(newline)
        assert load(text)["hooks"]["Stop"][0] == json.loads(THEIR_HOOK)

    client.setup(remove=True)
    assert dotfiles(sandbox) == before


def test_the_users_own_rules_about_keepd_stay(client, sandbox):
    theirs = {"allow": ["mcp__keepd__*"], "ask": ["Bash(*keepd remote push*)"]}
    sandbox.write(".claude/settings.json", json.dumps({"permissions": theirs}))
    client.setup("claude")
    assert {kind: rules[:1] for kind, rules in settings(sandbox)["permissions"].items()} == theirs
    client.setup("claude", remove=True)
    assert settings(sandbox) == {"permissions": theirs}


def test_it_connects_only_the_hosts_that_are_installed(client, sandbox):
    assert client.setup() == []
    (sandbox.home / ".gemini").mkdir()
    assert [host.host for host in client.setup()] == ["gemini"]


def test_a_symlinked_file_stays_a_link_with_its_permissions(client, sandbox):
    real = sandbox.write("dotfiles/claude.json", "{}\n")
    real.chmod(0o640)
    link = sandbox.home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    client.setup("claude")
    assert link.is_symlink() and "keepd_hook" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    client.setup("claude", remove=True)
    assert link.is_symlink() and real.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude", ".claude/settings.json", '{\n"model": opus}', "line 2"),
        ("claude", ".claude/settings.json", "[]", "JSON object"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "beep"}}', "hooks.Stop is not a list"),
        ("claude", ".claude/settings.json", "[" * 100_000, "nested too deeply"),
        ("gemini", ".gemini/settings.json", b'{"name": "Jos\xe9"}', "not UTF-8"),
        ("codex", ".codex/config.toml", "model = \n", "line 1"),
        ("codex", ".codex/config.toml", 'mcp_servers = {x = {command = "x"}}\n', "inline"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_edited_is_left_alone_with_the_reason(sandbox, host, name, content, cause):
    path = sandbox.write(name, content)
    before = path.read_bytes()
    failed = sandbox.keepd("setup", host, status=1)
    assert str(path) in failed.stderr and cause in failed.stderr
    assert path.read_bytes() == before


def test_an_older_registration_is_replaced_in_place_and_the_users_additions_stay(client, sandbox):
    old = {"type": "command", "command": "/old/bin/keepd hook codex"}
    theirs = json.loads(THEIR_HOOK)
    hooks = {"Stop": [{"hooks": [old]}, theirs], "PreCompact": [{"hooks": [old, *theirs["hooks"]]}]}
    sandbox.write(".codex/hooks.json", json.dumps({"hooks": hooks}))
    config = (
        "mcp_optional_startup_grace_ms = 9\n[mcp_servers.keepd]\nargs = [\n'x',\n]\nenabled = true\n[tui]\n"
    )
    path = sandbox.write(".codex/config.toml", config)
    client.setup("codex")
    stop, compact = (settings(sandbox, ".codex/hooks.json")["hooks"][event] for event in hooks)
    assert stop[0]["hooks"][0]["command"] == hook_command("codex") and stop[1:] == [theirs]
    assert compact == [theirs, stop[0]]
    written = tomllib.loads(path.read_text())
    assert written["mcp_servers"]["keepd"]["enabled"] and written["mcp_servers"]["keepd"]["args"][-1] == "mcp"
    client.setup("codex", remove=True)
    assert tomllib.loads(path.read_text()) == {"mcp_optional_startup_grace_ms": 9, "tui": {}}


def test_the_users_own_skill_and_an_edited_one_are_kept(client, sandbox):
    own = sandbox.write(".claude/skills/memory-sync/SKILL.md", "Mine.\n")
    assert str(own) in client.setup("claude")[0].warnings[0].message
    edited = sandbox.home / ".claude/skills/memory-init/SKILL.md"
    edited.write_text("Be brief.\n" + edited.read_text())
    client.setup("claude")
    client.setup("claude", remove=True)
    assert set(sandbox.files(sandbox.home / ".claude")) == {own, edited}
    assert own.read_text() == "Mine.\n" and edited.read_text().startswith("Be brief.")


def test_the_status_line_is_offered_and_never_replaces_the_users(client, sandbox):
    assert "--statusline" in client.setup("claude")[0].notes[0]
    client.setup("claude", statusline=True)
    assert "keepd statusline" in settings(sandbox)["statusLine"]["command"]
    client.setup("claude", remove=True)
    assert not (sandbox.home / ".claude").exists()

    own = {"statusLine": {"type": "command", "command": "date; python -m keepd statusline"}}
    sandbox.write(".claude/settings.json", json.dumps(own))
    client.setup("claude", statusline=True)
    client.setup("claude", remove=True)
    assert settings(sandbox) == own


def test_hooks_of_a_replaced_tool_are_pointed_out(client, sandbox):
    plugins = {"context-keeper@somewhere": True, "kon@somewhere": False, "falkon@somewhere": True}
    sandbox.write(".claude/settings.json", json.dumps({"enabledPlugins": plugins}))
    stop = {"hooks": {"Stop": [{"hooks": [{"command": "bash hooks/stop-memory.sh"}]}]}}
    sandbox.write("project/.claude/settings.json", json.dumps(stop))
    assert [found.message.split("'")[0] for found in client.setup("claude")[0].warnings] == [
        "ConKeeper",
        "CKS",
    ]


def test_the_hosts_own_variables_move_its_files(sandbox):
    env = {"CLAUDE_CONFIG_DIR": f"{sandbox.home}/work claude", "CODEX_HOME": f"{sandbox.home}/cx"}
    sandbox.keepd("setup", "claude", "codex", env=env)
    for name in ("work claude/settings.json", "work claude/.claude.json", "cx/hooks.json"):
        assert "keepd" in (sandbox.home / name).read_text()
    assert not (sandbox.home / ".claude.json").exists()


def test_removal_leaves_memory_alone(enabled):
    before = enabled.files(enabled.project)
    enabled.keepd("setup", "claude")
    enabled.keepd("setup", "--remove")
    assert enabled.files(enabled.project) == before


def test_the_hook_still_works_once_an_upgrade_has_moved_it(enabled):
    command = hook_command("claude").replace("keepd/hook", "gone/hook")
    payload = Chat(enabled).payload("SessionStart", source="startup")
    assert command != hook_command("claude")
    answer = enabled.run(shutil.which("sh"), "-c", command, stdin=payload)
    assert "<keepd-briefing" in answer.stdout


def test_the_choice_of_tool_events_lasts_until_it_is_changed(sandbox):
    def types_after(*flags):
        sandbox.keepd("setup", "claude", *flags)
        groups = settings(sandbox, ".claude/settings.json")["hooks"]["PostToolUse"]
        return [handler["type"] for group in groups for handler in group["hooks"]]

    assert types_after("--tool-events", "command") == types_after() == ["command"]
    assert types_after("--tool-events", "mcp") == types_after() == ["mcp_tool"]


@pytest.mark.parametrize("text", ['model = "x"', "#:schema a.json", "[a]\r\nb = 1 # c", 'model = "x"\n\n'])
def test_a_toml_file_ends_as_it_did(client, sandbox, text):
    path = sandbox.write(".codex/config.toml", text)
    client.setup("codex")
    assert "keepd" in tomllib.loads(path.read_text())["mcp_servers"]
    assert not client.setup("codex")[0].changes
    client.setup("codex", remove=True)
    assert path.read_bytes() == text.encode()
