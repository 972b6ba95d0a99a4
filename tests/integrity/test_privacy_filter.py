"""What the privacy filter and the mask let into history, snapshots and git."""

import pytest

from tests.support.chat import Chat
from tests.support.history import holding, live_turn
from tests.support.sandbox import wait_for

CONFIG = "project/.ai/memory/.memory-config.md"


def get_archived_text(chat, request, reply="Done."):
    live_turn(chat, request, reply)
    chat.compact()
    return wait_for_history(chat)


def wait_for_history(chat):
    return wait_for(lambda: chat.sandbox.keepd("history", "show", chat.id, status=None).stdout)


def test_a_word_given_as_a_password_is_masked(enabled, chat):
    assert "password: [masked]" in get_archived_text(chat, "Log in to staging with password: Sunshine")
    chat.sync("--summary", "Staging takes password: Sunshine", "--focus", "password: Sunshine")
    assert holding(enabled, "sunshine") == []


def test_an_upper_case_block_is_hidden(enabled, chat):
    assert "Paint the pier" in get_archived_text(chat, "Paint the pier <PRIVATE>for the quokka</PRIVATE>")
    assert holding(enabled, "quokka") == []


def test_a_prompt_that_quotes_a_tag_is_kept_whole(enabled, chat):
    request = "No, use `<private>` for secrets. Then paint the pier."
    chat.tool("Bash", command="grep '`<private>`' notes.md")
    assert request in get_archived_text(chat, request)
    assert "Then paint the pier." in Chat(enabled).start().context
    assert enabled.json("status")["problems"] == []


def test_an_entry_that_quotes_a_tag_hides_no_later_entry(enabled, client):
    client.add("fact", "Tags", "Use `<private>` for secrets.")
    client.add("fact", "Berth", "Four metres. <private>Quokka.</private>")
    client.add("fact", "Ramp", "It ices over.")
    assert [entry.body for entry in client.list("fact")] == [
        "Use `<private>` for secrets.",
        "Four metres.",
        "It ices over.",
    ]
    assert "It ices over." in enabled.keepd("export").stdout


def test_a_reply_that_opens_with_a_rule_is_kept(chat):
    assert "the cache works" in get_archived_text(chat, "Cache the tables", "---\nSummary: the cache works")


def test_an_unreadable_history_setting_keeps_nothing(enabled, client):
    enabled.write(CONFIG, "---\nhistory: false.\n---\n")
    live_turn(Chat(enabled), "Paint the pier")
    enabled.keepd("daemon", "stop")  # which archives every pending turn
    assert client.history() == []
    assert "history is false" in client.status().problems[0].message


@pytest.mark.parametrize(
    "content, key",
    [
        ("---\nhistory = false\n---\n", "history"),
        ("---\nhistroy: false\n---\n", "history"),
        ("---\nhistory: false\n", "history"),
        ("history: false\n", "history"),
        ("---\nauto_load: true\n---\nhistory: false\n", "history"),
        ("---\n<<<<<<< HEAD\nhistory: false\n=======\nhistory: true\n>>>>>>> other\n---\n", "history"),
        ("---\nhistory_exclude: [~/clients\n---\n", "history"),
        ("---\nsecret_patterns: ['acme_(']\n---\n", "history"),
        (b"---\nhistory: false # \xe9\n---\n", "history"),
        ("---\nobservation_detail: none\n---\n", "observation_hook"),
    ],
)
def test_an_unreadable_privacy_setting_takes_its_safer_value(sandbox, client, content, key):
    sandbox.write(CONFIG, content)
    config = client.config()
    assert {setting.key: setting.value for setting in config.settings}[key] is False
    assert any(f"{key} is false" in problem.message for problem in config.problems)


@pytest.mark.parametrize("flag", ["--category", "--tag"])
def test_a_likely_secret_in_a_label_is_refused(enabled, flag):
    result = enabled.keepd(
        "add", "fact", "Staging", "Port 8443.", flag, "DB_PASSWORD=hunter2hunter2", status=1
    )
    assert "A category or tag seems to hold a password" in result.stderr
    assert not any(b"hunter2" in data for data in enabled.files().values())
