"""What each generation of Gemini CLI transcript tells, and where it is found."""

import hashlib
import json

import pytest

from keepd_daemon.hosts.events import AgentReply, Compaction, UserRequest
from keepd_daemon.hosts.gemini.reader import GeminiReader
from keepd_daemon.hosts.gemini.source import GeminiSource
from keepd_daemon.hosts.transcripts.items import FileRead, Summary, Title
from tests.support.transcript_rows import (
    GEMINI_HEADER,
    GEMINI_TOUCH,
    contents_in,
    gemini,
    gemini_call,
    streamed,
    written,
)


def told(*rows):
    return contents_in(GeminiReader("/shop"), GEMINI_HEADER, *rows)


@pytest.mark.parametrize(
    ("parts", "typed"),
    [
        (["<hook_context>a</hook_context>\n\nfix tax", "<hook_context>b</hook_context>"], "fix tax"),
        (["see @a.py", "--- Content from referenced files ---", "CONTENTS"], "see @a.py"),
        (["/shop/a.py is broken"], "/shop/a.py is broken"),
        (["/compress"], None),
        (["<session_context>Linux"], None),
        (['<keepd-command name="memory-sync"></keepd-command>\nSync now.'], None),
        (['<keepd-sync-request conversation="c">Sync.</keepd-sync-request>'], None),
    ],
)
def test_only_what_was_typed_is_a_request(parts, typed):
    assert told(gemini("1", "user", [{"text": part} for part in parts])) == (
        [UserRequest(typed)] if typed else []
    )


def test_a_message_that_is_written_again_tells_only_what_it_gained():
    output = "Output: broken\nExit Code: 1\nProcess Group PGID: 7\n\n<hook_context>A gotcha.</hook_context>"
    waiting = gemini_call("run_shell_command", {"command": "make"}, "scheduled")
    ended = gemini_call("run_shell_command", {"command": "make"}, output=output)
    calls = ([], [waiting], [ended], [ended, gemini_call("read_file", {"file_path": "a.py"})])
    reply, call, read = told(*(gemini("1", "gemini", "Building.", toolCalls=each) for each in calls))
    assert (reply, call.error, read) == (
        AgentReply("Building."),
        "Exit code 1\nbroken",
        FileRead("/shop/a.py"),
    )


@pytest.mark.parametrize("summary", ["<state_snapshot>Tax</state_snapshot>", "Tax"])
def test_compression_tells_its_summary_and_not_the_kept_turns(summary):
    assert told(
        *(gemini("1", "user", [{"text": "go"}]), GEMINI_TOUCH, gemini("2", "gemini", "ok")),
        gemini("3", "user", [{"text": summary}]),
        gemini("4", "gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        *(gemini("5", "user", [{"text": "go"}]), gemini("6", "gemini", [{"text": "ok"}])),
        {"$patch": {"removeIds": ["1", "2"]}},
        gemini("7", "user", [{"text": "go"}]),
        {"$patch": {"removeIds": ["7"]}},
    ) == [UserRequest("go"), AgentReply("ok"), Summary(summary), Compaction(), UserRequest("go")]


def test_an_older_file_and_its_resumed_copy_have_the_same_keys(tmp_path):
    messages = [gemini("1", "user", "go"), gemini("2", "gemini", "ok")]
    header = GEMINI_HEADER | {"projectHash": hashlib.sha256(b"/shop").hexdigest(), "summary": "Tax"}
    older = tmp_path / "session-1.json"
    older.write_text(json.dumps(header | {"messages": messages}, indent=2))
    items = streamed(GeminiSource(), older)
    assert [item.content for item in items] == [Title("Tax"), UserRequest("go"), AgentReply("ok")]
    assert items == streamed(GeminiSource(), written(tmp_path / "session-1.jsonl", header, *messages))
    found = GeminiSource().identify(str(older))
    assert found.began_in("/shop") and not found.began_in("/other")


def test_transcripts_are_found_with_their_parent_and_folder(tmp_path):
    home = tmp_path / ".gemini"
    written(home / "tmp/a/chats/session-1.jsonl", GEMINI_HEADER)
    (home / "tmp/a/.project_root").write_text("/shop\n")
    written(home / "tmp/b/chats/g0/g1.jsonl", GEMINI_HEADER)
    written(home / "projects.json", {"projects": {"/stall": "b"}})
    source = GeminiSource()
    found = map(source.identify, source.paths({"GEMINI_CLI_HOME": str(tmp_path)}))
    assert [(each.conversation, each.cwd, each.subagent) for each in found] == [
        ("g1", "/shop", ""),
        ("g0", "/stall", "g1"),
    ]
