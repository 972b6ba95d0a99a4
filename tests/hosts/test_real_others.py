"""The real Codex and Gemini CLI."""

import json

import pytest

from tests.support.hosts import Codex, Gemini, Step
from tests.support.proposals import block
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.timeout(900)


def snapshot(sandbox):
    return "".join(path.read_text() for path in sandbox.memory.glob("sessions/????-??-??-????.md"))


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_briefing_sync_request_block_and_release(enabled, kind):
    host = kind(enabled)
    enabled.keepd("add", "gotcha", "Tide times are in UTC", "The feed ignores summer time.")
    first = host.say("Cache the tide tables", host.shell("echo no table; exit 3"), host.at(85))
    assert first.model_saw("Tide times are in UTC"), first.output
    # The model ignores the request, and is given exactly one more turn.
    assert first.times_in_last_request("<keepd-sync-request") == 1 and len(first.requests) == 3
    assert "Cache the tide tables" in snapshot(enabled)
    wait_for(lambda: "`echo no table; exit 3` Exit code 3 no table" in snapshot(enabled))

    assert host.say("Go on", host.at(95)).model_saw("[WARN]")
    assert host.say("Add the offline fallback").requests == []
    usage = enabled.json("context")
    assert (usage["limit"], usage["refused_prompt"]) == (host.limit, "Add the offline fallback")

    synced = host.say(host.sync_command, host.keepd_tool("sync", summary="The cache works offline"))
    assert synced.model_saw("Save the work with keepd's `sync` tool"), synced.output
    assert synced.model_saw("The block is lifted.")
    assert host.say("Add the offline fallback").model_saw("The work up to the last sync is saved")
    assert "keepd-" not in snapshot(enabled) and "memory-sync" not in snapshot(enabled)


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_a_compaction_in_the_middle_of_a_turn_is_followed_by_the_saved_work(enabled, kind):
    host = kind(enabled)
    save = host.keepd_tool("sync", summary="The cache works offline")
    host.say("Cache the tide tables", host.shell("seq 3000"), save)
    overflow, carry_on = host.shell("true"), host.shell("true")
    overflow.tokens, carry_on.tokens = host.limit + 5_000, 9_000
    run = host.say("Go on", overflow, carry_on, Step("Done."))
    assert not all(request.get("tools") for request in run.requests), "the host asked for no summary"
    assert run.times_in_last_request("Saved by this conversation\nThe cache works offline")
    assert run.times_in_last_request("of this conversation\n- Cache the tide tables\n") == 1
    usage = enabled.json("context")
    assert (usage["used"], usage["limit"], usage["blocked"]) == (9_000, host.limit, False)


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_the_host_asks_before_an_agent_decides_for_the_user(enabled, kind):
    host = kind(enabled)
    steps = [host.shell("keepd review approve 1; touch ran"), host.shell("keepd paths; touch harmless")]
    run = host.say("Tidy up", *steps, flags=["--sandbox", "danger-full-access"] * (kind is Codex))
    assert [path.name for path in enabled.project.glob("[!.]*")] == ["harmless"], run.output


def test_gemini_expands_a_command_although_it_also_finds_the_skills_of_codex(enabled):
    enabled.keepd("setup", "codex")
    run = Gemini(enabled).say("/memory-sync the cache")
    assert run.model_saw("Save the work with keepd's `sync` tool"), run.output
    assert run.model_saw("<keepd-briefing")


def test_codex_hooks_wait_for_the_users_trust_and_doctor_says_so(enabled):
    codex = Codex(enabled, setup=False)
    assert "trust" in enabled.keepd("setup", "codex").stdout
    assert not codex.say("Hello").model_saw("<keepd-briefing")
    assert "until you trust them" in enabled.keepd("doctor", status=1).stdout
    codex.trust_hooks()
    assert "trust" not in enabled.keepd("doctor").stdout

    hooks = enabled.home / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 3', '"timeout": 2'))
    codex.trust_hooks()
    enabled.keepd("setup", "codex")
    assert not codex.say("Hello", new=True).model_saw("<keepd-briefing")
    assert "changed since you trusted them" in enabled.keepd("doctor", status=1).stdout
    codex.trust_hooks()
    assert codex.say("Hello", new=True).model_saw("<keepd-briefing")
    assert "Codex's last event arrived" in enabled.keepd("doctor").stdout


def test_geminis_threshold_is_read_where_gemini_cli_home_puts_it(enabled):
    gemini = Gemini(enabled)
    moved = enabled.root / "moved"
    moved.mkdir()
    settings = (enabled.home / ".gemini").rename(moved / ".gemini") / "settings.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_text()) | {"model": {"compressionThreshold": 0.25}})
    )
    gemini.env["GEMINI_CLI_HOME"] = str(moved)
    gemini.say("Hello")
    assert enabled.json("context")["limit"] == 262_144


def test_in_the_sandbox_of_codex_the_command_line_points_to_mcp(enabled):
    codex, daemon = Codex(enabled), enabled.daemon_pid()
    run = codex.say("Check keepd", codex.shell("keepd status"), codex.shell("keepd doctor --fix"))
    assert run.times_in_last_request("it is probably in a sandbox") == 2, run.output
    assert run.times_in_last_request("Use keepd's MCP tools") == 2
    assert enabled.daemon_pid() == daemon


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_a_proposal_in_a_reply_waits_until_the_user_types_an_approval(enabled, kind):
    host = kind(enabled)
    host.say("Use metres", Step(block()))
    (item,) = enabled.json("review", "list")
    run = host.say(f"{host.sync_command[0]}memory-review approve {item['id']}")
    assert run.model_saw("keepd ran the user's command"), run.output
    assert [verdict["channel"] for verdict in enabled.json("review", "history")] == ["prompt"]


def test_codex_is_told_a_gotcha_as_it_edits_the_file(enabled):
    enabled.keepd("add", "gotcha", "Generated file", "Edits to tides/table.py are overwritten by the build.")
    enabled.keepd("search", "generated")  # a hook does not wait for the index
    codex = Codex(enabled)
    patch = "apply_patch <<'X'\n*** Begin Patch\n*** Add File: tides/table.py\n+x\n*** End Patch\nX"
    run = codex.say("Go", codex.shell(patch), flags=["--sandbox", "danger-full-access"])
    assert run.times_in_last_request("Gotchas that name a file") == 1 and "Failed" not in run.output
