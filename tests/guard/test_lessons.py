"""Early compactions teach new conversations, until one of them disproves it."""

import json

from tests.support.chat import LIMIT, Chat
from tests.support.limits import CAP


def compacted(sandbox, tokens, trigger="auto", seen=None, **options):
    chat = Chat(sandbox, **options)
    chat.start()
    chat.use(seen or tokens - 2_000).compact(trigger, before=tokens)
    chat.use(10_000).prompt()
    return chat


def new_limit(sandbox, **options):
    chat = Chat(sandbox, **options)
    chat.use(30_000).prompt()
    return chat.context()["limit"]


def test_the_second_early_compaction_teaches_that_model_under_those_settings(enabled):
    compacted(enabled, 203_000)
    assert new_limit(enabled) == LIMIT and enabled.json("status")["learned_limits"] == []
    compacted(enabled, 200_000)
    enabled.keepd("daemon", "stop")
    status = enabled.keepd("status").stdout  # which waits for the new daemon, as a hook would not
    assert "200,000 tokens, not 367,000" in status and "!" not in status
    assert "twice compacted claude-opus-5-6" in Chat(enabled).use(190_000).prompt().reason
    assert new_limit(enabled, model="claude-sonnet-5-6") == LIMIT
    assert new_limit(enabled, env={CAP: "600000"}) == 567_000


def test_usage_well_past_a_lesson_unlearns_it_everywhere(enabled):
    compacted(enabled, 200_000), compacted(enabled, 200_000)
    waiting, ahead = Chat(enabled), Chat(enabled)
    waiting.start(), ahead.start()
    assert waiting.use(195_000).prompt().blocked and ahead.use(220_000).prompt().blocked
    assert ahead.use(220_001).prompt().raw == {} == waiting.prompt().raw
    assert ahead.fill(85).prompt().asks_for_sync
    enabled.keepd("daemon", "stop")
    assert enabled.json("status")["learned_limits"] == [] and new_limit(enabled) == LIMIT


def test_a_conversation_that_was_already_past_a_lesson_neither_obeys_nor_unlearns_it(enabled, chat):
    chat.use(300_000).prompt()
    compacted(enabled, 200_000), compacted(enabled, 200_000)
    assert chat.prompt().raw == {} and enabled.json("status")["learned_limits"]
    assert new_limit(enabled) == 200_000


def test_two_in_one_conversation_count_and_the_higher_of_two_far_apart_is_taken(enabled):
    chat = compacted(enabled, 100_000)
    chat.use(250_000).compact("auto", before=250_000)
    chat.use(10_000).prompt()
    assert new_limit(enabled) == 250_000


def test_manual_compactions_and_those_that_only_looked_early_teach_nothing(enabled):
    for _ in range(2):
        compacted(enabled, 200_000, "manual")
    for _ in range(2):
        compacted(enabled, 368_000, seen=300_000)
    assert new_limit(enabled) == LIMIT


def test_a_fork_does_not_count_its_parents_compaction_again(enabled):
    parent, fork = compacted(enabled, 200_000), Chat(enabled)
    fork.start("fork")
    fork.transcript.write_text(parent.transcript.read_text())
    fork.prompt()
    assert new_limit(enabled) == LIMIT


def test_a_conversation_that_passes_its_own_lowered_limit_returns_to_the_usual_one(enabled):
    chat = compacted(enabled, 200_000)
    assert chat.use(230_000).context()["limit"] == LIMIT


def test_a_newer_file_of_lessons_is_named_and_left_alone(enabled):
    enabled.keepd("daemon", "stop")
    path = enabled.write(enabled.state / "limits.json", json.dumps({"format": 9}))
    compacted(enabled, 200_000)
    assert "newer keepd" in enabled.keepd("status").stdout and path.read_text() == '{"format": 9}'
