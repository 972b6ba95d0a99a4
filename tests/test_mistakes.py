"""What people get wrong on an ordinary day, and what they are told."""

from tests.support.chat import Chat
from tests.support.mcp_client import mcp_session
from tests.support.proposals import block


def test_a_mistyped_word_gets_a_suggestion_or_the_way_to_help(sandbox):
    assert "maybe you meant 'search'?" in sandbox.keepd("serach", "x", status=2).stderr
    assert "maybe you meant 'approve'?" in sandbox.keepd("review", "aprove", "x", status=2).stderr
    assert "maybe you meant" not in sandbox.keepd("xyzzy", status=2).stderr
    assert "See `keepd sync --help`." in sandbox.keepd("sync", "my summary", status=2).stderr
    assert sandbox.keepd("help", "canon", "claim").stdout == sandbox.keepd("canon", "claim", "-h").stdout


def test_a_sync_names_what_it_could_not_take_off_a_list(chat, enabled):
    chat.prompt("No, use Celsius")
    (queued,) = enabled.json("sync", "--question", "Which harbour?", "--blocker", "No API key")["corrections"]
    resolved = ("--resolved", "which harbour", "--resolved", "API <private>key 7</private>")
    synced = enabled.json("sync", *resolved, "--handled", queued["id"], "--handled", "abcd")
    assert synced["warnings"] == [
        "No queued correction has the id 'abcd'.",
        "No open question or blocker reads 'API'. Give its whole text.",
    ]
    text = (enabled.memory / "active-context.md").read_text()
    assert "No API key" in text and "harbour" not in text and synced["corrections"] == []


def test_a_write_in_the_wrong_folder_says_so_and_where_the_block_is(chat, enabled):
    assert chat.fill(96).prompt().blocked
    here, there = (enabled.write(f"{name}/file", "").parent for name in ("code", "downloads"))
    said = enabled.keepd("sync", "--summary", "Done", cwd=here).stderr
    assert f"{here} is no repository" in said and f"keepd sync --project {enabled.project}" in said
    assert f"{there} is no repository" in enabled.keepd("add", "fact", "One", "x", cwd=there).stderr
    assert enabled.keepd("add", "fact", "Two", "x", cwd=there).stderr == ""
    assert enabled.keepd("add", "fact", "One", "x", cwd=enabled.repository("new")).stderr == ""


def test_config_says_when_a_change_changes_nothing_here(enabled):
    assert "Nothing to change" in enabled.keepd("config", "unset", "auto_sync_threshold").stdout
    assert "85 → 85" in enabled.keepd("config", "set", "auto_sync_threshold", "85").stdout
    assert "Nothing to change" in enabled.keepd("config", "set", "auto_sync_threshold", "85").stdout
    assert "has its own" in enabled.keepd("config", "set", "auto_sync_threshold", "70", "--global").stderr


def test_an_empty_page_of_results_is_not_called_no_results(enabled):
    enabled.keepd("add", "fact", "Kiosk clock", "It drifts.")
    assert "--limit 0 shows none" in enabled.keepd("search", "clock", "--limit", "0").stdout
    assert "past the first 5" in enabled.keepd("search", "clock", "--offset", "5").stdout
    assert "No results found" in enabled.keepd("search", "ferry", "--limit", "0").stdout


def test_an_entry_that_was_forgotten_and_added_again_counts_as_there_in_an_import(enabled):
    add = ("add", "fact", "Kiosk clock", "It drifts.")
    enabled.keepd("forget", enabled.json(*add)["id"])
    enabled.keepd(*add)
    imported = enabled.json("import", "-", stdin=enabled.keepd("export").stdout)
    assert (imported["existing"], imported["skipped"]) == (1, [])


def test_status_history_and_paths_follow_a_claim_from_the_inbox_into_canon(enabled):
    enabled.keepd("propose", "-", stdin=block())
    claim = enabled.json("canon", "claim", "Wants small pull requests.")
    assert "2; run `keepd review`" in enabled.keepd("status").stdout
    enabled.keepd("review", "approve", claim["item"])
    assert "1 accepted for canon; run `keepd canon apply`" in enabled.keepd("status").stdout
    enabled.keepd("canon", "apply")
    status = enabled.json("status")
    assert (status["pending_review"], status["unapplied_claims"]) == (1, 0)
    (verdict,) = enabled.json("review", "history")
    assert (verdict["kind"], verdict["action"], verdict["channel"]) == ("claim", "approve", "cli")
    assert claim["path"].startswith(enabled.json("paths")["canon"] + "/intake/")


def test_from_a_folder_without_memory_a_tool_works_in_its_conversations_project(sandbox):
    elsewhere = sandbox.repository("ferry")
    sandbox.keepd("init", cwd=elsewhere)
    chat = Chat(sandbox, cwd=elsewhere)
    chat.send("PreToolUse", tool_name="mcp__keepd__add", tool_use_id="toolu_9", tool_input={})
    fact = {"kind": "fact", "title": "Currency", "body": "Whole cents."}
    _, (_, found) = mcp_session(
        sandbox,
        ("add", fact, {"claudecode/toolUseId": "toolu_9"}),
        ("search", {"query": "currency"}, {"sessionId": chat.id}),
    )
    assert f"{elsewhere}/.ai/memory/project/facts.md" in found.content[0].text
    assert not sandbox.memory.exists()

    sandbox.keepd("init")
    mcp_session(sandbox, ("add", fact, {"sessionId": chat.id}))
    assert "Whole cents" in (sandbox.memory / "project/facts.md").read_text()


def test_status_names_slips_in_files_that_were_edited_by_hand(enabled):
    conflict = "<<<<<<< HEAD\nMine\n=======\nTheirs\n>>>>>>> other\n"
    edits = {
        ".memory-config.md": "---\nauto_sync_threshold = 50\n---\n",
        "active-context.md": f"## Current Focus\n{conflict}",
        "project/facts.md": "# Facts\n\n## 2026-11-22 Currency\nCents.\n",
        "project/gotchas.md": f"# Gotchas\n\n## [2026-11-22] Markers\n## Example\n```\n{conflict}```\n",
    }
    for name, text in edits.items():
        enabled.write(enabled.memory / name, text)
    problems = [
        found["message"].removeprefix(f"{enabled.memory}/") for found in enabled.json("status")["problems"]
    ]
    assert problems == [
        ".memory-config.md: auto_sync_threshold = … is ignored.",
        "active-context.md:2: a merge conflict is not resolved.",
        "project/gotchas.md:4: this heading is read as part of the entry above it.",
    ]


def test_a_section_of_ones_own_in_the_progress_file_is_briefed(enabled):
    enabled.write(enabled.memory / "progress.md", "# Progress\n\n## Next release\n- Paint the kiosk\n")
    assert "Next release:\n- Paint the kiosk" in enabled.keepd("brief").stdout


def test_a_trailing_comma_in_the_hosts_settings_does_not_hide_its_limit(chat, enabled):
    enabled.write(".claude/settings.json", '{"a": ["x,]",], "autoCompactWindow": 300000, // mine\n}')
    assert chat.use(1000).context()["limit"] == 267_000
