"""What is known of each archived conversation without opening its file. In SQLite, as a cache.

When SQLite rebalances a b-tree it can leave copies of rows in a page's unused space, even with
`secure_delete`. So whatever derives from a conversation's text is in `contents`, whose rows are only
appended or overwritten in place, and never move.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.history.archive import ERASED, ORIGIN, Header, Progress, Row, decoded, encoded
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import timestamp_of
from keepd_protocol.history import PastConversation

TITLE_CHARACTERS = 100
_SCHEMA = """
CREATE TABLE IF NOT EXISTS conversations (
    number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, id TEXT, host TEXT, project TEXT,
    repository TEXT, listed INT, started REAL, updated REAL, inode INT, size INT, modified INT,
    has_stub INT, damaged INT, label INT, record BLOB);
CREATE INDEX IF NOT EXISTS by_time ON conversations (listed, updated);
CREATE INDEX IF NOT EXISTS by_project ON conversations (repository);
CREATE INDEX IF NOT EXISTS by_id ON conversations (id);
CREATE TABLE IF NOT EXISTS items (id TEXT, number INT, PRIMARY KEY (id, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS turns (
    number INT, turn INT, time REAL, start INT, end INT, vector INT, PRIMARY KEY (number, turn));
CREATE TABLE IF NOT EXISTS contents (content_id INTEGER PRIMARY KEY, number INT, kind TEXT, value);
CREATE INDEX IF NOT EXISTS contents_by_conversation ON contents (number, kind);
CREATE TABLE IF NOT EXISTS origins (origin TEXT, number INT, PRIMARY KEY (origin, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS transcripts (path TEXT PRIMARY KEY, number INT, progress BLOB) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS transcripts_by_conversation ON transcripts (number);
"""
# A better source of a title replaces a worse one. Of the named ones the last counts, of others the first.
_TITLE_RANKS = {"user": 4, "host": 3, "request": 2, "plan": 2, "reply": 1, "command": 1}


class Record(Struct):
    """One conversation, as far as its file has been read."""

    header: Header
    number: int = 0
    title: str = ""
    title_rank: int = 0
    branch: str = ""
    started: float = 0
    updated: float = 0
    turns: int = 0
    asked: bool = False  # its first turn has its request, so the next request opens another
    listed: bool = False  # it holds more than bookkeeping
    damaged_lines: int = 0
    size: int = 0
    checksum: int = 0
    origins: set[str] = set()  # the conversations whose items it repeats
    has_stub: bool = False  # it was forgotten or has expired
    expired_end: float = 0  # the time of the last item that expired
    is_legacy_stub: bool = False  # only its progress rows give that time, as in 0.3.0

    def view(self) -> PastConversation:
        header, (started, updated) = self.header, map(timestamp_of, (self.started, self.updated))
        return PastConversation(
            header.conversation, header.host, self.title, started, updated, self.branch, header.project
        )

    def note(self, row: Row) -> None:
        if row.turn > self.turns:
            self.turns = row.turn
        self.asked = self.asked or opens_turn(row)
        rank = _TITLE_RANKS.get(row.about if row.kind == "title" else row.kind, 0)
        if rank > self.title_rank or (rank == self.title_rank and row.kind == "title"):
            self.title, self.title_rank = shorten(one_line(row.text[:1000]), TITLE_CHARACTERS), rank
        if row.kind not in ("title", "gap"):
            self.listed = True
            self.started, self.updated = min(self.started or row.time, row.time), max(self.updated, row.time)
            self.branch = row.branch if row.branch and not row.subagent else self.branch


def opens_turn(row: Row) -> bool:
    return not row.subagent and (row.kind == "request" or (row.kind == "plan" and row.about == "opening"))


def remove_rows(content: bytes, is_removed: Callable[[Row], bool]) -> bytes:
    """Remove items from an archive file's `content` and renumber its turns. Undecodable lines stay."""
    header_line, *lines = content.splitlines(keepends=True)
    rows = [row for row, _ in decoded(lines)]
    removed_turns = [row.turn for row in rows if row and row.turn and is_removed(row) and opens_turn(row)]
    output = [header_line]
    for line, row in zip(lines, rows, strict=True):
        if row is None or not row.turn:
            output.append(line)
        elif not is_removed(row):
            turn = max(1, row.turn - sum(removed <= row.turn for removed in removed_turns))
            output.append(encoded([replace(row, turn=turn)]))
    return b"".join(output)


_RECORD, _PROGRESS = msgspec.msgpack.Decoder(Record), msgspec.msgpack.Decoder(Progress)
_LABEL = msgspec.msgpack.Decoder(tuple[str, str])  # title and branch


class Catalog:
    """For one thread at a time."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript(f"PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; {_SCHEMA}")

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self._database.execute(statement, values)]

    def records(self, condition: str, *values: object) -> list[Record]:
        label = "SELECT value FROM contents WHERE content_id = label"
        records = []
        for data, label_data in self.rows(
            f"SELECT record, ({label}) FROM conversations WHERE {condition}", *values
        ):
            record = _RECORD.decode(data)
            record.title, record.branch = _LABEL.decode(label_data)
            records.append(record)
        return records

    def named(self, name: str) -> Record | None:
        return next(iter(self.records("name = ?", name)), None)

    def begin(self, name: str, header: Header) -> Record:
        added = self._database.execute("INSERT INTO conversations (name) VALUES (?)", (name,))
        return Record(header, added.lastrowid or 0)

    def save(self, record: Record, inode: int, modified_ns: int) -> None:
        header, label = record.header, msgspec.msgpack.encode((record.title, record.branch))
        sql = "SELECT content_id FROM contents WHERE number = ? AND kind = 'label' AND value = ?"
        label_ids = self.column(sql, record.number, label) or [
            self.add_content(record.number, "label", label)
        ]
        data = msgspec.msgpack.encode(replace(record, title="", branch=""))
        self.rows(
            "UPDATE conversations SET (id, host, project, repository, listed, started, updated, inode,"
            " size, modified, has_stub, damaged, label, record) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " WHERE number = ?",
            *(header.conversation, header.host, header.project, header.repository, record.listed),
            *(record.started, record.updated, inode % 2**63, record.size, modified_ns),
            *(record.has_stub, record.damaged_lines, label_ids[0], data, record.number),
        )

    def add_content(self, number: int, kind: str, value: str | bytes) -> int:
        """Return the new row's `content_id`."""
        sql = "INSERT INTO contents VALUES (NULL, ?, ?, ?)"
        return self._database.execute(sql, (number, kind, value)).lastrowid or 0

    def remove_conversation(self, number: int) -> None:
        """Its rows in `items` are hashes. They stay and match nothing, since a number is never reused."""
        self.rows(
            "UPDATE contents SET value = zeroblob(length(CAST(value AS BLOB))) WHERE number = ?", number
        )
        for table in ("conversations", "turns", "transcripts"):
            self.rows(f"DELETE FROM {table} WHERE number = ?", number)

    def add(self, record: Record, rows: Iterable[tuple[Row | None, int]]) -> None:
        """The next lines of its file."""
        ids: list[str] = []
        marks: set[tuple[str, str]] = set()
        turns: dict[int, list[float]] = {}
        for row, length in rows:
            start, record.size = record.size, record.size + length
            if row is None:
                record.damaged_lines += length > 2
            elif row.progress:
                if record.is_legacy_stub and not record.listed:
                    record.expired_end = max(record.expired_end, row.progress.time)
                progress = msgspec.msgpack.encode(row.progress)
                self.rows(
                    "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)",
                    *(row.progress.transcript, record.number, progress),
                )
            elif row.kind == ERASED:
                ids += row.erased
                record.has_stub, record.expired_end, record.is_legacy_stub = True, row.time, not row.time
            elif row.kind == ORIGIN:
                record.origins.add(row.about)
                self.rows("INSERT OR IGNORE INTO origins VALUES (?, ?)", row.about, record.number)
            else:
                ids.append(row.id)
                record.note(row)
                turns.setdefault(row.turn, [row.time, start, 0])[2] = record.size
                if row.files or row.branch or row.kind == "commit":
                    marks.update(_marks(row))
        many, number = self._database.executemany, record.number
        self.rows("INSERT OR IGNORE INTO items SELECT value, ? FROM json_each(?)", number, array(sorted(ids)))
        if marks:
            sql = "SELECT kind, value FROM contents WHERE number = ? AND kind NOT IN ('label', 'vector')"
            marks.difference_update(self.rows(sql, number))
            many("INSERT INTO contents VALUES (NULL, ?, ?, ?)", ((number, *mark) for mark in marks))
        many(
            "INSERT INTO turns VALUES (?, ?, ?, ?, ?, NULL)"
            " ON CONFLICT DO UPDATE SET end = excluded.end, vector = NULL",
            ((number, turn, *span) for turn, span in turns.items()),
        )

    def find_item_owners(self, item_ids: Sequence[str]) -> list[tuple[str, str]]:
        """Return (item id, conversation) for each conversation that holds an item or has erased it."""
        return self.rows(
            "SELECT items.id, conversations.id FROM items JOIN conversations USING (number)"
            " WHERE items.id IN (SELECT value FROM json_each(?))",
            array(item_ids),
        )

    def list_transcript_paths(self, number: int) -> list[str]:
        return self.column("SELECT path FROM transcripts WHERE number = ?", number)

    def progress(self) -> dict[str, Progress]:
        return {
            path: _PROGRESS.decode(data) for path, data in self.rows("SELECT path, progress FROM transcripts")
        }

    def progress_of(self, path: str) -> Progress:
        found = self.column("SELECT progress FROM transcripts WHERE path = ?", path)
        return _PROGRESS.decode(found[0]) if found else Progress(path)

    @property
    def passages(self) -> int:
        """How many the text index had at the last commit. If it now has others, one of the two is stale."""
        return int(self.column("PRAGMA user_version")[0])

    def commit(self, passages: int) -> None:
        self.rows(f"PRAGMA user_version = {passages}")
        self._database.commit()

    def close(self) -> None:
        self._database.close()


def array(values: Iterable[object]) -> str:
    """For `json_each`, which takes any number of values."""
    return msgspec.json.encode(list(values)).decode()


def _marks(row: Row) -> Iterable[tuple[str, str]]:
    """What a conversation can be found by."""
    for file in row.files:
        yield "read" if row.kind == "read" else "changed", file
    if row.branch:
        yield "branch", row.branch
    if row.kind == "commit":
        yield from (("commit", row.about), ("subject", row.text))
