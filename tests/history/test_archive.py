"""Importing, listing, searching and reading, through a real daemon."""

import hashlib
import json
import shutil
import stat

import pytest

from keepd import KeepdError
from keepd.hook import hook_command
from tests.support.history import archive_of, at, edited, live_turn, past_conversation, ran, said
from tests.support.sandbox import wait_for
from tests.support.transcript_rows import (
    claude,
    claude_call,
    codex_header,
    codex_id,
    codex_turn,
    encoded,
    gemini,
    written,
)


def ids(found):
    return [each.conversation for each in found]


def items(client, conversation):
    return [
        [(item.kind, item.text) for item in turn.items] for turn in client.history_show(conversation).turns
    ]


@pytest.fixture
def two(sandbox, client):
    failure = ran("pytest -q", "Exit code 1\n" + "noise\n" * 50 + "E   assert 3 == 4", failed=True)
    commit = ran("git commit -m 'Round the tax'", "[main 1a2b3c4] Round the tax\n 1 file changed")
    work = said(
        "Round per line", "Rounded.", failure, edited(sandbox.project / "src/tax.py"), commit, days_ago=20
    )
    past_conversation(sandbox, "aaaa-1", said("Why is the total off?", days_ago=20), work)
    past_conversation(sandbox, "aaaa-2", said("Paint the pier", "Teal.", days_ago=1, gitBranch="paint"))
    client.history_import()


def test_nothing_old_is_read_until_the_user_asks(enabled):
    past_conversation(enabled, "c1", said("Chart the harbour"))
    assert "1 past conversation (1 kB) can be imported" in enabled.keepd("status").stdout
    assert "can be imported" in enabled.keepd("history").stdout
    assert "Would read 1 transcript" in enabled.keepd("history", "import", "--dry-run").stdout
    assert not archive_of(enabled).exists()
    assert "Imported 1 turn of 1 conversation" in enabled.keepd("history", "import").stdout
    assert "can be imported" not in enabled.keepd("status").stdout
    (row,) = enabled.json("history", "search", "harbours")
    assert list(row) == [
        "conversation",
        "host",
        "title",
        "started",
        "updated",
        "branch",
        "project",
        "turn",
        "snippet",
    ]
    assert (row["title"], row["turn"], row["project"]) == ("Chart the harbour", 1, str(enabled.project))


def test_what_is_kept(two, sandbox, client):
    first, second = client.history_show("aaaa-1").turns
    assert [item.kind for item in second.items] == [
        "request",
        "command",
        "edit",
        "command",
        "commit",
        "reply",
    ]
    assert second.items[1].failed and second.items[1].error.endswith("E   assert 3 == 4")
    assert second.items[2].files == ("src/tax.py",) and first.turn == 1
    text = (archive_of(sandbox) / "aaaa-1.jsonl").read_text()
    assert json.loads(text.split("\n")[0])["format"] == 1 and "Round per line" in text
    assert "file contents" not in text and "1 file changed" not in text
    for folder in (archive_of(sandbox), sandbox.state / "history-index"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "21"),
        *(({"since": since}, "2") for since in ("7d", "yesterday", "last week", "2 Weeks ago")),
        ({"since": "today"}, ""),
        ({"until": "10d"}, "1"),
        ({"host": "Claude Code"}, "21"),
        ({"host": "codex"}, ""),
        ({"branch": "paint"}, "2"),
        *(({"file": file}, "1") for file in ("src/tax.py", "./src/", "tax.py")),
        ({"file": "ax.py"}, ""),
        *(({"commit": sha}, "1") for sha in ("1A2B", "1a2b3c4" + "0" * 33)),
        ({"commit": "abcdef0"}, ""),
    ],
)
def test_filters(two, client, filters, expected):
    assert ids(client.history(**filters)) == [f"aaaa-{digit}" for digit in expected]
    assert sorted(ids(client.history_search("pier total", **filters))) == sorted(
        f"aaaa-{n}" for n in expected
    )


