"""The inbox while keepd is paused, and items that were deferred."""

import pytest

import keepd
from tests.support.proposals import block, numbered, offer


def test_during_a_pause_the_user_still_decides_and_nothing_is_overheard(enabled, client, chat):
    waiting = offer(client)
    enabled.keepd("pause")
    chat.stop(block(**numbered(1)))
    assert "Saved [public] Metric units" in chat.prompt(f"/memory-review approve {waiting.id}").notice
    assert client.review() == []


def test_an_empty_list_points_to_the_deferred_items(sandbox, client):
    assert sandbox.keepd("review").stdout == "Nothing waits for review.\n"
    client.defer(offer(client).id)
    assert "Deferred earlier: 1." in sandbox.keepd("review").stdout


def test_a_deferral_is_recorded_and_settles_nothing(client):
    waiting = offer(client)
    client.defer(waiting.id, reason="ask first")
    assert [(made.action, made.channel) for made in client.review_history()] == [("defer", "api")]
    assert offer(client).message.startswith("Already waiting")
    with pytest.raises(keepd.KeepdError, match=r"has `name` twice.*unchanged"):
        client.edit_proposal(waiting.id, block() + block(**numbered(1)))
    client.approve(client.edit_proposal(waiting.id, name="Metres").id)
    assert [made.action for made in client.review_history()] == ["defer", "approve"]
