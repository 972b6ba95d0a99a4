"""Several conversations, in several folders."""

from tests.guard.test_snapshots import worked
from tests.support.chat import Chat
from tests.support.mcp_client import mcp_session


def test_an_early_sync_does_not_pass_for_saved_work_later(chat, enabled):
    enabled.keepd("config", "set", "bracket_warn", "60")
    chat.fill(10).sync("--summary", "Early")
    assert "[WARN]" in chat.fill(70).prompt().context
    chat.sync("--summary", "Later")
    assert "The work is saved" in chat.fill(75).prompt().context


def test_the_refused_prompt_is_still_shown_after_a_release_or_a_clear(chat, enabled):
    assert chat.fill(96).prompt("A long request").blocked
    enabled.keepd("sync")
    other = Chat(enabled)
    other.prompt()
    assert enabled.json("context")["refused_prompt"] == "A long request"
    chat.prompt("A long request")

    assert other.fill(96).prompt("Another request").blocked
    other.send("SessionEnd", reason="clear")
    fresh = Chat(enabled)
    fresh.start("clear")
    usage = enabled.json("context")
    assert (usage["conversation"], usage["blocked"]) == (fresh.id, False)
    assert usage["refused_prompt"] == "Another request"


def test_a_sync_from_a_folder_without_memory_reaches_its_conversations_project(chat, enabled):
    elsewhere = enabled.repository("elsewhere")
    chat.sync("--focus", "Seat holds", cwd=elsewhere)
    assert not (elsewhere / ".ai").exists()
    assert "Focus: Seat holds" in chat.compact().context


def test_a_bare_sync_in_the_wrong_folder_says_where_the_block_is(chat, enabled):
    assert chat.fill(96).prompt().blocked
    done = enabled.keepd("sync", cwd=enabled.home)
    assert f"keepd sync --project {enabled.project}" in done.stderr and "no conversation" not in done.stdout
    assert chat.prompt().blocked


def test_a_conversation_is_not_given_the_focus_of_a_live_one_as_its_own(enabled):
    own, other = worked(enabled, "Own job"), worked(enabled, "Other job")
    other.sync("--focus", "Billing", "--next", "Drop the old table")
    assert "Drop the old table" not in own.compact().context
    assert "## Goal\nOwn job" in enabled.keepd("handoff", "--conversation", own.id).stdout
    other.send("SessionEnd", reason="other")
    assert "Drop the old table" in own.compact().context


def test_a_handoff_waits_for_the_worktree_that_it_was_left_in(chat, enabled):
    enabled.keepd("config", "set", "auto_clear", "true")
    enabled.commit()
    enabled.git("worktree", "add", "-q", enabled.home / "side")
    assert "handoff is ready" in chat.fill(91).prompt().notice
    assert "Handoff from" not in Chat(enabled, enabled.home / "side").start().context
    chat.send("SessionEnd", reason="clear")
    assert "Handoff from" in Chat(enabled).start("clear").context


def test_a_handoff_that_could_not_be_written_is_tried_again(chat, enabled):
    enabled.keepd("config", "set", "auto_clear", "true")
    obstacle = enabled.write(enabled.memory / ".handoffs", "A file where the folder belongs")
    assert "handoff is ready" not in chat.fill(91).prompt().notice
    obstacle.unlink()
    assert "handoff is ready" in chat.prompt().notice


def test_a_conversation_resumed_in_a_moved_project_leads_with_its_own_work(enabled):
    own, _ = worked(enabled, "Own job"), worked(enabled, "Later job")
    enabled.keepd("daemon", "stop")
    own.cwd = enabled.project = enabled.project.rename(enabled.home / "moved")
    enabled.keepd("daemon", "start")
    assert "of this conversation\n- Own job" in own.start("resume").context


def test_a_sync_through_mcp_follows_an_agent_that_entered_a_project(chat, enabled):
    project, enabled.project = enabled.project, enabled.repository("launched-here")
    _, (result,) = mcp_session(
        enabled, ("sync", {"focus": "Seat holds"}), env={"CLAUDE_CODE_SESSION_ID": chat.id}
    )
    assert result.content[0].text.startswith("Saved.\n") and not (enabled.project / ".ai").exists()
    assert "Seat holds" in (project / ".ai/memory/active-context.md").read_text()