def test_mistakes_are_named(two, sandbox, client):
    for arguments, words in [
        (["show", "aaaa"], "Several conversations"),
        (["show", "b"], "no conversation 'b'"),
        (["show", "aaaa-1", "--turn", "3"], "turns are 1 to 2"),
        (["--since", "soon"], "not a date"),
        (["--host", "vim"], "not a host"),
        (["--commit", "what"], "not a commit"),
        (["forget"], "Name a conversation"),
        (["forget", "--all"], "Name a conversation"),
    ]:
        assert words in sandbox.keepd("history", *arguments, status=1).stderr
    assert [turn.turn for turn in client.history_show("aaaa-1", 2).turns] == [2]
    assert [turn.turn for turn in client.history_show("aaaa-1", 2, around=5).turns] == [1, 2]


def test_relative_dates_in_other_commands(enabled, client):
    entry = client.add("fact", "Tide", "High at noon.")
    assert [hit.id for hit in client.search("tide", since="7d")] == [entry.id]
    assert client.search("tide", until="yesterday") == [] and len(client.list("fact", since="last week")) == 1


def test_a_file_is_found_across_worktrees(sandbox, client):
    sandbox.commit()
    other = sandbox.home / "other"
    sandbox.git("worktree", "add", "-q", str(other))
    gone = sandbox.project / ".claude/worktrees/gone"
    for name, cwd in (("c1", other), ("c2", gone)):
        past_conversation(sandbox, name, said("Fix it", "Fixed.", edited(cwd / "src/tax.py")), cwd=cwd)
    client.history_import()
    assert ids(client.history(file=str(sandbox.project / "src/tax.py"))) == ["c2", "c1"]


def test_every_host_and_only_this_project_without_all(sandbox, client):
    here, header = str(sandbox.project), {"sessionId": "g1"}
    header["projectHash"] = hashlib.sha256(here.encode()).hexdigest()
    written(
        sandbox.home / ".codex/sessions/rollout-1.jsonl", codex_header(1, cwd=here), *codex_turn(2, "Buoy")
    )
    written(
        sandbox.home / ".gemini/tmp/x/chats/session-1.json",
        header | {"messages": [gemini("m", "user", "Buoy")]},
    )
    past_conversation(sandbox, "elsewhere", said("Buoy"), cwd=sandbox.home / "gone")
    assert client.history_import().conversations == 2
    assert client.history_import(all_projects=True).conversations == 1
    assert set(ids(client.history_search("buoy"))) == {codex_id(1), "g1"}
    assert len(client.history_search("buoy", all_projects=True)) == 3


def test_repeats_count_once(sandbox, client):
    shared = said("Shared start")
    path = past_conversation(sandbox, "parent", shared)
    past_conversation(sandbox, "fork", shared, said("Own way"))
    assert client.history_import().turns == 2
    before = sandbox.files(archive_of(sandbox))
    assert client.history_import().transcripts == 0 and sandbox.files(archive_of(sandbox)) == before
    path.write_bytes(b'{"torn\n' + path.read_bytes())
    past_conversation(sandbox, "parent", said("And more"))
    imported = client.history_import()
    assert (imported.turns, imported.skipped_rows) == (1, 1)
    assert [turn[0][1] for turn in items(client, "parent")] == ["Shared start", "And more"]
    assert items(client, "fork") == [[("request", "Own way"), ("reply", "Done.")]]


def test_a_subagents_work_joins_its_parents_turn(sandbox, client):
    path = past_conversation(sandbox, "c1", *(said(f"Step {n}", days_ago=n) for n in (5, 3, 1)))
    rows = said("Do the survey", "Found a wreck.", days_ago=2, isSidechain=True, cwd=str(sandbox.project))
    written(path.with_suffix("") / "subagents/agent-1.jsonl", *rows)
    client.history_import()
    assert [(hit.conversation, hit.turn) for hit in client.history_search("wreck")] == [("c1", 2)]
    assert client.history_search("survey") == []


