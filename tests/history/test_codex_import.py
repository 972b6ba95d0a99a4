"""Conversations that Codex's `/import` copied from Claude Code are archived once, from their source."""

import json
import subprocess

import pytest

from keepd_daemon.hosts.transcripts.tail import RECENT_BYTES
from tests.released import code
from tests.support.history import at, holding, new_id, past_conversation, ran, said
from tests.support.hosts import Codex, Step
from tests.support.sandbox import missing, wait_for
from tests.support.transcript_rows import claude, codex, codex_header, codex_id, codex_turn, encoded

RELEASE_0_3_0 = code.COMMITS["0.3.0"]
THREAD_ID = codex_id(1)


def build_reply(text):
    return codex("event_msg", {"type": "agent_message", "message": text}, at())


def build_imported_turn(number, request, *replies):
    turn_id = f"external-import-turn-{number}"
    return [
        codex("event_msg", {"type": "task_started", "turn_id": turn_id}, at()),
        codex("event_msg", {"type": "user_message", "message": request}, at()),
        *map(build_reply, replies),
        codex("event_msg", {"type": "task_complete", "turn_id": turn_id}, at()),
    ]


def build_own_turn(request="Chart the tides", *rows):
    return codex_turn(2, request, *rows, build_reply("Charted."), timestamp=at())


def write_rollout(sandbox, *rows, number=1):
    header = codex_header(number, cwd=str(sandbox.project))
    return sandbox.write(f".codex/sessions/2027/rollout-{codex_id(number)}.jsonl", encoded(header, *rows))


def send_event(sandbox, path, event, **fields):
    payload = {"session_id": THREAD_ID, "transcript_path": str(path), "cwd": str(sandbox.project)}
    stdin = json.dumps(payload | {"hook_event_name": event, **fields})
    sandbox.keepd("hook", "codex", stdin=stdin)


def load_turn_texts(sandbox, conversation):
    turns = sandbox.json("history", "show", conversation)["turns"]
    return [[item.get("text", "") for item in turn["items"]] for turn in turns]


def read_snapshots(sandbox):
    return "".join(path.read_text() for path in sandbox.memory.glob("sessions/2*.md"))


