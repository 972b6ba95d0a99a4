"""The plugins of pi and OpenCode without their hosts, and the limits that keepd works out for them."""

import json
import os

import pytest

from keepd.hook import stable_python
from tests.support.sandbox import require_program

MODEL = {"context": 200_000, "output": 8_000}


def limit(sandbox, host, sizes):
    event = {"event": "prompt", "conversation": "c1", "cwd": str(sandbox.project), "model": "m", "used": 9}
    sandbox.keepd("hook", host, stdin=json.dumps(event | {"sizes": sizes}))
    return sandbox.json("context")["limit"]


def test_the_limit_follows_pis_settings(enabled):
    for compaction, expected in [
        (None, 183_616),
        ({"reserveTokens": 0}, 200_000),
        ({"reserveTokens": "many"}, 183_616),
        ({"reserveTokens": 300_000}, 200_000),
        ({"reserveTokens": 50_000, "modelOverrides": {"other/m": {"reserveTokens": 1}}}, 150_000),
        ({"reserveTokens": 50_000, "enabled": False}, 200_000),
    ]:
        sizes = {"window": 200_000, "provider": "mock", "compaction": compaction}
        assert limit(enabled, "pi", sizes) == expected, compaction


def test_the_limit_follows_opencodes_version_and_settings(enabled):
    for sizes, expected in [
        ({}, 192_000),
        ({"output": 64_000, "compaction": {"reserved": 1}}, 168_000),
        ({"input": 150_000}, 142_000),
        ({"input": 150_000, "compaction": {"reserved": 30_000}}, 120_000),
        ({"compaction": {"auto": False}}, 200_000),
        ({"output": 64_000, "output_token_max": 50_000}, 150_000),
        ({"output": 64_000, "output_token_max": 8_000}, 168_000),
        ({"version": 2, "context": 64_000}, 48_000),
        ({"version": 2, "release": "2.0.32"}, 180_000),
        ({"version": 2, "release": "2.1.2"}, 170_000),
        ({"version": 2, "config": {"content": '{"compaction": {broken'}}, 170_000),
    ]:
        assert limit(enabled, "opencode", {"version": 1} | MODEL | sizes) == expected, sizes
    for path, text, expected in [
        (".config/opencode/opencode.json", '{"compaction": {"buffer": 10000}}', 190_000),
        ("project/opencode.jsonc", '\ufeff{\r\n// ours\r\n"compaction": {"buffer": "40%"},}', 120_000),
        ("project/.opencode/opencode.json", "{broken", 120_000),
        ("project/.opencode/opencode.json", '{"compaction": {"auto": false}}', 200_000),
    ]:
        enabled.write(path, text)
        assert limit(enabled, "opencode", {"version": 2} | MODEL) == expected, text


# OpenCode takes any exception from this handler for a refusal.
SUBMIT = """
const { default: plugin } = await import(process.argv[1]);
const hooks = await plugin.server({ client: { session: { get: async () => ({ data: SESSION }) } } });
const parts = [{ id: "prt_1", type: "text", text: "Hello" }];
await hooks["chat.message"]({ sessionID: "ses_1" }, { message: { id: "msg_1" }, parts });
const prompt = { system: ["Own."] };
await hooks["experimental.chat.system.transform"]({ sessionID: "ses_1" }, prompt);
console.log(prompt.system[0]);
"""


@pytest.mark.parametrize("trouble", ["none", "uninstalled", "hanging", "babbling", "unknown session"])
def test_the_plugin_lets_the_prompt_through_whatever_is_wrong(enabled, trouble):
    enabled.keepd("setup", "opencode")
    python = enabled.root / "python"
    if script := {"hanging": "while echo; do sleep 0.2; done; exit 0", "babbling": "echo null }"}.get(
        trouble
    ):
        enabled.write(python, f"#!/bin/sh\n{script}\n").chmod(0o755)
    text = (enabled.home / ".config/opencode/plugins/keepd.js").read_text()
    if trouble in ("uninstalled", "hanging", "babbling"):
        text = text.replace(stable_python(), str(python))
    session = None if trouble == "unknown session" else {"directory": str(enabled.project)}
    code = SUBMIT.replace("SESSION", json.dumps(session))
    done = enabled.run(
        require_program("node"), "--input-type=module", "-e", code, enabled.write("k.mjs", text)
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Own.\n\n<keepd-briefing") if trouble == "none" else done.stdout == "Own.\n"


def test_setup_follows_the_variables_that_move_each_folder(sandbox):
    moved = {
        name: str(sandbox.root / name) for name in ("XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR", "COPILOT_HOME")
    }
    sandbox.keepd("setup", "pi", "opencode", "copilot", env=moved)
    files = ("opencode/plugins/keepd.js", "extensions/keepd.js", "hooks/keepd.json")
    assert all(os.path.isfile(f"{folder}/{name}") for folder, name in zip(moved.values(), files, strict=True))
    assert not [name for name in (".config", ".pi", ".copilot") if (sandbox.home / name).exists()]
