"""What is private, paused, excluded, forgotten, purged or expired is on no disk of keepd's."""

import json
import os
import shutil
import time

import pytest

from keepd import KeepdError
from tests.support.chat import Chat
from tests.support.history import archive_of, at, holding, live_turn, past_conversation, ran, said
from tests.support.sandbox import wait_for
from tests.support.transcript_rows import claude, claude_call


def titles(client, **filters):
    return [past.title for past in client.history(**filters)]


def test_private_text_and_credentials_reach_no_file(enabled, client):
    client.set_config("secret_patterns", r"wombat\d+")
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    text = f"harbour <private>quokka</private> wombat77 {token}"
    calls = [
        ran(f"echo {text}", f"Exit code 1\nerror: {text}", failed=True),
        ran("git commit -m x", f"[main 1a2b3c4] {text}"),
        ran("cat > notes.md <<EOF\nquokka\nEOF"),
        claude_call("TodoWrite", {"todos": [{"content": text, "status": "pending"}]}, "ok"),
        claude_call("ExitPlanMode", {"plan": text}, "ok"),
        claude_call("AskUserQuestion", {}, "ok", toolUseResult={"answers": {text: text}}),
        claude_call("Write", {"file_path": "/tmp/wombat77.txt", "content": "quokka"}, "ok"),
        [claude("user", text, isCompactSummary=True), claude("custom-title", customTitle=text)],
    ]
    past_conversation(enabled, "c1", said(text, text, *calls, gitBranch="wombat77"), said("<private>quokka"))
    client.history_import()
    kinds = {item.kind for turn in client.history_show("c1").turns for item in turn.items}
    assert kinds >= {"request", "reply", "command", "commit", "tasks", "plan", "answer", "summary", "title"}
    assert enabled.state / "history-index/2/text" in holding(enabled, "harbour")
    assert [
        path for word in ("quokka", "wombat77", token[4:].lower()) for path in holding(enabled, word)
    ] == []


def test_a_live_conversation_is_masked_by_its_projects_patterns(chat, client):
    client.set_config("secret_patterns", r"wombat\d+")
    live_turn(chat, "Use wombat77 here")
    assert titles(client) == ["Use [masked] here"] and holding(chat.sandbox, "wombat77") == []


@pytest.mark.parametrize("flags", [[], ["--here"]])
def test_what_was_said_during_a_pause_stays_out(chat, client, flags):
    sandbox = chat.sandbox
    live_turn(chat, "Before")
    sandbox.keepd("pause", *flags)
    live_turn(chat, "About the quokka")
    past_conversation(sandbox, "unseen", said("A quokka again"))
    sandbox.keepd("resume")
    client.history_import()
    chat.append(claude("assistant", "The quokka, as I said", timestamp=at()))
    chat.append(claude("user", "We spoke of a quokka", isCompactSummary=True, timestamp=at()))
    chat.append({"type": "ai-title", "aiTitle": "Quokka"})
    live_turn(chat, "After")
    shutil.copy(chat.transcript, past_conversation(sandbox, "fork"))
    client.history_import()
    kept = [item.text or item.kind for turn in client.history_show(chat.id).turns for item in turn.items]
    assert kept == ["Before", "Done.", "gap", "After", "Done."] and titles(client) == ["Before"]
    assert [path for path in holding(sandbox, "quokka") if "history" in str(path)] == []
    shutil.rmtree(archive_of(sandbox))
    client.history_import()
    assert client.history() and client.history_search("quokka") == []


def test_a_pause_holds_for_a_host_without_a_transcript(chat, client):
    chat.sandbox.keepd("pause")
    chat.prompt("About the quokka")
    chat.sandbox.keepd("resume")
    chat.stop("The quokka is well.")
    chat.prompt("After")
    chat.stop("Done.")
    assert [item.text for item in client.history_show(chat.id).turns[0].items] == ["After", "Done."]


