"""What each generation of Codex transcript tells, and where it is found."""

import json

from keepd_daemon.hosts.codex.reader import CodexReader, read_facts
from keepd_daemon.hosts.codex.source import CodexSource
from keepd_daemon.hosts.events import AgentReply, Compaction, Task, Usage, UserRequest
from keepd_daemon.hosts.transcripts.items import FileRead, Remark, Summary
from keepd_daemon.hosts.transcripts.source import with_top_parents
from tests.support.transcript_rows import (
    TIME,
    codex,
    codex_call,
    codex_header,
    codex_id,
    codex_item,
    codex_turn,
    contents_in,
    encoded,
    items_in,
    streamed,
    written,
)

LATER = "2026-09-09T00:00:00.000Z"


def during_a_turn(*rows):
    return contents_in(CodexReader(), codex_header(0), *codex_turn(1, "go", *rows))[1:]


def reply(text):
    return codex("event_msg", {"type": "agent_message", "message": text})


def exited(code, output=""):
    return f"Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{output}"


def spawned_by(second):
    return {"subagent": {"thread_spawn": {"parent_thread_id": codex_id(second)}}}


def test_the_oldest_files(tmp_path):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    output = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    path = written(
        tmp_path / "rollout.jsonl",
        {"id": "old", "timestamp": TIME, "git": {"branch": "main"}},
        {"record_type": "state"},
        message("user", "<environment_context><cwd>/shop</cwd></environment_context>"),
        message("user", "build it"),
        *(row["payload"] for row in codex_call("c", "shell", {"command": ["bash", "-lc", "make"]}, output)),
        message("assistant", "It failed."),
    )
    request, call, answer = streamed(CodexSource(), path)
    assert (request.content, answer.content) == (UserRequest("build it"), AgentReply("It failed."))
    assert (call.content.command, call.content.error) == ("make", "Exit code 2\nno rule")
    assert (call.cwd, call.branch, call.time) == ("/shop", "main", 1772600767)
    assert CodexSource().identify(str(path)).cwd == "/shop"


def test_a_request_is_told_once_without_the_editors_context():
    rows = codex_turn(1, "# Open tabs\n## My request for Codex:\nfix tax") + codex_turn(2, "<turn_aborted>")
    assert contents_in(CodexReader(), *rows) == [UserRequest("fix tax")]


def test_a_long_command_ends_when_a_poll_says_so():
    (call,) = during_a_turn(
        *codex_call("a", "exec_command", {"cmd": "make"}, "Chunk ID: 1\nProcess running with session ID 7\n"),
        *codex_call("b", "write_stdin", {"session_id": 7}, "write_stdin failed: stdin is closed"),
        *codex_call("c", "write_stdin", {"session_id": 7}, exited(1, "broken")),
    )
    assert (call.command, call.failed, call.error) == ("make", True, "Exit code 1\nbroken")


def test_a_paginated_command_is_told_once():
    asked, output = codex_call("a", "exec_command", {"cmd": "cat a.py"}, exited(0))
    command = ["/bin/sh", "-lc", "cat a.py"]
    ran = codex_item("CommandExecution", id="a", command=command, cwd="file:///my%20shop", status="completed")
    changed = codex_item("FileChange", id="b", status="completed", changes={"/shop/b.py": {}})
    call, read, write = during_a_turn(asked, ran, output, changed)
    assert (call.failed, read, write.files) == (False, FileRead("/my shop/a.py"), ("/shop/b.py",))


def test_patches_plans_and_answers():
    patch = {"input": "*** Begin Patch\n*** Update File: a.py\n+CONTENTS\n*** End Patch"}
    asked = {"questions": [{"id": "q", "question": "Which?"}]}
    worked, failed, plan, answer = contents = during_a_turn(
        *codex_call("a", "apply_patch", patch, "Exit code: 0\nOutput:\nSuccess."),
        *codex_call("b", "apply_patch", patch, "Cannot find these lines:\nCONTENTS"),
        *codex_call("c", "update_plan", {"plan": [{"step": "Tax", "status": "pending"}]}, "Plan updated"),
        *codex_call("d", "request_user_input", asked, '{"answers": {"q": {"answers": ["Red"]}}}'),
    )
    assert (worked.files, worked.failed, failed.failed) == (("/shop/a.py",), False, True)
    assert (plan.tasks, answer) == ((Task("0", "Tax", True),), Remark("Red", "answer", "Which?"))
    assert "CONTENTS" not in repr(contents)


def test_a_fork_repeats_keys_and_keeps_the_first_times():
    parent = items_in(CodexReader(), codex_header(0), *codex_turn(1, "go", reply("ok"), reply("ok")))
    fork = items_in(
        CodexReader(),
        *(codex_header(5, forked_from_id=codex_id(0)), codex_header(0)),
        *codex_turn(1, "go", reply("ok"), reply("ok"), timestamp=LATER),
        *codex_turn(6, "go"),
    )
    assert [item.key for item in fork[:3]] == [item.key for item in parent]
    assert len({item.key for item in fork}) == 4 and fork[0].time == 1_770_000_001


def test_a_subagent_tells_only_its_own_work():
    header = codex_header(5, forked_from_id=codex_id(0), source=spawned_by(0))
    rows = [header, codex_header(0), *codex_turn(1, "go", reply("old")), *codex_turn(6, "look", reply("new"))]
    assert [(item.content, item.subagent) for item in items_in(CodexReader(), *rows)] == [
        (AgentReply("new"), True)
    ]
    header = codex_header(5, source=spawned_by(0), subagent_history_start_ordinal=2)
    rows = [header, reply("old") | {"ordinal": 1}, reply("new") | {"ordinal": 2}]
    assert contents_in(CodexReader(), *rows) == [AgentReply("new")]


def test_compaction_for_the_guard_and_for_history():
    def count(given, total):
        usage = {"last_token_usage": {"input_tokens": given, "total_tokens": total}}
        return codex("event_msg", {"type": "token_count", "info": usage})

    rows = [count(90, 99), codex("compacted", {"message": "So far"}), count(0, 7), count(8, 9)]
    assert read_facts(encoded(*rows).splitlines()) == [
        Usage(99),
        Summary("So far"),
        Compaction(tokens_after=7),
        Usage(9),
    ]
    assert contents_in(CodexReader(), *rows) == [Compaction(), Summary("So far")]


def test_transcripts_are_found_once_under_their_top_parent(tmp_path):
    written(tmp_path / "archived_sessions/rollout-1.jsonl", codex_header(0))
    written(tmp_path / "archived_sessions/rollout-1.jsonl.zst")
    written(tmp_path / "sessions/2026/03/04/rollout-2.jsonl", codex_header(1, source=spawned_by(0)))
    written(tmp_path / "sessions/2026/03/04/rollout-3.jsonl", codex_header(2, source=spawned_by(1)))
    source = CodexSource()
    found = with_top_parents(map(source.identify, source.paths({"CODEX_HOME": str(tmp_path)})))
    assert [each.conversation for each in found] == [codex_id(0)] * 3
