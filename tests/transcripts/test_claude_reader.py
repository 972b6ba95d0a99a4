"""What a Claude Code transcript tells, and where it is found."""

import pytest

from keepd_daemon.hosts.claude.reader import ClaudeReader, read_facts
from keepd_daemon.hosts.claude.source import ClaudeSource
from keepd_daemon.hosts.events import AgentReply, Compaction, UserRequest
from keepd_daemon.hosts.transcripts.items import Commit, FileRead, Plan, Remark, Summary, Title
from tests.support.transcript_rows import claude, claude_call, contents_in, encoded, items_in, queued, written

REFUSAL = "The user doesn't want to proceed with this tool use."


def told(*rows):
    return contents_in(ClaudeReader(), *rows)


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("<ide_opened_file>cart.py</ide_opened_file>\nround the total", "round the total"),
        ("<ide_selection>total = 1</ide_selection>", None),
        ("<system-reminder>Be brief.</system-reminder> go on", "go on"),
        ("why is <keepd-note> shown?", "why is <keepd-note> shown?"),
        ('Stop hook feedback:\n<keepd-sync-request conversation="c">Sync.</keepd-sync-request>', None),
        ("<task-notification>done</task-notification>", None),
        ("[Request interrupted by user]", None),
        ("Operation stopped by hook: full", None),
        ("<command-name>/model</command-name><command-args>opus</command-args>", None),
        (
            "<command-message>a</command-message><command-name>/fix</command-name><command-args>7</command-args>",
            "/fix 7",
        ),
    ],
)
def test_only_what_was_typed_is_a_request(text, typed):
    assert told(claude("user", text)) == ([UserRequest(typed)] if typed else [])


def test_injected_context_is_never_told():
    briefing = {"type": "hook_additional_context", "content": ["<keepd-briefing>Tabs.</keepd-briefing>"]}
    rows = [claude("attachment", attachment=briefing), claude("user", "a skill", isMeta=True)]
    echo = claude("assistant", "It says <keepd-briefing>Tabs.</keepd-briefing>")
    assert told(*rows, claude("user", "done", origin={"kind": "task-notification"}), echo) == [
        AgentReply("It says")
    ]


def test_a_prompt_typed_in_a_turn_is_told_once_unless_taken_back():
    attached = {"type": "queued_command", "prompt": "new way", "commandMode": "prompt"}
    assert told(
        *(
            queued("enqueue", "<task-notification>"),
            queued("enqueue", "old way"),
            queued("remove"),
            queued("remove"),
        ),
        claude("assistant", "one"),
        *(queued("enqueue", "new way"), queued("remove"), claude("attachment", attachment=attached)),
        *(queued("enqueue", "never mind"), queued("popAll")),
        *(queued("enqueue", "next"), queued("dequeue"), claude("user", "next")),
        claude("assistant", "two"),
    ) == [
        Remark("old way", "interjection"),
        AgentReply("one"),
        Remark("new way", "interjection"),
        UserRequest("next"),
        AgentReply("two"),
    ]


def test_a_refusal_keeps_its_reason_and_is_no_failure():
    reasoned = f"{REFUSAL} So the user said:\nuse pnpm\n\nNote: The user's next message may matter."
    assert told(*claude_call("Bash", {"command": "npm i"}, reasoned, True)) == [
        Remark("use pnpm", "refusal", "Bash")
    ]
    assert told(*claude_call("Bash", {"command": "npm i"}, REFUSAL, True)) == []


@pytest.mark.parametrize("details", [{"answers": {"Which?": "Red, dark", "When?": "Now"}}, None])
def test_answers(details):
    text = 'Answered: "Which?"="Red, dark", "When?"="Now". You can now continue.'
    assert told(*claude_call("AskUserQuestion", {}, text, toolUseResult=details)) == [
        Remark("Red, dark", "answer", "Which?"),
        Remark("Now", "answer", "When?"),
    ]


def test_plans_summaries_and_titles():
    opening = "Implement the following plan:\n\n# Tax\n\n"
    opening += "If you need specific details from before exiting plan mode, ask"
    title = {"type": "ai-title", "aiTitle": "Tax"}
    assert told(
        *(claude("user", opening), title, title),
        *claude_call("ExitPlanMode", {"plan": "# Next"}, "Approved."),
        claude("system", subtype="compact_boundary"),
        claude("user", "So far", isCompactSummary=True),
        claude("user", "So far", repeatsCompactSummary=True),
    ) == [Plan("# Tax", "opening"), Title("Tax"), Plan("# Next", "approved"), Compaction(), Summary("So far")]


def test_files_and_commits_without_any_contents():
    read, write, _, commit = contents = told(
        *claude_call("Read", {"file_path": "/shop/a.py"}, "CONTENTS"),
        *claude_call("Write", {"file_path": "/shop/b.py", "content": "CONTENTS"}, "CONTENTS"),
        *claude_call("Bash", {"command": "git commit -am Tax"}, "[main 12ab34c] Tax\n CONTENTS"),
    )
    assert (read, write.files, commit) == (FileRead("/shop/a.py"), ("/shop/b.py",), Commit("12ab34c", "Tax"))
    assert "CONTENTS" not in repr(contents)


def test_a_fork_repeats_its_keys_and_items_say_where_they_were():
    row = claude("user", "hello")
    first, forked, other = items_in(ClaudeReader(), row, row | {"sessionId": "s2"}, claude("user", "hello"))
    assert first.key == forked.key != other.key
    assert (first.time, first.cwd, first.branch) == (1772600767, "/shop", "main")


def test_a_subagent_has_no_requests_and_is_hidden_from_the_guard():
    rows = [claude("user", "look", isSidechain=True), claude("assistant", "found", isSidechain=True)]
    assert [(item.content, item.subagent) for item in items_in(ClaudeReader(), *rows)] == [
        (AgentReply("found"), True)
    ]
    assert read_facts(encoded(*rows).splitlines()) == []


def test_transcripts_are_found_with_their_parent_and_folder(tmp_path):
    folder = tmp_path / "config [1]/projects/renamed"
    for name in ("s1.jsonl", "agent-old.jsonl", "s1/subagents/deep/agent-new.jsonl"):
        written(folder / name, {"type": "summary"}, claude("user", "hello"))
    source = ClaudeSource()
    found = [
        source.identify(path) for path in source.paths({"CLAUDE_CONFIG_DIR": str(tmp_path / "config [1]")})
    ]
    assert {(each.conversation, each.subagent) for each in found} == {
        ("s1", ""),
        ("s1", "old"),
        ("s1", "new"),
    }
    assert found[0].began_in("/shop") and not found[0].began_in("/sho")
    assert source.identify(str(written(folder / "s2.jsonl", {"type": "summary"}))) is None
