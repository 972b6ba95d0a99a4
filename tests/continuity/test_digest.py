"""The next context can go on with the work, though the agent never synced."""

import uuid

import pytest

from tests.guard.test_snapshots import snapshot, worked
from tests.support.chat import Chat, usage_row
from tests.support.sandbox import wait_for

BACKGROUND = "The uploader gives up too soon, and the support queue shows it. " * 12
TICKET = f"HX-41: add retries to the transport. {BACKGROUND}Do NOT touch _client.py. {BACKGROUND}"
FILLER = ["looks good", "continue", "run the tests", "keep going", "next"]
PYTEST = "\n".join(
    [
        "Exit code 1",
        "=== test session starts ===",
        "platform linux -- Python 3.12.1, pytest-8.0.0",
        *(f"tests/test_{number}.py ...." for number in range(30)),
        "E   AssertionError: no running event loop",
        "=== 1 failed in 0.2s ===",
    ]
)


def user_row(content, **fields):
    return {"type": "user", "uuid": str(uuid.uuid4()), "message": {"content": content}, **fields}


def tool_rows(name, result, failed=False, **arguments):
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}
    outcome = {"type": "tool_result", "tool_use_id": call["id"], "content": result, "is_error": failed}
    return {"type": "assistant", "uuid": str(uuid.uuid4()), "message": {"content": [call]}}, user_row(
        [outcome]
    )


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.fixture
def unsynced(chat):
    """Known from its hooks alone, as on a host that writes no transcript."""
    chat.prompt(TICKET)
    chat.tool("Write", file_path=f"{chat.cwd}/retry.py")
    chat.tool(command="ruff check .")
    chat.tool(command="grep -rn backoff src", error="Exit code 1")
    chat.stop("Should I use asyncio or anyio?")
    for prompt in ["anyio", "No, it must work on trio", *FILLER]:
        chat.prompt(prompt)
    chat.tool(command="pytest tests", error=PYTEST)
    chat.stop("One test still fails.")
    return chat


@pytest.mark.parametrize("way", ["compact", "clear", "another"])
def test_the_users_words_and_the_state_of_the_work_come_back(enabled, unsynced, way):
    if way == "compact":
        briefing = unsynced.compact().context
    elif way == "clear":
        unsynced.send("SessionEnd", reason="clear")
        briefing = Chat(enabled).start("clear").context
    else:
        snapshot(unsynced, "still fails")
        briefing = Chat(enabled).start().context
    said = ("HX-41", "NOT touch _client.py", "anyio (asked: Should I use asyncio or anyio?)", "work on trio")
    assert in_order(briefing, *said, "One test still fails", "retry.py", "E AssertionError", "`ruff check .`")
    assert not any(text in briefing for text in [*(f"- {text}\n" for text in FILLER), "platform", "grep"])


def test_long_requests_are_shortened_before_any_is_dropped(enabled):
    chat = Chat(enabled)
    chat.append(user_row(TICKET), *(user_row(f"Request {n} is this. {BACKGROUND}") for n in range(60)))
    briefing = chat.compact().context
    assert in_order(briefing, "HX-41", "NOT touch _client.py", *(f"Request {n} is" for n in range(60)))
    assert "(Shortened. " in briefing and len(briefing.encode()) <= 10_000


def test_a_conversation_that_keepd_meets_late_is_read_from_its_start(enabled):
    chat = Chat(enabled)
    refusal = "The user doesn't want to proceed. The user said:\nkeep the old flag"
    chat.append(
        user_row("Implement the following plan:\n\n# Retry with jitter"),
        *tool_rows("Edit", refusal.replace("The user said", "To tell you how, the user said"), True),
        *tool_rows("Bash", "[main 1a2b3c4] Add jitter", command="git commit -am 'Add jitter'"),
        *[usage_row(5000, text="x" * 100_000)] * 30,
        user_row("Now the docs <private>wombat</private>"),
    )
    briefing = chat.compact().context
    assert in_order(briefing, "Retry with jitter", "(refused Edit) keep the old flag", "the docs", "1a2b3c4")
    assert briefing.count("Now the docs") == 1 and "wombat" not in snapshot(chat).read_text()


