"""ConKeeper and CKS projects work where they are."""

import os
import shutil
from pathlib import Path

from tests.support.chat import Chat


def adopt(sandbox, name):
    shutil.copytree(Path(__file__).parent / "samples" / name, sandbox.project, dirs_exist_ok=True)
    sandbox.commit()
    return sandbox.files(sandbox.project)


def work(sandbox, files_with_private_text=()):
    sandbox.keepd("daemon", "start")  # a hook does not wait for a slow start
    chat = Chat(sandbox)
    briefing = chat.start().context
    chat.prompt("Sort by date instead")
    chat.tool(command="make lint")
    chat.stop()
    assert chat.fill(96).prompt().blocked
    sandbox.keepd("sync")
    sandbox.keepd("add", "fact", "New", "Body")
    messages = [problem["message"] for problem in sandbox.json("status")["problems"]]
    assert len(messages) == len(files_with_private_text)
    for name, message in zip(files_with_private_text, sorted(messages), strict=True):
        assert name in message and "private" in message
    sandbox.keepd("daemon", "stop")
    return briefing


def only_grew(before):
    return all(
        path.read_bytes().startswith(data) for path, data in before.items() if path.name != ".last-sync"
    )


def test_a_conkeeper_project(sandbox):
    before = adopt(sandbox, "kilnlog")
    briefing = work(sandbox, files_with_private_text=("active-context.md", "studio.md"))
    assert all(
        text in briefing
        for text in ("Importing thermocouple", "Chose SQLite", "15 of the user's corrections")
    )
    assert "discount" not in briefing and "cupboard" not in briefing
    assert only_grew(before) and not (sandbox.project / ".ai").exists()
    assert len(sandbox.json("sync")["corrections"]) == 16
    assert (sandbox.project / ".claude/memory/project/facts.md").exists()


def test_a_cks_project(sandbox):
    before = adopt(sandbox, "ferrybook")
    memory = sandbox.project / ".cks/control-plane/memory"
    os.utime(memory / "sessions/2026-12-25.md")
    assert "Branch: main | Phase: 03 | Uncommitted: 1\n" in sandbox.keepd("brief").stdout
    os.utime(memory / "sessions/2026-12-25-0428.md")
    briefing = work(sandbox)
    assert "Session 04:28 — Branch: main | Commits: 2 | Uncommitted: 2 files\nNext: 30 sailing" in briefing
    assert "2 facts, 1 decision, 0 gotchas" in briefing and "starved the noon crossing" in briefing
    assert only_grew(before) and not (sandbox.project / ".ai").exists()
    assert [fact["title"] for fact in sandbox.json("list", "facts")] == ["Vessel capacity", "Currency", "New"]
    assert "Next: Check the 14:30 sailing" in Path(sandbox.json("context")["snapshot"]).read_text()
    assert (
        "winter.csv" in Chat(sandbox).send("SubagentStart", agent_id="a", agent_type="route-planner").context
    )
