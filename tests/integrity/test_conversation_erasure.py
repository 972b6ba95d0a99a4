"""`history forget` and retention erase every copy that keepd made of a conversation, and nothing else."""

import json
import os
import pty
import shutil
import subprocess
import time

import pytest

from keepd_daemon.disk.birth_time import get_birth_time
from tests.support.chat import Chat
from tests.support.history import DAY, archive_of, at, holding, live_turn, past_conversation, ran, said
from tests.support.sandbox import BIN, wait_for
from tests.support.transcript_rows import claude

SECRET_REQUEST = "No, feed the quokka at dawn"


def list_titles(client):
    return sorted(conversation.title for conversation in client.history())


def capture_turn(chat, request=SECRET_REQUEST, command="feed quokka"):
    """Put `request` in the archive, the snapshot and the corrections queue, and `command` in the log."""
    chat.tool(command=command)
    live_turn(chat, request, "Done.", ran(command))
    chat.send("PreCompact", trigger="manual")
    chat.sandbox.keepd("history", cwd=chat.cwd)
    wait_for(lambda: any(path.name.endswith("-observations.md") for path in holding(chat.sandbox, command)))


def list_copies(sandbox, word="quokka"):
    return [path for path in holding(sandbox, word) if ".git" not in path.parts]


def fork_chat(original):
    fork = Chat(original.sandbox)
    shutil.copy(original.transcript, fork.transcript)
    fork.start("resume")
    return fork


def read_tool_log(sandbox):
    (path,) = sandbox.memory.glob("sessions/*-observations.md")
    return path.read_text()


def list_snapshots(sandbox, word):
    return [path for path in sandbox.memory.glob("sessions/*[0-9].md") if word in path.read_text()]


@pytest.mark.parametrize("is_history_on", [True, False])
def test_a_fork_loses_the_forgotten_original_and_keeps_its_own_turns(chat, client, is_history_on):
    sandbox = chat.sandbox
    client.set_config("history", str(is_history_on).lower())
    capture_turn(chat)
    fork = fork_chat(chat)
    capture_turn(fork, "Now groom the numbat", "groom numbat")
    assert len(list_snapshots(sandbox, "quokka")) == 2
    client.history_forget(chat.id)
    assert list_copies(sandbox) == [] and len(list_snapshots(sandbox, "numbat")) == 1
    fork.append(claude("user", "We fed the quokka", isCompactSummary=True, timestamp=at()))
    capture_turn(fork, "Then wash the bilby", "wash bilby")
    sandbox.keepd("daemon", "stop")
    assert list_copies(sandbox) == [] and list_snapshots(sandbox, "numbat") == list_snapshots(
        sandbox, "bilby"
    )


def test_a_fork_loses_the_handoff_that_quotes_the_original(chat, client):
    capture_turn(chat)
    fork = fork_chat(chat)
    client.set_config("auto_clear", "true")
    fork.fill(92).tool(command="ls")
    fork.stop()
    wait_for(lambda: any(".handoffs" in path.parts for path in list_copies(chat.sandbox)))
    client.history_forget(chat.id)
    assert list_copies(chat.sandbox) == []


def test_a_fork_made_after_forgetting_captures_only_its_own_turns(chat, client):
    capture_turn(chat)
    client.history_forget(chat.id)
    capture_turn(fork_chat(chat), "Now groom the numbat", "groom numbat")
    chat.sandbox.keepd("daemon", "stop")
    assert list_copies(chat.sandbox) == [] and list_snapshots(chat.sandbox, "numbat")


def test_forgetting_a_fork_leaves_the_original_whole(chat, client):
    capture_turn(chat)
    fork = fork_chat(chat)
    capture_turn(fork, "Now groom the numbat", "groom numbat")
    client.history_forget(fork.id)
    assert list_copies(chat.sandbox, "numbat") == []
    assert list_titles(client) == [SECRET_REQUEST] and len(list_snapshots(chat.sandbox, "quokka")) == 1


def test_a_fork_that_was_imported_first_loses_the_original(enabled, client):
    shared_turn = said(SECRET_REQUEST)
    path = past_conversation(enabled, "original", shared_turn)
    if get_birth_time(str(path)) is None:
        pytest.skip("the file system records no creation times")
    summary = [claude("user", "We fed the quokka", isCompactSummary=True, timestamp=at())]
    past_conversation(enabled, "fork", shared_turn, summary, said("Own turn"))
    client.history_import()
    past_conversation(enabled, "original", said("Later"))
    client.history_forget("original")
    assert list_copies(enabled) == [] and list_titles(client) == ["Own turn"]
    assert [turn.turn for turn in client.history_show("fork").turns] == [1]