def test_a_pause_of_an_earlier_version_is_respected(chat, client):
    sandbox = chat.sandbox
    sandbox.keepd("pause")
    live_turn(chat, "About the quokka")
    sandbox.keepd("daemon", "stop")
    sandbox.write(
        sandbox.state / "pause.json", json.dumps({"format": 1, "everywhere": False, "projects": []})
    )
    live_turn(chat, "After")
    assert titles(client) == ["After"] and client.history_search("quokka") == []


def test_a_pause_here_leaves_other_projects_alone(enabled, client):
    enabled.keepd("pause", "--here")
    past_conversation(enabled, "c1", said("Elsewhere"), cwd=enabled.repository("other"))
    client.history_import(all_projects=True)
    assert titles(client, all_projects=True) == ["Elsewhere"]


def test_history_can_be_off(chat, client):
    client.set_config("history", "false")
    live_turn(chat, "About the quokka")
    with pytest.raises(KeepdError, match="History is off"):
        client.history_import()
    assert client.history() == [] and not archive_of(chat.sandbox).exists()
    client.set_config("history", "true")
    live_turn(chat, "After")
    assert titles(client) == ["After"] and client.history_search("quokka") == []


def test_a_project_without_a_memory_is_not_kept_live(sandbox, client):
    live_turn(Chat(sandbox), "About the quokka")
    assert client.history() == [] and not archive_of(sandbox).exists()


def test_excluded_folders(sandbox, client):
    client.set_config("history_exclude", "~/clients", global_scope=True)
    past_conversation(sandbox, "c1", said("Quokka"), cwd=sandbox.repository("clients"))
    past_conversation(sandbox, "c2", said("Quokka"), cwd=sandbox.home / "clients/gone")
    past_conversation(sandbox, "c3", said("Mine"))
    assert client.history_import(all_projects=True).excluded == 2
    assert titles(client, all_projects=True) == ["Mine"] and holding(sandbox, "quokka") == []


def test_forgetting_reaches_every_capture_and_lasts(chat, client):
    sandbox, other = chat.sandbox, Chat(chat.sandbox)
    for each, animal in ((chat, "quokka"), (other, "numbat")):
        each.tool(command=f"feed {animal}")
        live_turn(each, f"No, use the {animal} instead", "Done.", ran(f"feed {animal}"))
        each.send("PreCompact", trigger="manual")
    client.history_search("quokka")
    wait_for(lambda: len(holding(sandbox, "quokka")) >= 6)  # archive, index, snapshot, state and two logs
    wait_for(lambda: len(holding(sandbox, "numbat")) >= 6)
    assert client.history_forget(chat.id[:8], dry_run=True).conversations == [chat.id]
    assert len(client.history()) == 2
    client.history_forget(chat.id[:8])
    assert holding(sandbox, "quokka") == []
    for name in (chat.id, "fork"):
        shutil.copy(chat.transcript, past_conversation(sandbox, name))
    live_turn(chat, "Go on")
    client.history_import()
    assert [past.conversation for past in client.history()] == [other.id]
    assert holding(sandbox, "quokka") == [] and len(holding(sandbox, "numbat")) >= 6


def test_forgetting_by_date_and_by_project(sandbox, client):
    gone = sandbox.home / "gone"
    past_conversation(sandbox, "c1", said("Old", days_ago=40))
    past_conversation(sandbox, "c2", said("Long", days_ago=40), said("Still going"))
    past_conversation(sandbox, "c3", said("Far", days_ago=40), cwd=gone)
    client.history_import(all_projects=True)
    assert sandbox.json("history", "forget", "--before", "30d")["conversations"] == ["c1"]
    sandbox.keepd("--project", str(sandbox.project), "history", "forget", status=1)
    assert sandbox.json("history", "forget", "--project", str(gone))["conversations"] == ["c3"]
    assert sandbox.json("history", "forget", "--project")["conversations"] == ["c2"]
    assert client.history_import(all_projects=True).transcripts == 0 == len(client.history(all_projects=True))


