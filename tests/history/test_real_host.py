"""History of a conversation in the real Claude Code."""

import pytest

from tests.support.history import holding
from tests.support.hosts import Claude, Step
from tests.support.sandbox import wait_for


@pytest.mark.timeout(600)
def test_a_turn_is_kept_unasked_and_found_again(enabled, client):
    enabled.keepd("add", "gotcha", "Times are in UTC", "The wombat feed ignores summer time.")
    claude = Claude(enabled)
    failing = claude.shell("echo no such harbour; exit 3")
    run = claude.say("Cache the tide tables <private>for quokka</private>", failing, Step("It failed."))
    assert run.model_saw("wombat"), run.output
    wait_for(lambda: holding(enabled, "it failed"))
    (hit,) = client.history_search("tide harbour")
    items = client.history_show(hit.conversation).turns[0].items
    assert [(item.kind, item.text, item.error) for item in items if item.kind != "title"] == [
        ("request", "Cache the tide tables", ""),
        ("command", "echo no such harbour; exit 3", "Exit code 3\nno such harbour"),
        ("reply", "It failed.", ""),
    ]
    assert holding(enabled, "quokka") == [] and client.history_search("wombat") == []
