"""pi, OpenCode and Copilot CLI on their interactive screens. They are slow to start, so each starts once."""

import shutil

import pytest

from tests.support.history import archive_of
from tests.support.hosts import Copilot, OpenCode, OpenCode2, Pi, Step, screen_of
from tests.support.hosts.model import is_aside
from tests.support.proposals import block
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.timeout(900)


def snapshot(sandbox):
    return "".join(path.read_text() for path in sandbox.memory.glob("sessions/????-??-??-????.md"))


def filling(host, tokens, command="true"):
    step = host.shell(command)
    step.tokens = tokens
    return step


@pytest.mark.parametrize("kind", [Pi, OpenCode, OpenCode2, Copilot])
def test_a_conversation_from_its_briefing_to_its_compaction(enabled, kind):
    host = kind(enabled)
    enabled.keepd("setup", "claude", "codex")  # each of these hosts finds their skills too
    enabled.keepd("add", "gotcha", "Generated file", "Edits to table.py are overwritten by the build.")
    enabled.keepd("add", "note", "Look in the cellar", "It is there.", "--agent", "general")
    enabled.keepd("add", "note", "Look in the cellar", "It is there.", "--agent", "general-purpose")
    enabled.keepd("search", "generated")  # a hook does not wait for the index
    with screen_of(host) as screen:
        briefing_and_capture(enabled, host, screen)
        if kind is not Pi:
            subagent(enabled, host, screen)
        block_and_release(enabled, host, screen)
        compaction(enabled, host, screen)
        live = kept(enabled, host)
    imported_again(enabled, host, live)


def briefing_and_capture(sandbox, host, screen):
    work = [host.write(str(sandbox.project / "table.py")), host.shell("echo no table; exit 3")]
    run = screen.say("Cache the tides", *work, Step(f"{block()}\n\nCached."), until="Cached.")
    assert run.times_in_last_request("<keepd-briefing") == 1 and run.model_saw("overwritten by the build")
    assert run.times_in_last_request("Gotchas that name a file") == 1
    wait_for(lambda: "`echo no table; exit 3` Exit code 3 no table" in snapshot(sandbox))
    assert "Cache the tides" in snapshot(sandbox) and "table.py" in snapshot(sandbox)

    (item,) = wait_for(lambda: sandbox.json("review", "list"))
    run = screen.say(f"/memory-review approve {item['id']}", Step("Approved it."))
    assert run.model_saw("keepd ran the user's command"), (run.output, sandbox.log())
    assert [verdict["channel"] for verdict in sandbox.json("review", "history")] == ["prompt"]


def subagent(sandbox, host, screen):
    steps = [
        host.subagent("Find the almanac"),
        host.shell("echo almanac"),
        Step("Found."),
        Step("Delegated."),
    ]
    run = screen.say("Delegate", *steps)
    assert run.model_saw("kept by keepd for the agent") and run.model_saw("Look in the cellar")
    assert run.times_in_last_request("kept by keepd for the agent") == 0
    assert "Find the almanac" not in snapshot(sandbox)


def block_and_release(sandbox, host, screen):
    sandbox.keepd("add", "fact", "Expiry of harbour permits", "Harbour permits have an expiry of a week.")
    sandbox.keepd("search", "expiry")
    # The model ignores the request, and is given exactly one more turn.
    run = screen.say("Add expiry to harbour permits", host.at(86), Step("Ignored once."))
    assert run.model_saw("Notes that may bear on this request") and run.model_saw("an expiry of a week")
    assert run.times_in_last_request("<keepd-sync-request") == 1
    assert screen.say("Carry on", host.at(96), Step("Ignored twice.")).model_saw("[WARN]")

    run = screen.say("Add a fallback", until="keepd held this prompt back")
    usage = sandbox.json("context")
    assert run.requests == [] and (usage["limit"], usage["refused_prompt"]) == (host.limit, "Add a fallback")

    screen.press("C-u")
    run = screen.say("/memory-sync", host.keepd_tool("sync", summary="It works offline"), Step("Synced."))
    assert run.model_saw("Save the work with keepd's `sync` tool") and run.model_saw("The block is lifted.")
    assert not run.model_saw("Add a fallback")


def compaction(sandbox, host, screen):
    """The limit is where the host really compacts."""
    run = screen.say("Stay below", filling(host, host.limit - 1_000), Step("Still whole."))
    assert run.model_saw("up to the last sync is saved") and not any(map(is_aside, run.requests))

    steps = [filling(host, host.limit + 500), filling(host, 9_000), Step("Compacted it.")]
    if isinstance(host, Copilot):  # it compacts between two steps, and its transcript says so a little later
        # The command is in the transcript too, and must not find itself.
        done = "grep -q 'compaction_complet[e]' ~/.copilot/session-state/*/events.jsonl"
        steps[1:2] = [host.shell("true"), filling(host, 9_000, f"until {done}; do sleep 0.1; done")]
    run = screen.say("Go over", *steps)
    assert any(map(is_aside, run.requests)), "the host asked for no summary"
    assert run.times_in_last_request("Saved by this conversation\nIt works offline") == 1
    wait_for(lambda: sandbox.json("context")["percent"] < 10)
    assert "keepd-" not in snapshot(sandbox) and "memory-sync" not in snapshot(sandbox)


def history(sandbox):
    (conversation,) = sandbox.json("history")
    turns = sandbox.json("history", "show", conversation["conversation"], "--turn", "1", "--around", "20")[
        "turns"
    ]
    return [
        (item["kind"], item.get("text", ""))
        for turn in turns
        for item in turn["items"]
        if item["kind"] != "sync"
    ]


def kept(sandbox, host):
    wait_for(lambda: ("reply", "Compacted it.") in history(sandbox), interval=0.5)
    items = history(sandbox)
    requests = [
        "Cache the tides",
        "Delegate",
        "Add expiry to harbour permits",
        "Carry on",
        "Stay below",
        "Go over",
    ]
    expected = [text for text in requests if text != "Delegate" or not isinstance(host, Pi)]
    assert [text for kind, text in items if kind == "request"] == expected
    assert items.count(("command", "echo no table; exit 3")) == 1
    assert (("command", "echo almanac") in items) == ("Delegate" in expected)
    assert {"edit", "summary", "compaction"} <= {kind for kind, _ in items}
    assert "<keepd-" not in str(items) and "evidence" not in str(items)
    return items


def imported_again(sandbox, host, live):
    """An import finds the same transcript with no hook to name it."""
    sandbox.keepd("daemon", "stop")
    sandbox.kill_daemon()
    for folder in (archive_of(sandbox), sandbox.state):
        shutil.rmtree(folder)
    assert sandbox.json("history", "import")["skipped_rows"] == 0
    assert sorted(history(sandbox)) == sorted(live)
