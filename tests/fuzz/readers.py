"""Targets for what keepd reads of other programs: whole transcripts, notes and databases."""

import contextlib
import sqlite3
import tempfile
from pathlib import Path

import msgspec

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.history.archive import Header, decoded, encoded
from keepd_daemon.history.catalog import Record
from keepd_daemon.history.keeping import Keeper
from keepd_daemon.history.passages import passages, searchable, with_identifier_parts
from keepd_daemon.hosts.decoding import decode_json
from keepd_daemon.hosts.opencode import messages
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.source import FileSource, Transcript
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_daemon.memory.notes.reading import read_note_text
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers.databases import read_database
from keepd_daemon.search.importers.notes import read_export
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError
from tests.fuzz.target import SECRET, as_read, target, with_secret
from tests.support import transcript_rows as rows
from tests.support.transcript_rows import TIME, claude, claude_call, codex_call, gemini, gemini_call

_folder = tempfile.TemporaryDirectory(prefix="keepd-fuzz-")
FOLDER = Path(_folder.name)
COMMIT = {"command": "git commit -qm 'Tides' && cat a.py && tee b <<E\nx\nE"}
FAILURE = "Exit code 1\nE   assert 1\nFAILED a.py\n[main 0123abc] Tides"


def lines(*values):
    return rows.encoded(*values).decode()


def pi(role, content, **fields):
    return {"type": "message", "timestamp": TIME, "message": {"role": role, "content": content, **fields}}


def copilot(kind, **data):
    return {"type": kind, "id": kind, "timestamp": TIME, "data": data}


def check_kept(items):
    """Whatever a reader tells can be archived, read back, listed and indexed."""
    keeper, record = Keeper(lambda path, cwd: path), Record(Header(conversation="c"))
    kept = [row for item in items if (row := keeper.row(item, item.time))]
    assert [row for row, _ in decoded(encoded(kept).splitlines())] == kept
    for row in kept:
        record.note(row)
        record.view()
    text = searchable(kept)
    assert "".join(passages(text)) == text
    with_identifier_parts(text).encode()


