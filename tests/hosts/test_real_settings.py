"""The real OpenCode, pi and Copilot CLI with non-default settings, paths and working directories."""

import json

import pytest

from tests.support.hosts import Copilot, OpenCode, OpenCode2, Pi, Step, screen_of
from tests.support.hosts.drivers import KEY
from tests.support.hosts.model import is_aside
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.timeout(600)


def build_tool_call(host, tokens):
    step = host.shell("true")
    step.tokens = tokens
    return step


def assert_compacts_at(host, expected_limit):
    """Assert that the host compacts at `expected_limit`, and that keepd reports that limit."""
    steps = [build_tool_call(host, tokens) for tokens in (expected_limit - 2_000, expected_limit + 500)]
    run = host.say("Work", *steps, Step("Done.", tokens=9_000), new=True)
    # A request for the title may come at any point. Those for a summary contain a template.
    requests = [
        request for request in run.requests if not is_aside(request) or "<template>" in json.dumps(request)
    ]
    assert [is_aside(request) for request in requests[:3]] == [False, False, True], run.output
    assert host.sandbox.json("context")["limit"] == expected_limit
    return run


def load_history_items(sandbox):
    (conversation,) = sandbox.json("history")
    turns = sandbox.json("history", "show", conversation["conversation"], "--turn", "1", "--around", "20")
    return [item for turn in turns["turns"] for item in turn["items"]]


def test_opencode_2_config_sources_apply_in_order_and_no_api_key_is_stored(enabled):
    directory = enabled.write("custom/opencode.json", '{"compaction": {"buffer": 40000}}').parent
    enabled.write(".config/opencode/opencode.json", '{"compaction": {"auto": false}}')
    enabled.env["OPENCODE_CONFIG_DIR"] = str(directory)
    host = OpenCode2(enabled)
    assert (directory / "plugins/keepd.js").exists()
    assert_compacts_at(host, 160_000)

    enabled.write("project/extra.json", '{"compaction": {"reserved": 50000}}')
    host.env["OPENCODE_CONFIG"] = "extra.json"
    assert_compacts_at(host, 150_000)

    enabled.write("project/opencode.json", '{"compaction": {"buffer": 60000}}')
    assert_compacts_at(host, 140_000)

    host.env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    assert_compacts_at(host, 150_000)
    del host.env["OPENCODE_DISABLE_PROJECT_CONFIG"]

    host.configure(compaction={"buffer": 80_000})
    host.env["OPENCODE_CONFIG_CONTENT"] += " // a comment"
    assert_compacts_at(host, 120_000)

    enabled.keepd("daemon", "stop")
    assert KEY in host.env["OPENCODE_CONFIG_CONTENT"]
    directories = (enabled.state, enabled.home / ".local/share/keepd", enabled.project)
    files = {path: data for directory in directories for path, data in enabled.files(directory).items()}
    assert files and [path for path, data in files.items() if KEY.encode() in data] == []


def test_opencode_1_output_token_max_with_a_plugin_in_both_config_directories(enabled):
    host = OpenCode(enabled)
    variables = {"OPENCODE_CONFIG_DIR": str(host.prepare_config_directory("custom"))}
    enabled.keepd("setup", "opencode", env=variables)
    host.configure(output_limit=64_000)
    host.env |= variables | {"OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX": "50000"}
    assert assert_compacts_at(host, 150_000).model_saw("<keepd-briefing")
    assert sum(enabled.json("reflect")["tools"].values()) == 2

    host.env["OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX"] = "8000"
    assert_compacts_at(host, 168_000)


def test_opencode_2_without_the_idle_hook_forces_a_turn_for_the_sync(enabled):
    host = OpenCode2(enabled)
    plugin = enabled.home / ".config/opencode/plugins/keepd.js"
    source = plugin.read_text()
    assert '"experimental.idle"' in source
    plugin.write_text(source.replace('"experimental.idle"', '"never.called"'))  # as in 2.0 and 2.1
    with screen_of(host) as screen:
        run = screen.say("Cache the tides", host.at(86), Step("Ignored once."))
    assert run.times_in_last_request("<keepd-sync-request") == 1


def test_pi_tool_paths_name_the_files_that_pi_wrote(enabled):
    pi = Pi(enabled)
    paths = ["~/project/tilde.py", "@types/scoped.ts", (enabled.project / "a url.py").as_uri()]
    pi.say("Write them", *map(pi.write, paths))
    expected_files = ["tilde.py", "@types/scoped.ts", "a url.py"]
    assert all((enabled.project / name).exists() for name in expected_files)
    enabled.keepd("history", "import")
    assert [name for item in load_history_items(enabled) for name in item.get("files", [])] == expected_files


def test_a_pi_compaction_at_the_threshold_lowers_the_limit(enabled):
    pi = Pi(enabled)
    pi.configure(reserveTokens=100_000)
    extension = enabled.home / ".pi/agent/extensions/keepd.js"
    extension.write_text(extension.read_text().replace("pi.getSettings", "pi.missing"))  # hides the reserve
    run = pi.say("Work", build_tool_call(pi, 20_000), build_tool_call(pi, 101_000), Step(tokens=9_000))
    assert any(map(is_aside, run.requests))
    assert enabled.json("context")["limit"] == pytest.approx(101_000, abs=500)


def test_copilot_history_follows_a_change_of_directory_and_branch(enabled):
    enabled.commit()
    worktree = enabled.home / "feature"
    enabled.git("worktree", "add", "-b", "feature", worktree)
    copilot = Copilot(enabled)
    trusted_directories = [str(enabled.project), str(worktree)]
    enabled.write(".copilot/config.json", json.dumps({"trustedFolders": trusted_directories}))
    with screen_of(copilot) as screen:
        screen.say("Start here", Step("Started."))
        screen.say(f"/cwd {worktree}", until="MCP Servers reloaded")
        (journal,) = enabled.home.glob(".copilot/session-state/*/events.jsonl")
        wait_for(lambda: '"branch":"feature"' in journal.read_text())
        screen.say("Continue there", Step("Continued."))
        wait_for(lambda: any(item.get("text") == "Continued." for item in load_history_items(enabled)))
    branches = [item["branch"] for item in load_history_items(enabled) if item["kind"] == "request"]
    assert branches == ["main", "feature"]