def test_forgetting_reaches_what_was_never_imported(enabled, client):
    private = said("Quokka")
    past_conversation(enabled, "a1", private)
    past_conversation(enabled, "long", said("Long", days_ago=40))
    past_conversation(enabled, "old", said("Quokka", days_ago=40))
    past_conversation(enabled, "a2", said("Other"))
    assert "Several" in enabled.keepd("history", "forget", "a", status=1).stderr
    assert enabled.json("history", "forget", "a1")["conversations"] == ["a1"]
    assert enabled.json("history", "forget", "ol")["conversations"] == ["old"]
    client.history_import()
    past_conversation(enabled, "long", said("Still going"))
    past_conversation(enabled, "older", said("Quokka", days_ago=50))
    assert enabled.json("history", "forget", "--before", "30d")["conversations"] == ["older"]
    past_conversation(enabled, "fork", private, said("Fork"))
    client.history_import()
    assert sorted(titles(client)) == ["Fork", "Long", "Other"] and holding(enabled, "quokka") == []
    past_conversation(enabled, "last", said("Quokka"))
    assert "last" in enabled.json("history", "forget", "--project")["conversations"]
    assert client.history_import().transcripts == 0


def test_an_old_conversation_in_a_fresh_file_expires_with_its_import(enabled, client):
    client.set_config("history_retention_days", "30")
    past_conversation(enabled, "c1", said("Recent"))
    client.history_import()
    past_conversation(enabled, "c2", said("Quokka", days_ago=90))
    client.history_import()
    assert titles(client) == ["Recent"] and holding(enabled, "quokka") == []


@pytest.mark.parametrize("global_scope", [False, True])
def test_a_purge_reaches_the_archive_and_the_index_for_good(enabled, client, global_scope):
    text = "The quokka door opens after the last ferry has left."
    cwd = enabled.repository("other") if global_scope else None
    path = past_conversation(enabled, "c1", said(f"Note this. {text}", "Noted the harbour."), cwd=cwd)
    client.history_import(all_projects=True)
    client.forget(client.add("fact", "Door", text, global_scope=global_scope).id, purge=True)
    assert holding(enabled, "quokka") == []
    path.write_bytes(b"\n" + path.read_bytes())
    client.history_import(all_projects=True)
    assert client.history_search("harbour", all_projects=True) and holding(enabled, "quokka") == []


@pytest.mark.parametrize("global_scope", [False, True])
def test_a_transcript_first_imported_after_a_purge_loses_the_purged_sentences(enabled, client, global_scope):
    text = "The quokka door opens after the last ferry. Ask the wombat keeper for the key."
    client.forget(client.add("fact", "Door", text, global_scope=global_scope).id, purge=True)
    asked = "Note that the **Quokka** door opens\nafter the last ferry, please"
    past_conversation(enabled, "c1", said(asked, "Ask the wombat keeper for the key! The ferry is late."))
    client.history_import()
    kept = [item.text for item in client.history_show("c1").turns[0].items]
    assert kept == ["Note that [purged]\n, please", "[purged]! The ferry is late."]
    assert holding(enabled, "quokka") == holding(enabled, "wombat") == []


def test_status_as_json_tells_of_history(enabled, client):
    past_conversation(enabled, "c1", said("Kept"))
    client.history_import()
    past_conversation(enabled, "c2", said("Waiting"))
    history = json.loads(enabled.keepd("status", "--json").stdout)["history"]
    assert (history["on"], history["conversations"], history["waiting"]) == (True, 1, 1)


def test_retention(enabled, client):
    past_conversation(enabled, "c1", said("Quokka", days_ago=400))
    past_conversation(enabled, "c2", said("Recent", days_ago=2))
    client.history_import()
    assert len(client.history()) == 2
    client.set_config("history_retention_days", "30")
    wait_for(lambda: titles(client) == ["Recent"])
    os.utime(past_conversation(enabled, "c3", said("Quokka", days_ago=90)), (time.time() - 90 * 86_400,) * 2)
    past_conversation(enabled, "c1", said("Resumed"))
    client.history_import()
    assert titles(client) == ["Resumed", "Recent"] and holding(enabled, "quokka") == []
