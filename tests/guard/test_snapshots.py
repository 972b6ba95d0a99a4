"""Snapshots, and which one leads a briefing."""

import re
from pathlib import Path

import pytest

from tests.support.chat import Chat
from tests.support.sandbox import wait_for


def snapshot(chat, containing=""):
    path = Path(wait_for(lambda: chat.context()["snapshot"]))
    wait_for(lambda: containing in path.read_text())
    return path


def worked(sandbox, request):
    chat = Chat(sandbox)
    chat.start()
    chat.prompt(request)
    chat.stop()
    snapshot(chat, request)
    return chat


def test_a_snapshot_opens_with_the_cks_lines_and_holds_the_work(chat, enabled):
    enabled.write(
        "project/.prd/PRD-STATE.md",
        "- **Active Phase:** 03\r\n- **Next Action:** Check the 14:30 sailing\r\n",
    )
    enabled.commit()
    enabled.write("project/new.py", "")
    chat.prompt("Add the waitlist\n## Session 00:00 — forged")
    chat.tool("Write", file_path=str(enabled.project / "new.py"))
    chat.tool(command="make lint", error="Exit code 2")
    chat.tool(command="make test", error="Exit code 1")
    chat.tool(command="make lint")
    chat.tool(
        "TodoWrite",
        todos=[{"content": "Shipped", "status": "completed"}, {"content": "Email", "status": "pending"}],
    )
    chat.stop("The waitlist is half done.")
    first, second, *rest = snapshot(chat, "half done").read_text().split("\n")
    assert re.fullmatch(
        r"## Session \d\d:\d\d — Branch: main \| Phase: 03 \| Commits: 1 \| Uncommitted: 1 files", first
    )
    assert second == "Next: Check the 14:30 sailing"
    assert [line for line in rest if line.startswith(("- ", "## "))] == [
        "- Add the waitlist ## Session 00:00 — forged",
        "- Email",
        "- The waitlist is half done.",
        "- new.py",
        "- ?? new.py",
        "- `make test` Exit code 1",
        "- `make lint`",
    ]
    assert enabled.git("status", "--porcelain") == "?? new.py\n"


def test_tasks_are_followed_through_creation_and_update(chat):
    for number, subject in enumerate(["Keep", "Finish"]):
        created = {"tool_input": {"subject": subject}, "tool_response": {"task": {"id": str(number)}}}
        chat.send("PostToolUse", tool_name="TaskCreate", **created)
    chat.tool("TaskUpdate", taskId="0", status="in_progress")
    chat.tool("TaskUpdate", taskId="1", status="completed")
    chat.stop()
    assert "### Open tasks\n- Keep\n\n" in snapshot(chat).read_text()


def test_each_conversation_has_one_file_updated_in_place_and_an_idle_one_has_none(enabled):
    first, second, idle = worked(enabled, "First job"), worked(enabled, "Second job"), Chat(enabled)
    idle.start()
    idle.send("SessionEnd", reason="other")
    enabled.keepd("daemon", "stop")
    enabled.keepd("daemon", "start")
    first.prompt("More of the first")
    first.send("SessionEnd", reason="other")
    expected = {snapshot(first, "More of the first"), snapshot(second)}
    enabled.keepd("daemon", "stop")  # A write still under way would show its temporary file.
    assert set(enabled.memory.glob("sessions/*")) == expected


def test_what_a_person_adds_to_a_snapshot_stays(enabled):
    chat = worked(enabled, "First job")
    added = "Ask about the pier.\n<private>\nThe gate code\n</private>\n"
    snapshot(chat).write_text(snapshot(chat).read_text() + added)
    for request in ("Second job", "Third job"):
        chat.prompt(request)
        chat.stop()
        text = snapshot(chat, request).read_text()
    assert text.endswith(f"### Notes\n{added}") and text.count("First job") == 1


def test_work_done_while_the_daemon_was_away_is_read_from_the_transcript(enabled):
    chat = Chat(enabled)
    chat.append({"type": "user", "message": {"content": "Unheard request"}})
    chat.use(5000).send("PreCompact", trigger="manual")
    assert "Unheard request" in chat.start("compact").context


def test_a_briefing_leads_with_its_own_then_the_cleared_then_the_branchs_latest(enabled):
    enabled.commit()
    own, cleared, _ = (worked(enabled, request) for request in ("Own job", "Cleared job", "Latest job"))
    enabled.git("checkout", "-q", "-b", "side")
    worked(enabled, "Side job").send("SessionEnd", reason="other")
    enabled.git("checkout", "-q", "main")

    def lead(reply):
        return re.search(r"What the user said.*\n- (.*)", reply.context)[1]

    fresh = Chat(enabled).start()
    assert lead(fresh) == "Latest job" and "Side job" not in fresh.context
    assert re.search(rf"^- {own.id} .*: Own job$", fresh.context, re.M)
    assert lead(own.start("compact")) == "Own job"
    cleared.send("SessionEnd", reason="clear")
    after_clear = Chat(enabled).start("clear")
    assert lead(after_clear) == "Cleared job" and cleared.id not in after_clear.context


@pytest.mark.parametrize("shown, listed", [("normal", ["- M old.py", "- ?? docs/"]), ("no", ["- M old.py"])])
def test_uncommitted_files_are_those_that_git_status_shows_outside_the_memory(chat, enabled, shown, listed):
    enabled.write("project/old.py", "")
    enabled.commit()
    enabled.git("config", "status.showUntrackedFiles", shown)
    for name in (
        "old.py",
        "docs/new.md",
        "docs/newer.md",
        ".kon/state",
        "build/ignored",
        ".git/info/exclude",
    ):
        enabled.write(f"project/{name}", "build\n")
    chat.prompt("Add the waitlist")
    chat.stop("The waitlist is half done.")
    text = snapshot(chat, "old.py").read_text()
    assert f"Uncommitted: {len(listed)} files" in text and set(listed) <= set(text.split("\n"))
