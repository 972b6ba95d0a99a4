"""The ways in which Cursor's CLI is reported to call a hook."""

import json

import pytest

from keepd.hook import hook_command


def registered(sandbox):
    (hook,) = json.loads((sandbox.home / ".cursor/hooks.json").read_text())["hooks"]["sessionStart"]
    return hook["command"]


def start(*roots, **fields):
    event = {"hook_event_name": "sessionStart", "conversation_id": "c1"}
    return json.dumps(event | {"workspace_roots": list(map(str, roots)), **fields})


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_payload_in_an_appended_here_document_reaches_keepd(enabled, shell):
    enabled.keepd("setup", "cursor")
    done = enabled.run(shell, "-c", f"{registered(enabled)} <<'END'\n{start(enabled.project)}\nEND")
    assert "<keepd-briefing" in json.loads(done.stdout)["additional_context"]


def test_setup_replaces_the_bare_command_and_wraps_no_other_hosts(sandbox):
    bare = hook_command("codex").replace(" codex ", " cursor ")
    assert bare.endswith("|| true")
    sandbox.write(
        ".cursor/hooks.json", json.dumps({"version": 1, "hooks": {"sessionStart": [{"command": bare}]}})
    )
    sandbox.keepd("setup", "cursor")
    assert registered(sandbox).startswith("sh -c ")


@pytest.mark.parametrize("told_by", ["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR", "cwd"])
def test_an_unexpanded_workspace_folder_is_passed_over(enabled, told_by):
    given = {told_by: str(enabled.project)}
    payload, env = start("${workspaceFolder}", **given), {"CURSOR_PROJECT_DIR": "${workspaceFolder}"} | given
    done = enabled.run("sh", "-c", hook_command("cursor"), stdin=payload, env=env, cwd=enabled.home)
    assert "<keepd-briefing" in json.loads(done.stdout)["additional_context"]