def test_a_live_turn_is_kept_unasked_and_not_again_by_an_import(chat, client):
    sync = claude_call("mcp__keepd__sync", {}, "Saved")
    live_turn(chat, "<keepd-briefing>Old news</keepd-briefing>Dredge the channel", "Dredged.", sync)
    path = archive_of(chat.sandbox) / f"{chat.id}.jsonl"
    wait_for(lambda: path.exists() and b"Dredged" in path.read_bytes())
    live_turn(chat, "/memory-sync", "Saved.")
    expected = [[("request", "Dredge the channel"), ("sync", ""), ("reply", "Dredged."), ("reply", "Saved.")]]
    assert items(client, chat.id) == expected
    shutil.copy(chat.transcript, past_conversation(chat.sandbox, chat.id))
    assert client.history_import().conversations == 0 and items(client, chat.id) == expected


def test_a_host_without_a_transcript_is_kept_from_its_events(enabled, client):
    for event in (
        {"hook_event_name": "beforeSubmitPrompt", "prompt": "Mend the net <private>quokka</private>"},
        {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_input": {"command": "make net"}},
        {"hook_event_name": "afterAgentResponse", "text": "Mended."},
    ):
        payload = event | {"conversation_id": "e1", "workspace_roots": [str(enabled.project)]}
        enabled.run("sh", "-c", hook_command("cursor"), stdin=json.dumps(payload))
    assert items(client, "e1") == [
        [("request", "Mend the net"), ("command", "make net"), ("reply", "Mended.")]
    ]


@pytest.mark.parametrize(
    "damaged", ["2/catalog.sqlite3", "2/text/meta.json", "2/text/*.term", "2/text/*.store"]
)
def test_a_damaged_index_is_built_anew(two, sandbox, client, damaged):
    sandbox.keepd("daemon", "stop")
    (path,) = (sandbox.state / "history-index").glob(damaged)
    path.write_bytes(b"not what it was" * 100)
    assert ids(client.history_search("teal")) == ["aaaa-2"]


def test_the_index_follows_what_people_do_to_the_files(two, sandbox, client):
    shutil.rmtree(sandbox.state / "history-index")
    assert ids(client.history_search("teal")) == ["aaaa-2"]
    (archive_of(sandbox) / "aaaa-2.jsonl").unlink()
    assert client.history_search("teal") == []
    path = archive_of(sandbox) / "aaaa-1.jsonl"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"\r\nstray words")
    past_conversation(sandbox, "aaaa-1", said("Onwards"))
    client.history_import()
    assert len(items(client, "aaaa-1")) == 3
    assert "aaaa-1.jsonl has lines that cannot be read: 1" in sandbox.keepd("status").stdout


def test_a_newer_file_is_left_alone(two, sandbox, client):
    newer = sandbox.write(archive_of(sandbox) / "c3.jsonl", '{"format": 2}\n')
    past_conversation(sandbox, "c3", said("More"))
    assert "newer keepd" in client.history_import().problems[0].message
    assert newer.read_text() == '{"format": 2}\n' and len(client.history()) == 2
    with pytest.raises(KeepdError, match="no conversation"):
        client.history_show("c3")


def test_history_follows_a_project_that_moves(enabled):
    past_conversation(enabled, "c1", said("Chart the harbour"))
    enabled.keepd("history", "import")
    moved = enabled.project.rename(enabled.home / "moved")
    assert len(enabled.json("history", "search", "harbour", cwd=moved)) == 1


def test_doctor_names_a_transcript_that_yielded_nothing(enabled, client):
    path = past_conversation(enabled, "drifted", [claude("utterance", "Hello", timestamp=at())])
    path.with_name("unknown.jsonl").write_bytes(encoded({"speaker": "user"}))
    client.history_import()
    report = enabled.run("keepd", "doctor").stdout
    assert "drifted.jsonl" in report and "unknown.jsonl" in report and client.history() == []
