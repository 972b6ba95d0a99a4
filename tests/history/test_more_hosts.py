"""Importing from OpenCode's database and from pi's transcripts. The real hosts write them in tests/hosts."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.history import at
from tests.support.transcript_rows import encoded

TIME = 1_790_000_000_000
TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
"""


class Store:
    """OpenCode 1's database, held open as the host holds it."""

    def __init__(self, sandbox):
        self.path = sandbox.write(".local/share/opencode/opencode.db", b"")
        self.connection = sqlite3.connect(self.path, isolation_level=None, timeout=0)
        self.connection.executescript(TABLES)
        self.project, self.clock = str(sandbox.project), TIME

    def put(self, table, *values):
        self.connection.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(values))})", values)

    def session(self, name):
        self.clock += 1
        self.put(
            "session", name, None, self.project, "New session - 2026-09-21T14:13:20Z", self.clock, self.clock
        )

    def message(self, session, second, role, *parts, finished=True):
        self.clock += 1
        name, created = f"{session}-{second:04}", TIME + second * 1000
        time = {"created": created} | ({"completed": created + 1} if finished else {})
        self.put("message", name, session, created, self.clock, json.dumps({"role": role, "time": time}))
        for number, part in enumerate(parts):
            data = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.put("part", f"{name}-{number}", name, session, created, self.clock, data)


@pytest.fixture
def store(enabled):
    store = Store(enabled)
    with closing(store.connection):
        store.session("ses_a")
        store.message(
            "ses_a", 1, "user", "Cache the tides", {"type": "text", "text": "Added", "synthetic": True}
        )
        yield store


def command(status):
    state = {"status": status, "input": {"command": "make"}, "output": "no rule", "metadata": {"exit": 2}}
    return {"type": "tool", "tool": "bash", "callID": "call_1", "state": state}


def texts(sandbox, conversation):
    turns = sandbox.json("history", "show", conversation, "--turn", "1", "--around", "200")["turns"]
    return [item["text"] for turn in turns for item in turn["items"]]


def test_a_closed_database_is_read_without_a_byte_or_a_file_changing(enabled, store):
    for second in range(2, 122):
        store.message("ses_a", second, "assistant", f"Reply {second}")
    store.connection.close()
    before = enabled.files(store.path.parent)
    enabled.keepd("history", "import")
    assert texts(enabled, "ses_a") == ["Cache the tides", *(f"Reply {second}" for second in range(2, 122))]
    assert enabled.files(store.path.parent) == before
    assert enabled.json("history", "import")["transcripts"] == 0


def test_rows_that_change_in_place_are_kept_once_and_a_writer_is_not_waited_for(enabled, store):
    store.message("ses_a", 2, "assistant", "Building", command("running"), finished=False)
    store.message("ses_a", 3, "user", "And then?")
    store.connection.execute("BEGIN IMMEDIATE")
    store.message("ses_a", 2, "assistant", "Building", command("completed"))
    enabled.keepd("history", "import")
    assert texts(enabled, "ses_a") == ["Cache the tides", "Building", "And then?"]
    store.connection.execute("COMMIT")
    enabled.keepd("history", "import")
    assert texts(enabled, "ses_a") == ["Cache the tides", "Building", "And then?", "make"]
    assert store.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0, "a reader was left"


def test_a_fork_keeps_only_its_own_and_a_bad_row_is_counted(enabled, store):
    store.session("ses_b")
    store.message("ses_b", 1, "user", "Cache the tides")
    store.message("ses_b", 5, "user", "Try another way")
    store.put("message", "torn", "ses_b", TIME + 6000, store.clock, '{"role": ')
    assert enabled.json("history", "import")["skipped_rows"] == 1
    assert (texts(enabled, "ses_a"), texts(enabled, "ses_b")) == (["Cache the tides"], ["Try another way"])


def test_a_damaged_database_is_named_and_does_not_hide_the_others(enabled, store):
    enabled.write(".local/share/opencode/opencode-beta.db", b"not a database" * 100)
    assert enabled.json("history", "import", "--all")["conversations"] == 1
    assert "opencode-beta.db" in enabled.keepd("doctor", status=None).stdout


def test_pis_rows_without_ids_a_fork_and_a_moved_folder(enabled):
    def row(role, content, **fields):
        return {"type": "message", "timestamp": at(), "message": {"role": role, "content": content, **fields}}

    call = {"type": "toolCall", "id": "call_1", "name": "bash", "arguments": {"command": "make"}}
    failure = [{"type": "text", "text": "no rule\n\nCommand exited with code 2"}]
    rows = [
        row("user", '<skill name="tides" location="/s">\nLong instructions\n</skill>\n\nfor Brest'),
        row("assistant", [{"type": "thinking", "thinking": "Hm"}, call]),
        row("toolResult", failure, toolCallId="call_1", toolName="bash", isError=True),
    ]
    copied = [each | {"id": f"row{number}"} for number, each in enumerate(rows)]
    enabled.write(".pi/agent/settings.json", '{"sessionDir": "~/chats"}')
    for name, path, own in [
        ("first", ".pi/agent/sessions/--project--/2026-01_first.jsonl", rows),
        ("fork", "chats/2026-02_fork.jsonl", [*copied, row("user", "Try another way")]),
    ]:
        enabled.write(path, encoded({"type": "session", "id": name, "cwd": str(enabled.project)}, *own))
    enabled.keepd("history", "import")
    assert texts(enabled, "first") == ["/skill:tides for Brest", "make"]
    assert texts(enabled, "fork") == ["Try another way"]
    assert "Exit code 2" in enabled.keepd("history", "show", "first").stdout


def test_a_leading_at_sign_that_an_older_pi_stripped_is_not_part_of_the_path(enabled):
    enabled.write("project/tides.py", "x\n")
    call = {"type": "toolCall", "id": "call_1", "name": "write", "arguments": {"path": "@tides.py"}}
    messages = [
        {"role": "user", "content": "Edit @tides.py"},
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "content": "ok", "toolCallId": "call_1", "toolName": "write"},
    ]
    rows = [{"type": "message", "timestamp": at(), "message": message} for message in messages]
    header = {"type": "session", "id": "old", "cwd": str(enabled.project)}
    enabled.write(".pi/agent/sessions/--project--/2026-01_old.jsonl", encoded(header, *rows))
    enabled.keepd("history", "import")
    (turn,) = enabled.json("history", "show", "old", "--turn", "1")["turns"]
    assert turn["items"][-1]["files"] == ["tides.py"]