@pytest.mark.parametrize("has_attributions", [True, False])
def test_a_search_during_another_conversation_leaves_the_tool_log(chat, client, has_attributions):
    sandbox, other = chat.sandbox, Chat(chat.sandbox)
    other.start()
    other.tool("Write", file_path="numbat.py")
    chat.tool("Grep", pattern="quokka burrow")
    other.tool("Grep", pattern="bilby burrow")
    wait_for(lambda: any(path.name.endswith("-observations.md") for path in holding(sandbox, "bilby")))
    assert all(line.startswith("- **") for line in read_tool_log(sandbox).splitlines()[3:])
    if not has_attributions:  # as 0.3.0 left it
        shutil.rmtree(archive_of(sandbox).with_name("attributions-1"))
    client.history_forget(chat.id)
    assert list_copies(sandbox) == [] and "numbat.py" in read_tool_log(sandbox)
    assert "bilby" in read_tool_log(sandbox) or not has_attributions


def test_a_dry_run_changes_no_file(chat, client):
    capture_turn(chat)
    chat.sandbox.keepd("daemon", "stop")
    client.history()  # waits for the migrations of the new daemon
    client.history_import()
    before = chat.sandbox.files(chat.sandbox.home)
    assert client.history_forget(chat.id, dry_run=True).conversations == [chat.id]
    assert chat.sandbox.json("history", "forget", "--project", "--dry-run")["conversations"] == [chat.id]
    after = chat.sandbox.files(chat.sandbox.home)
    assert [path for path in before | after if before.get(path) != after.get(path)] == []


@pytest.mark.parametrize("keeps_project_id", [True, False])
def test_a_file_with_a_damaged_header_is_erased_or_named(enabled, client, keeps_project_id):
    transcript = past_conversation(enabled, "c1", said(SECRET_REQUEST))
    past_conversation(enabled, "c2", said("Groom the numbat"))
    client.history_import()
    transcript.unlink()
    enabled.keepd("daemon", "stop")
    path = archive_of(enabled) / "c1.jsonl"
    header, rows = path.read_text().split("\n", 1)
    path.write_text(f"{header[1:] if keeps_project_id else 'damaged'}\n{rows}")
    result = enabled.keepd("history", "forget", "--project", status=0 if keeps_project_id else 1)
    assert list_copies(enabled, "numbat") == []
    if not keeps_project_id:
        assert str(path) in result.stderr
        enabled.keepd("history", "forget", "c1")
    assert list_copies(enabled) == []


def test_a_pending_transcript_is_forgotten_while_history_is_off(enabled, client):
    past_conversation(enabled, "c1", said(SECRET_REQUEST))
    past_conversation(enabled, "c2", said(SECRET_REQUEST))
    client.set_config("history", "false")
    assert client.history_forget("c1").conversations == ["c1"]
    assert enabled.json("history", "forget", "--project")["conversations"] == ["c2"]
    client.set_config("history", "true")
    assert client.history_import().transcripts == 0 and list_copies(enabled) == []


def test_a_stub_of_0_3_0_stays_forgotten(enabled, client):
    enabled.keepd("daemon", "stop")
    enabled.write(archive_of(enabled) / "c1.jsonl", '{"format":1,"conversation":"c1","forgotten":true}\n')
    past_conversation(enabled, "c1", said(SECRET_REQUEST))
    assert client.history_import().transcripts == 0 and list_copies(enabled) == []


@pytest.mark.parametrize("is_run_inside", [True, False])
def test_captures_are_erased_after_a_move(chat, is_run_inside):
    sandbox = chat.sandbox
    capture_turn(chat)
    (sandbox.home / "elsewhere").mkdir()
    moved = sandbox.project = sandbox.project.rename(sandbox.home / "elsewhere/ferry")
    output = sandbox.keepd("history", "forget", chat.id, cwd=moved if is_run_inside else sandbox.home).stdout
    if not is_run_inside:
        assert "until keepd runs in it again" in output
        assert "quokka" not in Chat(sandbox, cwd=moved).start().context
    assert list_copies(sandbox) == []


def move_while_stopped(chat):
    sandbox = chat.sandbox
    capture_turn(chat)
    sandbox.keepd("daemon", "stop")
    (sandbox.home / "elsewhere").mkdir()
    sandbox.project = sandbox.project.rename(sandbox.home / "elsewhere/ferry")


def forget_after_move(chat):
    """Forget `chat` from HOME while keepd does not know the project's new path."""
    move_while_stopped(chat)
    chat.sandbox.keepd("history", "forget", chat.id, cwd=chat.sandbox.home)
    assert list_copies(chat.sandbox)


def test_forget_project_erases_the_captures_at_the_new_path_that_it_is_given(chat):
    sandbox = chat.sandbox
    move_while_stopped(chat)
    output = sandbox.keepd("history", "forget", "--project", sandbox.project, cwd=sandbox.home).stdout
    assert list_copies(sandbox) == [] and "until keepd runs in it again" not in output


@pytest.mark.parametrize(
    "command", [("brief",), ("grep", "--sessions", "feed"), ("export", "--sessions")], ids=lambda c: c[0]
)
def test_the_first_command_after_a_move_omits_a_forgotten_conversation(chat, command):
    forget_after_move(chat)
    output = chat.sandbox.keepd(*command, status=None).stdout
    assert "quokka" not in output and list_copies(chat.sandbox) == []


def test_a_late_briefing_after_a_move_omits_a_forgotten_conversation(chat, client):
    client.remember("The pier is closed")
    forget_after_move(chat)
    briefing = Chat(chat.sandbox).prompt().context
    assert "The pier is closed" in briefing and "quokka" not in briefing


