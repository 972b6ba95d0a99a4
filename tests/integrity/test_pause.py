"""A pause covers whole turns, whatever the clock says."""

import json
import time

from tests.support.chat import Chat
from tests.support.history import DAY, holding, live_turn, past_conversation, said

TWO_MINUTES = 120 / DAY


def assert_only_later_turn_is_kept(sandbox, client, chat):
    live_turn(chat, "Varnish the rail")
    chat.compact()
    client.history_import()
    assert client.history_search("varnish")
    assert "Varnish the rail" in Chat(sandbox).start().context
    sandbox.keepd("daemon", "stop")
    assert holding(sandbox, "quokka") == []


def test_a_turn_that_ends_after_resume_stays_out(enabled, client, chat):
    live_turn(chat, "Paint the pier")
    client.pause()
    chat.prompt("Feed the quokka")
    client.resume()
    chat.tool(command="feed quokka", error="The quokka bit")
    chat.append(*said("Feed the quokka", "The quokka is fed."))
    chat.stop("The quokka is fed.")
    chat.send("PreCompact", trigger="manual")
    assert "quokka" not in Chat(enabled).start().context
    assert_only_later_turn_is_kept(enabled, client, chat)


def test_a_paused_turn_stays_out_across_a_crash(enabled, client, chat):
    client.pause()
    chat.prompt("Feed the quokka")
    client.resume()
    enabled.kill_daemon()
    enabled.keepd("daemon", "start")
    chat.append(*said("Feed the quokka", "The quokka is fed."))
    chat.stop("The quokka is fed.")
    assert_only_later_turn_is_kept(enabled, client, chat)


def test_a_paused_turn_with_an_earlier_timestamp_stays_out(enabled, client, chat):
    live_turn(chat, "Paint the pier")
    client.pause()
    chat.prompt("Feed the quokka")
    chat.append(*said("Feed the quokka", "The quokka is fed.", days_ago=TWO_MINUTES))
    chat.stop("The quokka is fed.")
    client.resume()
    past_conversation(enabled, "fork", map(json.loads, chat.transcript.read_text().splitlines()))
    assert_only_later_turn_is_kept(enabled, client, chat)


def test_a_clock_that_is_set_back_widens_the_pause(enabled, client, chat):
    client.pause()
    enabled.keepd("daemon", "stop")
    # The same record as after three minutes of pause, during which the clock was set back by three.
    path = enabled.state / "pause.json"
    record = json.loads(path.read_text())
    record["spans"][0]["start_uptime"] -= 180
    path.write_text(json.dumps(record))
    past_conversation(enabled, "unseen", said("Feed the quokka", days_ago=TWO_MINUTES))
    past_conversation(enabled, "earlier", said("Paint the pier", days_ago=2 * TWO_MINUTES))
    client.resume()
    client.history_import()
    assert client.history_search("pier") and holding(enabled, "quokka") == []


def test_a_subagent_of_a_paused_turn_stays_out(enabled, client, chat):
    client.pause()
    chat.prompt("Feed the quokka")
    client.resume()
    chat.send("SubagentStart", agent_id="a1", agent_type="Explore")
    rows = said("Find the quokka", "The quokka is aft.", isSidechain=True, agentId="a1", sessionId=chat.id)
    parent = past_conversation(enabled, chat.id, [])
    path = parent.with_suffix("") / "subagents/agent-a1.jsonl"
    enabled.write(path, "".join(json.dumps(row | {"cwd": str(chat.cwd)}) + "\n" for row in rows))
    chat.send("SubagentStop", agent_id="a1", agent_transcript_path=str(path), last_assistant_message="Quokka")
    assert_only_later_turn_is_kept(enabled, client, chat)


def test_a_pause_by_path_is_migrated(enabled, client):
    enabled.keepd("daemon", "stop")
    project = str(enabled.project)
    span = {"start": time.time(), "end": None, "project": project, "repository": ""}
    record = {"format": 1, "everywhere": False, "projects": [project], "spans": [span], "untimed_until": 0}
    enabled.write(enabled.state / "pause.json", json.dumps(record))
    assert client.status().paused
    moved = enabled.project.rename(enabled.home / "ferry")
    assert enabled.json("status", cwd=moved)["paused"]
    assert not enabled.json("status", cwd=enabled.repository("project"))["paused"]