def import_into_codex(host):
    """Send the requests that `/import` sends, and return the new thread's id."""
    with host.launch("app-server", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        messages = map(json.loads, server.stdout)

        def send_request(method, **params):
            print(
                json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True
            )

        def call_method(method, **params):
            send_request(method, **params)
            return next(message["result"] for message in messages if message.get("id") == method)

        call_method("initialize", clientInfo={"name": "tests", "version": "1"})
        items = call_method("externalAgentConfig/detect", includeHome=True)["items"]
        sessions = [item for item in items if item["itemType"] == "SESSIONS"]
        send_request("externalAgentConfig/import", migrationItems=sessions)
        completion = next(message for message in messages if message.get("method", "").endswith("/completed"))
        return completion["params"]["itemTypeResults"][0]["successes"][0]["target"]


@pytest.mark.real_host
@pytest.mark.timeout(600)
def test_real_codex_import_does_not_restore_a_forgotten_conversation(enabled):
    source_id = new_id()
    past_conversation(enabled, source_id, said("Feed the quokka", "Fed.", ran("cat notes", "wombat")))
    enabled.keepd("history", "forget", source_id)
    host = Codex(enabled)
    thread_id = import_into_codex(host)
    assert enabled.json("history", "import")["transcripts"] == 0

    host.model.steps = [Step("Charted.")]
    with host.launch("exec", "resume", thread_id, "Chart the tides", stdin=subprocess.DEVNULL) as process:
        process.communicate(timeout=150)
    assert "quokka" in json.dumps(host.model.requests)
    wait_for(lambda: "Charted." in read_snapshots(enabled))
    assert load_turn_texts(enabled, thread_id) == [["Chart the tides", "Charted."]]
    assert "Chart the tides" in enabled.keepd("brief").stdout
    assert holding(enabled, "quokka") == holding(enabled, "wombat") == []


def test_import_archives_the_source_and_only_the_threads_own_turns(enabled):
    past_conversation(enabled, "source", said("Feed the quokka", "Fed."))
    imported_rows = build_imported_turn(1, "Feed the quokka", "wombat", "Fed.")
    summary = codex("compacted", {"message": "The wombat was discussed."}, at())
    write_rollout(enabled, *imported_rows, *build_own_turn("Chart the tides", summary))
    # A repeated `/import` appends the rest of the last turn without a `task_started` row.
    write_rollout(enabled, *imported_rows, build_reply("wombat again"), number=5)
    index_entry = {"id": THREAD_ID, "thread_name": "wombat", "updated_at": at()}
    enabled.write(".codex/session_index.jsonl", encoded(index_entry))

    assert enabled.json("history", "import", "--dry-run")["conversations"] == 2
    enabled.keepd("history", "import")
    assert [hit["conversation"] for hit in enabled.json("history", "search", "quokka")] == ["source"]
    assert load_turn_texts(enabled, THREAD_ID) == [["Chart the tides", "", "Charted."]]
    assert holding(enabled, "wombat") == []
    assert "yielded nothing" not in enabled.keepd("doctor", status=None).stdout


def test_snapshot_excludes_an_import_that_is_longer_than_the_hooks_read(enabled):
    replies = ["wombat " * 10_000] * (RECENT_BYTES // 70_000 + 2)
    summary = codex("compacted", {"message": "Next steps: groom the wombat"}, at())
    own_rows = codex_turn(2, "Chart the tides", summary, timestamp=at())
    path = write_rollout(enabled, *build_imported_turn(1, "Feed the quokka", *replies))
    send_event(enabled, path, "SessionStart", source="resume")
    path.write_bytes(path.read_bytes() + encoded(*own_rows))
    send_event(enabled, path, "Stop")
    wait_for(lambda: "Chart the tides" in read_snapshots(enabled))
    assert "Chart the tides" in enabled.keepd("history", "digest", THREAD_ID).stdout
    assert holding(enabled, "quokka") == holding(enabled, "wombat") == []


def test_upgrade_removes_what_0_3_0_archived_from_copies_and_warmups(enabled):
    if not code.is_in_clone(RELEASE_0_3_0):
        missing(f"commit {RELEASE_0_3_0} is not in this clone")
    enabled.keepd("daemon", "stop")
    enabled.env["PYTHONPATH"] = code.install(enabled.root / "release", RELEASE_0_3_0)
    enabled.keepd("daemon", "start")
    imported_rows = [
        *build_imported_turn(1, "Feed the quokka", "wombat"),
        *build_imported_turn(2, "More hay"),
    ]
    path = write_rollout(enabled, *imported_rows, *build_own_turn())
    copy_path = write_rollout(enabled, *build_imported_turn(1, "Count the numbat", "Three."), number=5)
    prompt = claude("user", "Warmup", isSidechain=True, cwd=str(enabled.project), timestamp=at())
    reply = claude("assistant", "Ready, dingo.", isSidechain=True, parentUuid=prompt["uuid"], timestamp=at())
    enabled.write(".claude/projects/some-folder/agent-a1.jsonl", encoded(prompt, reply))
    send_event(enabled, path, "UserPromptSubmit", prompt="Chart the tides")
    send_event(enabled, path, "Stop")
    wait_for(lambda: "quokka" in read_snapshots(enabled))
    enabled.keepd("history", "import")
    assert len(enabled.json("history")) == 3
    enabled.keepd("daemon", "stop")
    (enabled.home / ".codex/archived_sessions").mkdir()
    copy_path.rename(enabled.home / ".codex/archived_sessions" / copy_path.name)

    del enabled.env["PYTHONPATH"]
    assert [conversation["title"] for conversation in enabled.json("history")] == ["Chart the tides"]
    assert load_turn_texts(enabled, THREAD_ID) == [["Chart the tides", "Charted."]]
    assert [file for word in ("quokka", "wombat", "numbat", "dingo") for file in holding(enabled, word)] == []
    assert enabled.json("history", "import")["turns"] == 0
    send_event(enabled, path, "Stop")
    wait_for(lambda: "Chart the tides" in read_snapshots(enabled))
    assert holding(enabled, "quokka") == []
