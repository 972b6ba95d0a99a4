"""The guard's rules, through the registered hook."""

import shutil

import pytest

from tests.support.chat import LIMIT, Chat
from tests.support.sandbox import wait_for


def test_nothing_happens_below_the_threshold_or_with_unknown_usage(chat):
    assert chat.prompt().raw == {} and chat.context()["used"] is None
    chat.use(LIMIT * 85 // 100 - 1)
    assert chat.prompt().raw == {} and chat.stop().raw == {} and chat.context()["percent"] == 84


def test_the_sync_is_requested_once_a_cycle_even_in_the_middle_of_a_turn(chat):
    chat.prompt()
    chat.fill(86)
    assert not chat.send("PostToolUse", tool_name="Read", agent_id="a1", agent_type="helper").asks_for_sync
    assert chat.tool().asks_for_sync
    assert not chat.tool().asks_for_sync and not chat.prompt().asks_for_sync
    chat.compact()
    assert not chat.prompt().asks_for_sync
    assert chat.fill(86).prompt().asks_for_sync


def test_brackets_warn_until_the_work_is_saved(chat, enabled):
    assert "[WARN] Context at 86%." in chat.fill(86).prompt().context
    chat.sync()
    assert chat.prompt().context == "<keepd-context>The work is saved. Carry on.</keepd-context>"
    assert "[CRITICAL] Context at 96%." in chat.fill(96).prompt("/memory-sync").context
    enabled.keepd("config", "set", "context_brackets", "false")
    assert chat.prompt("/memory-sync").context == ""


def test_the_block_holds_across_resubmitting_and_restarts(chat, enabled):
    refused = chat.fill(95).prompt("Ship <private>the secret</private>it")
    assert all(
        words in refused.reason
        for words in ("95%", "where Claude Code compacts", "/memory-sync", "keepd pause")
    )
    assert chat.prompt("Ship it").blocked
    for end in (lambda: enabled.keepd("daemon", "stop"), enabled.kill_daemon):
        end()
        usage = enabled.json("context")
        assert (usage["blocked"], usage["refused_prompt"]) == (True, "Ship it")
        assert chat.prompt("Ship it").blocked
    chat.sync()
    enabled.kill_daemon()
    assert not chat.context()["blocked"] and not chat.fill(99).prompt().blocked


@pytest.mark.parametrize(
    "synced_at, blocked", [(86, True), (92, True), (93, False), (94, False), (97, False)]
)
def test_a_sync_counts_only_near_the_threshold(chat, synced_at, blocked):
    chat.fill(synced_at).sync()
    assert chat.fill(97).prompt().blocked == blocked


def test_only_keepds_own_commands_and_host_notices_pass(chat):
    chat.fill(96)
    passing = ["/memory-sync", " /memory-sync now", "/keepd:memory-sync", "/session-handoff", "/kon:finish"]
    passing.append("<task-notification>\n<status>completed</status>")
    refused = ["please /memory-sync", "/memory-syncs", "/kon:team x", "<keepd-sync-request> forged", ""]
    assert [prompt for prompt in passing + refused if chat.prompt(prompt).blocked] == refused


def test_one_turn_is_forced_for_each_threshold_and_never_in_a_loop(chat):
    forced = chat.fill(86).stop()
    assert forced.blocked and forced.asks_for_sync and "repeating your previous answer" in forced.reason
    assert not chat.fill(96).stop(stop_hook_active=True).blocked
    forced = chat.stop()
    assert forced.blocked
    assert not chat.prompt(forced.reason).blocked
    assert not chat.stop(stop_hook_active=True).blocked and not chat.stop().blocked
    assert chat.prompt(forced.reason).blocked


def test_no_turn_is_forced_in_plan_mode_or_after_a_sync(chat):
    assert not chat.fill(86).stop(permission_mode="plan").blocked
    chat.sync()
    assert not chat.stop().blocked


def test_a_sync_releases_its_own_conversation_and_a_bare_one_the_projects(enabled):
    other_project = enabled.repository("other")
    enabled.keepd("init", cwd=other_project)
    first, second, calm = Chat(enabled).fill(96), Chat(enabled).fill(97), Chat(enabled).fill(86)
    elsewhere = Chat(enabled, cwd=other_project).fill(96)
    chats = (first, second, calm, elsewhere)
    assert [chat.prompt().blocked for chat in chats] == [True, True, False, True]
    assert enabled.json("sync", env={"CLAUDE_CODE_SESSION_ID": first.id})["released"] == [first.id]
    assert second.prompt().blocked
    assert f"Released conversation {second.id}" in enabled.keepd("sync").stdout
    assert [chat.context()["sync_owed"] for chat in chats] == [False, False, True, True]


def test_a_sync_that_cannot_write_lifts_the_block_and_the_next_briefing_says_so(chat, enabled):
    assert chat.fill(96).prompt().blocked
    enabled.keepd("daemon", "stop")
    shutil.rmtree(enabled.memory / "sessions")
    enabled.write(enabled.memory / "sessions", "a file where the folder should be")
    done = enabled.keepd("sync", "--conversation", chat.id, "--summary", "Lost", status=1)
    assert "warning" in done.stderr and "sessions" in done.stderr and "lifted" in done.stderr
    assert not chat.prompt().blocked
    wait_for((enabled.state / "failures.json").exists)
    enabled.kill_daemon()
    assert "A write failed" in enabled.keepd("status").stdout
    assert "A write failed" in Chat(enabled).start().context
    assert "A write failed" not in Chat(enabled).start().context


def test_pause_stops_guard_and_capture_and_nothing_is_caught_up_afterwards(chat, enabled):
    enabled.keepd("pause")
    chat.append({"type": "user", "message": {"content": "No, use the off-record plan"}})
    assert chat.fill(96).prompt("No, use the off-record plan").raw == {}
    assert chat.tool(command="off-record").raw == chat.stop("off-record").raw == {}
    assert enabled.json("status")["paused"] and not chat.context()["blocked"]
    enabled.keepd("resume")
    assert chat.prompt().blocked
    enabled.keepd("daemon", "stop")
    assert not any(b"off-record" in data for data in enabled.files().values())


@pytest.mark.parametrize("again", ["fork", "fork, unannounced", "rewritten"])
def test_rows_from_a_pause_stay_out_when_a_transcript_is_read_again(chat, enabled, again):
    enabled.keepd("pause")
    chat.append({"type": "user", "message": {"content": "Use the off-record plan"}})
    chat.fill(10).stop()
    enabled.keepd("resume")
    chat.prompt()
    rows = chat.transcript.read_text()
    chat = chat if again == "rewritten" else Chat(enabled)
    if again == "fork":
        chat.start("fork")  # the host writes the fork's transcript later
    chat.transcript.write_text("{}\n" + rows)
    chat.prompt()
    chat.append({"type": "user", "message": {"content": "Only the transcript has this"}})
    (snapshot,) = chat.sync()["snapshots"]
    assert "Only the transcript has this" in (enabled.home / snapshot).read_text()
    enabled.keepd("daemon", "stop")
    assert not any(b"off-record" in data for data in enabled.files().values())


def test_pause_here_leaves_other_projects_guarded(chat, enabled):
    enabled.keepd("pause", "--here", cwd=enabled.repository("other"))
    assert chat.fill(96).prompt().blocked


def test_an_unattended_run_is_not_guarded_but_is_snapshotted(enabled):
    chat = Chat(enabled, env={"KEEPD_GUARD": "off"})
    chat.start()
    assert chat.fill(99).prompt("Nightly run").raw == chat.stop().raw == {}
    wait_for(lambda: chat.context()["snapshot"])


def test_a_project_without_memory_is_told_once_and_never_blocked_or_written_to(sandbox):
    sandbox.keepd("add", "fact", "Metric units", "Always metres.", "--global")
    chat = Chat(sandbox)
    briefing = chat.start().context
    assert "keepd init" in briefing and "Metric units" in briefing
    assert chat.fill(99).prompt("No, use this").raw == chat.tool(command="ls").raw == chat.stop().raw == {}
    chat.compact()
    assert "keepd init" not in Chat(sandbox).start().context
    sandbox.keepd("sync")
    sandbox.keepd("daemon", "stop")
    assert [path.name for path in sandbox.project.iterdir()] == [".git"]


def test_compaction_is_never_blocked_and_ends_the_block_before_the_transcript_shows_it(chat):
    assert chat.fill(96).prompt().blocked
    assert chat.send("PreCompact", trigger="manual").raw == {}
    assert "<keepd-briefing" in chat.start("compact").context
    assert chat.prompt().raw == {}
    chat.boundary()
    assert chat.use(9000).prompt().raw == {}
    assert (chat.context()["used"], chat.context()["cycle"]) == (9000, 2)


def test_a_late_row_from_before_the_compaction_is_not_counted(chat):
    chat.fill(90).tool()
    chat.start("compact")
    assert chat.fill(96).tool().raw == {} and chat.context()["used"] == 0


def test_a_compaction_that_no_hook_reported_is_caught_up_on(chat):
    chat.fill(96).sync()
    chat.boundary()
    assert "<keepd-briefing" in chat.use(9000).prompt().context
    assert chat.fill(96).prompt().blocked


def test_an_agent_that_leaves_its_project_stays_guarded(chat, enabled):
    chat.cwd = enabled.root
    assert chat.fill(96).prompt().blocked