@pytest.mark.parametrize("flags", [[], ["--team"], ["--private"]])
def test_captures_of_another_worktree_are_erased(sandbox, flags):
    sandbox.keepd("init", *flags)
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", str(sandbox.home / "other"))
    chat = Chat(sandbox, cwd=sandbox.home / "other")
    capture_turn(chat)
    sandbox.keepd("history", "forget", chat.id)
    assert list_copies(sandbox) == []


def test_captures_are_erased_in_every_project_of_a_conversation(chat):
    sandbox = chat.sandbox
    capture_turn(chat)
    chat.cwd = sandbox.repository("other")
    sandbox.keepd("init", cwd=chat.cwd)
    capture_turn(chat, "Brush the quokka too", "brush quokka")
    sandbox.keepd("history", "forget", chat.id)
    assert list_copies(sandbox) == []


def test_stashed_captures_are_erased_when_the_stash_is_applied(chat):
    sandbox = chat.sandbox
    sandbox.commit()
    capture_turn(chat)
    sandbox.keepd("daemon", "stop")
    sandbox.git("stash", "--all")
    assert "a git stash" in sandbox.keepd("history", "forget", chat.id).stdout
    sandbox.git("stash", "apply")
    assert "quokka" not in Chat(sandbox).start().context and list_copies(sandbox) == []


def test_a_mistyped_retention_shows_its_count_and_is_undone_by_an_import(enabled, client):
    for name, days_ago in (("c1", 2), ("c2", 30), ("c3", 60), ("c4", 200)):
        past_conversation(enabled, name, said(f"Request of {name}", days_ago=days_ago))
    client.history_import()
    output = enabled.keepd("config", "set", "history_retention_days", "9").stdout
    assert output.index("3 conversations") < output.index("Configuration updated")
    wait_for(lambda: len(client.history()) == 1)
    client.set_config("history_retention_days", "90")
    assert client.history_import().conversations == 2
    assert list_titles(client) == ["Request of c1", "Request of c2", "Request of c3"]


def test_a_retention_that_is_declined_in_a_terminal_deletes_nothing(enabled, client):
    past_conversation(enabled, "c1", said("Chart the harbour", days_ago=30))
    client.history_import()
    controller, terminal = pty.openpty()
    os.write(controller, b"n\n")
    command = [BIN / "keepd", "config", "set", "history_retention_days", "9"]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    result = subprocess.run(command, cwd=enabled.project, env=enabled.env, timeout=60, check=False, **streams)
    output = os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    assert result.returncode == 1 and b"deletes 1 conversation." in output
    client.history_import()  # applies the retention
    assert list_titles(client) == ["Chart the harbour"]


def test_an_expired_conversation_that_is_then_forgotten_is_not_restored(enabled, client):
    past_conversation(enabled, "c1", said(SECRET_REQUEST, days_ago=30))
    client.set_config("history_retention_days", "9")
    client.history_import()
    assert client.history_forget("c1").conversations == ["c1"]
    client.set_config("history_retention_days", "90")
    assert client.history_import().transcripts == 0 and list_copies(enabled) == []


def test_an_import_restores_what_0_3_0_expired(enabled, client):
    past_conversation(enabled, "c1", said("Chart the harbour", days_ago=30))
    client.history_import()
    enabled.keepd("daemon", "stop")
    path = archive_of(enabled) / "c1.jsonl"
    header, *rows, progress = map(json.loads, path.read_text().splitlines())
    stub = [header, {"kind": "erased", "erased": [row["id"] for row in rows]}, progress]
    path.write_text("".join(json.dumps(row) + "\n" for row in stub))
    client.set_config("history_retention_days", "9")
    assert client.history_import().conversations == 0
    client.set_config("history_retention_days", "90")
    assert client.history_import().conversations == 1 and list_titles(client) == ["Chart the harbour"]


@pytest.mark.parametrize("is_history_on", [True, False])
def test_an_expired_conversation_loses_its_digest_and_captures(chat, client, is_history_on):
    sandbox = chat.sandbox
    client.set_config("history", str(is_history_on).lower())
    chat.tool(command="feed quokka")
    chat.prompt(SECRET_REQUEST)
    chat.append(*said(SECRET_REQUEST, days_ago=40))
    chat.stop()
    chat.send("PreCompact", trigger="manual")
    assert "quokka" in client.history_digest(chat.id).text
    sandbox.keepd("daemon", "stop")
    if not is_history_on:
        (path,) = sandbox.state.glob("conversations/*.json")
        state = json.loads(path.read_text())
        path.write_text(
            json.dumps(
                state | {"last_event_at": time.time() - 40 * DAY, "started_at": time.time() - 41 * DAY}
            )
        )
        for capture in sandbox.memory.glob("sessions/*-observations.md"):
            capture.unlink()  # its name has today's date
    client.set_config("history_retention_days", "30")
    wait_for(lambda: list_copies(sandbox) == [])
    assert "no conversation" in sandbox.keepd("history", "digest", chat.id, status=1).stderr
