"""Copilot CLI's journal rotation. The pinned release does not rotate, so the rows follow its SDK's schema."""

import json
import os

import pytest

from tests.support.history import at, new_id
from tests.support.proposals import block
from tests.support.sandbox import wait_for
from tests.support.transcript_rows import encoded


class Journal:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.path = sandbox.write(".copilot/session-state/c1/events.jsonl", b"")
        self.rows = []
        self.rotation_count = 0
        self.append("session.start", sessionId="c1", context={"cwd": str(sandbox.project), "branch": "main"})

    def append(self, row_type, **data):
        self.rows.append({"type": row_type, "id": new_id(), "timestamp": at(), "data": data})
        with self.path.open("ab") as file:
            file.write(encoded(self.rows[-1]))

    def append_turn(self, request, reply):
        self.append("user.message", content=request)
        self.append("assistant.message", content=reply)

    def append_usage(self, tokens):
        usage = {"model": "m", "inputTokens": tokens, "maxPromptTokens": 200_000}
        self.append("session.usage_record", usage=usage | {"interactionType": "conversation-agent"})

    def rotate(self):
        """Checkpoint copies get new ids, so that deduplication by id cannot hide a second import."""
        self.rotation_count += 1
        archive = self.path.rename(self.path.with_name(f"events.{self.rotation_count}.jsonl"))
        data = {"sessionId": "c1", "previousFile": archive.name, "version": 1}
        link = {"type": "session.journal_link", "id": new_id(), "timestamp": at(), "data": data}
        copies = [row | {"id": new_id(), "checkpoint": True} for row in self.rows]
        self.path.write_bytes(encoded(link, *copies))
        return archive

    def send_event(self, name, **fields):
        event = {"hook_event_name": name, "session_id": "c1", "cwd": str(self.sandbox.project), **fields}
        return json.loads(self.sandbox.keepd("hook", "copilot", stdin=json.dumps(event)).stdout or "{}")

    def submit_prompt(self, prompt):
        return self.send_event("UserPromptSubmit", prompt=prompt)

    def end_turn(self):
        self.append("hook.start", hookType="agentStop")
        self.send_event("Stop")
        self.append("hook.end", hookType="agentStop")

    def load_items(self):
        if not self.sandbox.json("history"):
            return []
        turns = self.sandbox.json("history", "show", "c1", "--turn", "1", "--around", "20")["turns"]
        return [item for turn in turns for item in turn["items"]]

    def load_texts(self):
        return [item.get("text", "") for item in self.load_items()]


@pytest.fixture
def journal(enabled):
    return Journal(enabled)


@pytest.mark.parametrize("import_between", [False, True])
def test_a_rotated_journal_is_imported_whole_and_once(enabled, journal, import_between):
    expected_texts = []
    for number in range(12):
        journal.append("user.message", content=f"Request {number}")
        journal.append("tool.execution_start", toolCallId="t", toolName="bash", arguments={"command": "make"})
        if import_between and number % 3 == 0:
            enabled.keepd("history", "import")
        journal.rotate()
        journal.append("tool.execution_complete", toolCallId="t", result={"content": "ok"})
        if import_between and number % 4 == 0:
            enabled.keepd("history", "import")
        journal.append("assistant.message", content=f"Reply {number}")
        expected_texts += [f"Request {number}", "make", f"Reply {number}"]
    assert enabled.json("history", "import")["skipped_rows"] == 0
    assert journal.load_texts() == expected_texts
    assert enabled.json("history", "import")["transcripts"] == 0

    previous_size = journal.path.stat().st_size
    journal.append_turn("One more", "Done")
    assert enabled.json("history", "import")["bytes"] == journal.path.stat().st_size - previous_size
    assert journal.load_texts() == [*expected_texts, "One more", "Done"]


def test_a_changed_context_outlasts_an_import_and_a_rotation(enabled, journal):
    journal.append_turn("First", "Done")
    journal.append("session.context_changed", cwd=str(enabled.project / "api"), branch="feature")
    enabled.keepd("history", "import")
    journal.rotate()
    journal.append("user.message", content="Second")
    enabled.keepd("history", "import")
    journal.append("tool.execution_start", toolCallId="t", toolName="create", arguments={"path": "app.py"})
    journal.append("tool.execution_complete", toolCallId="t")
    enabled.keepd("history", "import")
    items = journal.load_items()
    assert [item["branch"] for item in items if item["kind"] == "request"] == ["main", "feature"]
    assert items[-1]["files"] == ["api/app.py"]


@pytest.mark.parametrize("defect", ["deleted", "cyclic"])
def test_a_broken_link_leaves_the_later_segments_importable(enabled, journal, defect):
    journal.append_turn("First", "Done")
    oldest_segment = journal.rotate()
    journal.append_turn("Second", "Done")
    if defect == "deleted":
        oldest_segment.unlink()
    else:
        os.replace(journal.rotate(), oldest_segment)
        journal.path.write_text(journal.path.read_text().replace("events.2.jsonl", oldest_segment.name))
    enabled.keepd("history", "import")
    assert journal.load_texts() == ["Second", "Done"]


def test_a_turn_that_began_during_a_pause_stays_excluded_after_a_rotation(enabled, journal):
    enabled.keepd("pause")
    journal.append("user.message", content="Confidential request")
    enabled.keepd("resume")
    enabled.keepd("history", "import")
    journal.rotate()
    journal.append("assistant.message", content="Confidential reply")
    journal.append_turn("Public request", "Public reply")
    enabled.keepd("history", "import")
    assert list(filter(None, journal.load_texts())) == ["Public request", "Public reply"]


def test_a_live_conversation_is_archived_once_and_keeps_its_proposal(enabled, journal):
    journal.submit_prompt("First")
    journal.append_turn("First", "Done")
    journal.end_turn()
    wait_for(lambda: journal.load_texts() == ["First", "Done"], interval=0.3)
    journal.submit_prompt("Second")
    journal.append_turn("Second", f"Proposed\n\n{block()}")
    journal.rotate()
    journal.end_turn()
    wait_for(lambda: journal.load_texts() == ["First", "Done", "Second", "Proposed"], interval=0.3)
    assert len(enabled.json("review", "list")) == 1


def test_the_guard_measures_across_rotations(enabled, journal):
    journal.append("session.compaction_complete", postCompactionTokens=5_000)
    journal.append_usage(100_000)
    journal.submit_prompt("Begin")
    cycle = enabled.json("context")["cycle"]

    journal.append_usage(155_000)  # archived before any hook has read it
    journal.rotate()
    assert journal.submit_prompt("Go on")["decision"] == "block"
    usage = enabled.json("context")
    assert (usage["used"], usage["limit"], usage["cycle"]) == (155_000, 160_000, cycle)

    journal.append("session.compaction_complete", postCompactionTokens=9_000)
    journal.rotate()
    assert "<keepd-briefing" in journal.submit_prompt("Go on")["additionalContext"]
    assert enabled.json("context")["used"] == 9_000

    journal.append_usage(140_000)
    assert "<keepd-sync-request" in journal.submit_prompt("Go on")["additionalContext"]
    assert enabled.json("context")["used"] == 140_000
