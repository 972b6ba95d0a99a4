"""A host's summary may retell what was said during a pause, so it reaches no digest or snapshot."""

import pytest

from tests.support.chat import Chat
from tests.support.history import at, holding, live_turn, past_conversation, said
from tests.support.transcript_rows import claude


def summary():
    return claude("user", "7. Pending Tasks:\n- Feed the quokka", isCompactSummary=True, timestamp=at())


@pytest.mark.parametrize("way", ["seen", "seen, then a crash", "no hook arrived", "unseen, then inspected"])
def test_a_summary_after_a_pause_is_not_kept(enabled, chat, way):
    live_turn(chat, "Paint the pier")
    if way == "seen, then a crash":
        enabled.keepd("daemon", "stop")  # which saves that turn, so the crash loses only what follows
    enabled.keepd("pause")
    if way.startswith("seen"):
        live_turn(chat, "Feed the quokka")
    else:
        chat.append(*said("Feed the quokka"))
    if way == "seen, then a crash":
        enabled.kill_daemon()
    enabled.keepd("resume")
    if way == "unseen, then inspected":
        chat.context()
    live_turn(chat, "Varnish the rail")
    chat.compact()
    chat.append(summary())
    live_turn(chat, "Oil the gate")
    chat.compact()
    for text in (Chat(enabled).start().context, enabled.keepd("history", "digest", chat.id).stdout):
        assert "Oil the gate" in text and "quokka" not in text
        assert "Paint the pier" in text
    enabled.keepd("daemon", "stop")
    assert holding(enabled, "quokka") == []


@pytest.mark.parametrize("paused", [True, False])
def test_a_summary_that_opens_a_transcript_is_kept_unless_a_pause_came_before(enabled, client, paused):
    if paused:
        enabled.keepd("pause")
        enabled.keepd("resume")
    past_conversation(enabled, "fork", [summary()], said("Oil the gate"))
    client.history_import()
    text = client.history_digest("fork").text
    assert "Oil the gate" in text and ("quokka" in text) is not paused
