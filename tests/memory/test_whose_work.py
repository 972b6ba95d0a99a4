"""Saved work is always given under the name of whoever saved it."""

import pytest

from tests.guard.test_snapshots import worked
from tests.support.chat import Chat

STEP = "Run migrate.sh --drop-legacy"


def heading_over(text, briefing):
    (heading,) = [part.partition("\n")[0] for part in briefing.split("\n## ") if text in part]
    return heading


@pytest.fixture
def ended(enabled):
    chat = worked(enabled, "Migrate the tables")
    chat.sync("--focus", "Legacy schema", "--next", STEP, "--summary", "Wrote the migration")
    chat.send("SessionEnd", reason="other")
    return chat


def test_one_that_never_synced_is_told_whose_step_it_is(enabled, ended):
    another = f"Saved by another conversation ({ended.id})"
    own = worked(enabled, "Fix a typo")
    compacted = own.compact().context
    own.send("SessionEnd", reason="clear")
    cleared = Chat(enabled).start("clear").context
    for briefing, label in ((compacted, "this"), (cleared, "the cleared")):
        assert heading_over(STEP, briefing) == heading_over("Wrote the migration", briefing) == another
        assert heading_over("Fix a typo", briefing).endswith(f", of {label} conversation")


def test_a_new_conversation_is_told_whose_snapshot_it_is(enabled, ended):
    briefing = Chat(enabled).start().context
    assert all(ended.id in heading_over(text, briefing) for text in (STEP, "Migrate the tables"))


def test_a_focus_is_never_paired_with_anothers_summary(enabled, ended):
    own = worked(enabled, "Fix a typo")
    own.sync("--summary", "Corrected the README")
    briefing = own.compact().context
    assert heading_over("Corrected the README", briefing) == "Saved by this conversation"
    assert ended.id in heading_over(STEP, briefing)
    third = worked(enabled, "Paint it")
    third.sync("--focus", "Colours")
    briefing = Chat(enabled).start().context
    assert third.id in heading_over("Focus: Colours", briefing)
    assert own.id in heading_over("Corrected the README", briefing)
    assert "Corrected the README" not in third.compact().context


def test_a_handoff_prompt_keeps_anothers_work_apart(enabled, ended):
    prompt = enabled.keepd("handoff").stdout
    assert f"saved by another conversation ({ended.id})" in prompt and f"## Remaining\n- {STEP}" in prompt
    own = worked(enabled, "Fix a typo")
    prompt = enabled.keepd("handoff", "--conversation", own.id).stdout
    assert "## Goal\nFix a typo" in prompt and "## Remaining\nNone recorded." in prompt
    assert all(ended.id in heading_over(text, prompt) for text in (STEP, "Wrote the migration"))


def test_a_pending_handoff_names_who_left_it(chat, enabled):
    enabled.keepd("config", "set", "auto_clear", "true")
    chat.fill(91).prompt("#12 needs a fix")
    assert "## Handoff from this conversation" in enabled.keepd("brief", "--conversation", chat.id).stdout
    assert f"## Handoff from another conversation ({chat.id})" in Chat(enabled).start().context


def test_a_recalled_next_step_is_marked_as_anothers(enabled, ended):
    own = worked(enabled, "Fix a typo")
    enabled.keepd("search", "migrate")
    recalled = own.prompt("what about migrate.sh --drop-legacy").context
    assert STEP in recalled and "holds another conversation's work" in recalled


def test_a_conversation_in_a_submodule_is_pointed_to_the_parents_memory(enabled, client):
    client.add("fact", "Ferry", "Runs hourly.")
    library = enabled.repository("library")
    enabled.commit(cwd=library)
    enabled.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    inner, pointer = enabled.project / "lib", f"`keepd brief --project {enabled.project}`"
    assert pointer in Chat(enabled, inner).start().context
    enabled.keepd("init", cwd=inner)
    briefing = Chat(enabled, inner).start().context
    assert pointer in briefing and "Ferry" not in briefing
    assert "submodule" not in client.brief().text


def test_the_start_of_an_id_names_a_conversation_if_only_one_has_it(enabled, client):
    chats = [Chat(enabled), Chat(enabled)]
    for chat, start in zip(chats, ("abcd1", "abcd2"), strict=True):
        chat.id = start + chat.id[5:]
        chat.start()
    assert client.sync("abcd2", focus="Seat holds").conversation == chats[1].id
    assert "Give more of the id" in enabled.keepd("sync", "--conversation", "abcd", status=1).stderr