@target(
    lines(
        claude("user", "<ide_selection>a</ide_selection>Cache the tides"),
        rows.queued("enqueue", "And the moon"),
        *claude_call("Bash", COMMIT, FAILURE, failed=True),
        rows.queued("remove"),
        claude("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 9}),
        claude("user", "Summary", isCompactSummary=True),
    ),
    lines(
        *claude_call("TodoWrite", {"todos": [{"content": "a", "status": "pending"}]}, "ok"),
        *claude_call("ExitPlanMode", {"plan": "# Plan"}, "The user doesn't want to proceed", failed=True),
        *claude_call("AskUserQuestion", {}, "ok", toolUseResult={"answers": {"Which?": "This"}}),
        *claude_call("Edit", {"file_path": "/shop/a.py"}, [{"type": "text", "text": "ok"}]),
    ),
    lines(
        rows.codex_header(2, forked_from_id=rows.codex_id(0), source={"subagent": "review"}),
        *rows.codex_turn(3, "Cache", *codex_call("c", "shell", COMMIT, f"Exit code: 1\nOutput:\n{FAILURE}")),
        rows.codex("compacted", {"message": "Summary"}),
    ),
    lines(
        rows.codex_header(1),
        *codex_call("a", "exec_command", {"cmd": "make"}, "\nProcess running with session ID 7"),
        *codex_call("b", "write_stdin", {"session_id": 7}, "\nProcess exited with code 2"),
        *codex_call("c", "update_plan", {"plan": [{"step": "a", "status": "pending"}]}, "ok"),
        *codex_call("d", "apply_patch", {"input": "*** Update File: a"}, "Success"),
        rows.codex_item("CommandExecution", id="e", command=["sh", "-c", "ls"], status="failed", exit_code=1),
        rows.codex_item("FileChange", id="f", status="completed", changes={"a": {}}),
    ),
    lines(
        rows.GEMINI_HEADER,
        gemini("1", "user", [{"text": "<hook_context>a</hook_context>Cache"}]),
        gemini("2", "gemini", "Yes", toolCalls=[gemini_call("run_shell_command", COMMIT, output=FAILURE)]),
        {"$set": {"messages": [gemini("3", "user", "<state_snapshot>a</state_snapshot>")], "summary": "T"}},
        {"$rewindTo": "2"},
    ),
    lines(rows.GEMINI_HEADER | {"messages": [gemini("1", "user", "Cache"), gemini("2", "gemini", "Yes")]}),
    lines(
        {"type": "session", "id": "s", "cwd": "/shop"},
        pi("user", '<skill name="a" location="/s">\nb\n</skill>\n\nc'),
        pi("assistant", [{"type": "toolCall", "id": "c", "name": "bash", "arguments": COMMIT}]),
        pi("toolResult", "no\n\nCommand exited with code 2", toolCallId="c", toolName="bash", isError=True),
        {"type": "compaction", "summary": "Summary", "tokensBefore": 9},
    ),
    lines(
        copilot("session.start", sessionId="s", context={"cwd": "/shop", "branch": "main"}),
        copilot("user.message", content="Cache"),
        copilot("tool.execution_start", toolCallId="c", toolName="bash", arguments=COMMIT),
        copilot("tool.execution_complete", toolCallId="c", result={"content": FAILURE}),
        copilot("session.compaction_complete", summaryContent="Summary"),
    ),
    lines(
        {"role": "user", "time": {"created": 1790000000000}, "text": "Cache"},
        {
            "role": "assistant",
            "time": {"created": 1, "completed": 2},
            "content": [{"type": "tool", "tool": "bash", "state": {"status": "error", "input": COMMIT}}],
        },
    ),
)
def histories(text):
    sources = [host.history for host in HOSTS.values() if isinstance(host.history, FileSource)]
    for path in (FOLDER / "transcript.jsonl", FOLDER / "transcript.json"):
        path.write_text(text)
        for source in sources:
            transcript = source.identify(str(path)) or Transcript(str(path), "c")
            gained = source.gained(transcript, Position())
            check_kept(gained)
            # A row that cannot be read costs only itself.
            assert not gained.problem or path.suffix == ".json", gained.problem
    for line in text.encode().split(b"\n"):
        try:
            message = decode_json(messages.MESSAGE, line)
        except ValueError:
            continue
        check_kept(messages.items_in(message, "/shop", subagent=False))


_NOTE_NAMES = ("a.md", "facts.md", "MEMORY.md", "adr/0001-a.md", "decisionLog.md", "activeContext.md")


@target(
    "---\nname: a\ndescription: b\ntype: user\naliases: [c]\ndate: 4 Mar 2026\n---\n# T\n%% d %%\n## E\nf\n",
    "# 1. Use a cache\n\nDate: 2026-03-04\n\n## Status\n\nSuperseded by [2](0002-b.md)\n\n## Decision\n\nc\n",
    "[2026-01-02 10:00:00] - Sign tickets\n\n## Decision\n\n* a\n\n## Rationale\n\nb\n\nTitle\n=====\n",
    "## Current Focus\n\nRefunds\n\n## Next Steps\n\n- [ ] Test\n- [a](b.md) c\n## [2026-03-04] T\n\nb\n",
    "---\nname: a\nstatus: b <private>c\n---\nd\n",
    "---\nname: a\n---",
    '{"title": "t", "body": "b", "date": "4 March 2026", "tags": ["a"], "format": 1}\n',
    '1\nshop\ndecision\nTitle\n["/shop/a.py"]\n2026-03-04T05:06:07Z\n/shop\nsupersedes\n52',
)
def imports(text):
    with contextlib.suppress(KeepdError):
        msgspec.json.encode(read_export(text, "-"))
    note = as_read(text)
    for name in _NOTE_NAMES:
        path = StorePath("/nowhere", f"/nowhere/{name}")
        parts = read_note_text(path, note).parts
        assert len({part.key for part in parts}) == len(parts)
        assert all(0 <= part.start <= part.end <= note.count("\n") + 1 for part in parts)
        assert SECRET not in repr(read_note_text(path, with_secret(note)))
    for tool in ("claude-mem", "engram"):
        with contextlib.suppress(KeepdError):
            msgspec.json.encode(read_database(_SHOP, _database(text.split("\n")), tool))


_SHOP = Project(
    Home(FOLDER, StorePath.at(FOLDER), StorePath.at(FOLDER)), Caller("/shop"), Path("/shop"), None
)
_COLUMNS = (
    *("id", "project", "type", "title", "files_read", "created_at", "directory", "relation", "version"),
    *("text", "content", "facts", "concepts", "session_id", "expires_at", "summary", "request", "learned"),
)


def _database(cells):
    """Every table has every column, and one row of these cells."""
    path, row = FOLDER / "notes.db", (cells * len(_COLUMNS))[: len(_COLUMNS)]
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        for table in ("observations", "sessions", "sdk_sessions", "session_summaries", "schema_versions"):
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(_COLUMNS)})")
            database.execute(f"DELETE FROM {table}")
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    return str(path)
