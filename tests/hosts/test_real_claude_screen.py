"""The real Claude Code as its user sees it, and with a real subagent."""

import pytest

from tests.support.hosts import Claude, Step, screen_of
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.timeout(600)


def fill(claude, screen, prompt):
    """Whether a turn is forced for the sync depends on how soon the host writes its transcript."""
    screen.say(prompt, claude.at(96), until="")
    wait_for(lambda: "· done" in screen.text.rpartition(prompt)[2], interval=0.1)
    screen.shows("keepd 96% of 367k · blocked: /memory-sync")


def test_the_block_and_each_way_out_of_it_on_the_screen(enabled):
    claude = Claude(enabled, setup=False)
    enabled.keepd("setup", "claude", "--statusline")
    with screen_of(claude) as screen:
        screen.say("Cache the tides", claude.at(50, "Cached."))
        screen.shows("keepd 50% of 367k")

        fill(claude, screen, "Add expiry")
        refused = screen.say("Add a fallback", until="keepd held this prompt back")
        assert refused.requests == []
        assert "352,320 of 367,000" in refused.output and "/memory-sync have the agent save" in refused.output

        screen.press("C-u")  # the host puts the prompt back in its box
        run = screen.say(
            "/memory-sync", claude.keepd_tool("sync", summary="It works offline"), Step("Synced.")
        )
        assert run.model_saw("The block is lifted.") and not run.model_saw("Add a fallback")
        wait_for(
            lambda: "keepd 96% of 367k" in (text := screen.text) and "blocked: /" not in text, interval=0.1
        )

        claude.model.tokens = 9_000
        screen.say("/compact", until="Compacted")
        run = screen.say("What next?", Step("Next is the fallback."))
        assert run.times_in_last_request("Saved by this conversation\nIt works offline") == 1
        screen.shows("keepd 2% of 367k")

        fill(claude, screen, "Fill it again")
        before = enabled.json("context")
        screen.say("/clear", until="")
        wait_for(lambda: enabled.json("context")["conversation"] != before["conversation"])
        run = screen.say("Where were we?", Step("At the fallback.", tokens=9_000))
        assert run.model_saw("It works offline") and run.model_saw("Fill it again")
        assert not run.model_saw("Cached.")


def test_a_subagent_is_briefed_and_its_work_but_not_its_usage_is_its_parents(enabled):
    claude = Claude(enabled)
    enabled.keepd("add", "note", "Look in the cellar", "It is there.", "--agent", "general-purpose")
    write = Step(tool="Write", arguments={"file_path": str(enabled.project / "almanac.py"), "content": "x\n"})
    write.tokens = claude.at(96).tokens
    steps = [claude.subagent("Find the almanac"), write, Step("Found."), Step("Delegated.", tokens=30_000)]
    run = claude.say("Delegate", *steps)
    assert run.model_saw("kept by keepd for the agent") and run.model_saw("Look in the cellar"), run.output
    assert run.times_in_last_request("kept by keepd for the agent") == 0
    assert not run.model_saw("<keepd-sync-request") and enabled.json("context")["used"] == 30_000
    (snapshot,) = wait_for(lambda: list(enabled.memory.glob("sessions/????-??-??-????.md")))
    wait_for(lambda: "almanac.py" in snapshot.read_text())
    assert "Find the almanac" not in snapshot.read_text()
