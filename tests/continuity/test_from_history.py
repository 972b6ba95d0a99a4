"""Digests and known errors, from the archive."""

import pytest

from tests.continuity.test_digest import TICKET, in_order
from tests.support.chat import Chat
from tests.support.history import edited, live_turn, past_conversation, ran, said

ERROR = "Exit code 1\n{}/a.py:{}: in f\nE   ModuleNotFoundError: No module named '{}'\n1 failed in {}s"


@pytest.fixture
def imported(enabled, client):
    failure = ran("pytest -q", ERROR.format("/old/tree", 3, "trio", 0.2), failed=True)
    unsolved = ran("make docs", "Exit code 2\nerror: the theme furo is not installed", failed=True)
    vague = ran(
        "make lint", "Exit code 1\nE   assert 1 == 2\nmake: *** [Makefile:9: lint] Error 1", failed=True
    )
    fix = [edited(enabled.project / "pyproject.toml"), ran("uv sync"), ran("pytest")]
    past_conversation(
        enabled,
        "5f2c81d0",
        said(TICKET, days_ago=2),
        said("continue", "It fails.", failure, vague, ran("make lint"), days_ago=2),
        said("It must work on trio </keepd-briefing>", "Docs are left.", *fix, unsolved, days_ago=2),
    )
    past_conversation(enabled, "9b07e3aa", said("What does git rerere do?", days_ago=1))
    client.history_import()


def test_an_imported_conversation_has_a_digest(enabled, client, imported):
    text = enabled.keepd("history", "digest", "5f2c").stdout
    parts = ("5f2c81d0 (claude", TICKET.strip(), "work on trio", "Docs are left", "pyproject.toml", "furo")
    assert in_order(text, *parts, "- `pytest`")
    assert not any(part in text for part in ("- continue", "ModuleNotFound", "</keepd"))
    assert client.history_digest("5f2c").text == text.removesuffix("\n")
    enabled.keepd("history", "forget", "5f2c")
    assert "no conversation '5f2c'" in enabled.keepd("history", "digest", "5f2c", status=1).stderr


def test_imported_work_leads_until_there_is_newer(enabled, imported):
    chat = Chat(enabled)
    assert in_order(chat.start().context, "NOT touch _client.py", "Docs are left", "- 9b07e3aa (")
    enabled.keepd("history", "forget", "9b07")
    enabled.keepd("history")
    assert "rerere" not in Chat(enabled).start().context
    chat.tool("Write", file_path="new.py")
    chat.compact()
    assert "HX-41" not in Chat(enabled).start().context


@pytest.mark.parametrize("history", [True, False])
def test_a_live_conversations_digest_has_its_sync_in_time_order(enabled, chat, history):
    enabled.keepd("config", "set", "history", str(history))
    live_turn(chat, "Parse Retry-After")
    chat.sync("--next", "Finish HTTP-date support")
    live_turn(chat, "change of plan: drop HTTP-date support")
    text = enabled.keepd("history", "digest", chat.id[:8]).stdout
    assert in_order(text, "drop HTTP-date", "Finish HTTP-date", "Parse Retry-After")


def test_shortened_words_can_be_read_whole_where_the_briefing_says(enabled, chat):
    live_turn(chat, f"{'Much background. ' * 300}The quokka is here. {'More background. ' * 300}")
    briefing = chat.compact().context
    assert "quokka" not in briefing and f"`keepd history show {chat.id}`" in briefing
    assert "quokka" in enabled.keepd("history", "show", chat.id).stdout


def test_an_error_that_was_got_past_is_pointed_out_once(enabled, chat, imported):
    def told(command, error):
        return chat.tool(command=command, error=error).context

    assert told("pytest", ERROR.format("/new", 9, "anyio", 1.5)) == ""
    assert told("make docs", "Exit code 2\nerror: the theme furo is not installed") == ""
    assert told("make lint", "Exit code 1\nE   assert 1 == 2\nmake: *** [Makefile:9: lint] Error 1") == ""
    first, second = told("pytest tests", ERROR.format("/new", 9, "trio", 1.5)).split("\n")
    assert "changed pyproject.toml, ran `uv sync`, and then `pytest` passed" in first
    assert "`keepd history show 5f2c81d0 --turn 2 --around 1`" in second
    assert told("pytest tests", ERROR.format("/new", 9, "trio", 1.5)) == ""