def test_the_hosts_summary_is_passed_on_but_not_back(enabled, unsynced):
    unsynced.compact()
    summary = "1. Primary Request: retries\n7. Pending Tasks:\n- Honour Retry-After\n8. Current Work: jitter"
    unsynced.append(user_row(summary, isCompactSummary=True))
    snapshot(unsynced, "Honour Retry-After")  # no event tells of it
    another = Chat(enabled).start().context
    assert "Honour Retry-After" in another and "Primary Request" not in another
    assert "Honour Retry-After" not in unsynced.compact().context


@pytest.mark.parametrize(
    "later, fixed",
    [
        ("pytest -q", True),
        ("uv run pytest tests/api -x", True),
        ("pytest tests/web", False),
        ("pytest tests/api -k other", False),
        ("pytest | tail", False),
    ],
)
def test_a_failure_stays_until_a_run_that_covers_it_passes(chat, later, fixed):
    chat.tool(command="pytest tests/api/test_a.py", error=PYTEST)
    chat.tool(command=later)
    assert ("AssertionError" not in chat.compact().context) == fixed


def test_an_aside_does_not_displace_real_work(enabled, unsynced):
    unsynced.send("SessionEnd", reason="other")
    snapshot(unsynced, "still fails")
    aside = worked(enabled, "What does git rerere do?")
    aside.send("SessionEnd", reason="other")
    briefing = Chat(enabled).start().context
    assert in_order(briefing, "HX-41", f"- {aside.id} (") and briefing.count("rerere") == 1


def test_the_goal_outlives_a_conversation_that_was_only_told_to_continue(enabled, unsynced):
    unsynced.send("SessionEnd", reason="clear")
    second = Chat(enabled)
    second.start("clear")
    second.prompt("continue")
    second.tool("Write", file_path="jitter.py")
    for briefing in (second.compact().context, Chat(enabled).start().context):
        assert in_order(briefing, "NOT touch _client.py", "jitter.py")


def test_a_closing_word_does_not_displace_the_summary(chat, enabled):
    chat.sync("--summary", "An early account of the first half of it")
    chat.sync("--summary", "Retries work on trio, with jitter and a cap")
    chat.sync("--summary", "Finished.")
    briefing = Chat(enabled).start().context
    assert "with jitter and a cap\nLater: Finished." in briefing and "early account" not in briefing


def test_what_was_said_after_a_sync_stands_above_it(chat, enabled):
    chat.prompt("Parse Retry-After")
    chat.fill(86).sync("--next", "Finish HTTP-date support")
    assert "up to the last sync" in chat.prompt("change of plan: drop HTTP-date support").context
    chat.sync("--done", "Seconds are parsed")  # which leaves the next steps as they were
    handoff = enabled.keepd("handoff", "--conversation", chat.id).stdout
    for text in (chat.compact().context, Chat(enabled).start().context, handoff):
        assert in_order(text, "after the sync", "drop HTTP-date", "Finish HTTP-date")
    chat.sync("--next", "Remove the date parser")
    briefing = chat.compact().context
    assert "after the sync" not in briefing and in_order(briefing, "date parser", "Parse Retry", "drop HTTP")


def test_a_sync_is_invited_once_a_cycle_at_a_commit_after_much_work(chat, enabled):
    def invited(edits):
        for number in range(edits):
            assert not chat.tool("Edit", file_path=f"{number}.py").context
        assert not chat.tool(command="echo git commit").context
        reply = chat.tool(command="git add -A && git commit -m Work")
        assert not chat.stop().blocked and "\n" not in reply.context
        return "`sync` tool" in reply.context

    assert [invited(1), invited(7), invited(0)] == [False, True, False]
    chat.use(5000).sync("--summary", "Saved")
    chat.compact()
    assert not invited(0)
    enabled.keepd("config", "set", "suggest_sync", "false")
    assert not invited(8)
    enabled.keepd("config", "unset", "suggest_sync")
    assert wait_for(lambda: invited(0))
