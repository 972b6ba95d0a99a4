"""Reading OpenCode's SQLite database, without writing to it or holding up the host."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from keepd_daemon.hosts.transcripts.files import MAX_ROW_BYTES

# The tables of sessions and of their messages, in version 1 and in version 2, which may share a file.
_TABLES = {"session": "message", "session_v2": "session_message"}
_BUSY_SECONDS = 0.2
_PAGE = 50
# The first needs no reading of the text.
_LENGTH = "octet_length(data)" if sqlite3.sqlite_version_info >= (3, 43) else "length(data)"
_DATA = f"CASE WHEN {_LENGTH} <= {MAX_ROW_BYTES} THEN CAST(data AS BLOB) ELSE x'' END"


class Session(NamedTuple):
    id: str
    parent: str
    directory: str
    title: str
    created: int
    updated: int
    message_table: str


class StoredMessage(NamedTuple):
    id: str
    created: int
    type: str  # empty in version 1
    data: bytes  # empty if it is too long


class Database:
    """Each query is read to its end at once, since an open one keeps the host from emptying its log."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sessions(self, where: str = "1", *values: str) -> list[Session]:
        """Oldest first. Of one that both versions hold, the copy that was used last."""
        present = {name for (name,) in self._connection.execute("SELECT name FROM sqlite_master").fetchall()}
        columns = "id, coalesce(parent_id, ''), directory, coalesce(title, ''), time_created, time_updated"
        found = [
            Session._make((*row, messages))
            for table, messages in _TABLES.items()
            if table in present
            for row in self._connection.execute(
                f"SELECT {columns} FROM {table} WHERE {where}", values
            ).fetchall()
        ]
        latest = {session.id: session for session in sorted(found, key=lambda session: session.updated)}
        return sorted(latest.values(), key=lambda session: session.created)

    def stamp(self, session: Session) -> tuple[int, int]:
        """The bytes of its messages, and when they last changed."""
        tables = [session.message_table, *["part"] * (session.message_table == "message")]
        query = f"SELECT total({_LENGTH}), coalesce(max(time_updated), 0) FROM {{}} WHERE session_id = ?"
        rows = [
            self._connection.execute(query.format(table), (session.id,)).fetchall()[0] for table in tables
        ]
        sizes, times = zip(*rows, strict=True)
        return int(sum(sizes)), max(*times, session.updated) * 1_000_000

    def messages(self, session: Session, since: int) -> Iterator[StoredMessage]:
        kind = "''" if session.message_table == "message" else "type"
        query = (
            f"SELECT id, time_created, {kind}, {_DATA} FROM {session.message_table}"
            f" WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id LIMIT {_PAGE}"
        )
        after = (since, "")
        while page := self._connection.execute(query, (session.id, *after)).fetchall():
            yield from map(StoredMessage._make, page)
            after = (page[-1][1], page[-1][0])

    def parts(self, message: StoredMessage) -> list[bytes]:
        query = f"SELECT {_DATA} FROM part WHERE message_id = ? ORDER BY id"
        return [] if message.type else [data for (data,) in self._connection.execute(query, (message.id,))]


@contextmanager
def opened(path: str) -> Iterator[Database]:
    """Opening and reading raise sqlite3.Error."""
    if not os.path.isfile(path):
        raise sqlite3.OperationalError("not a regular file")
    # With no log beside it, no host has it open, and even a read-only connection would create one.
    mode = "mode=ro" if os.path.exists(f"{os.path.realpath(path)}-wal") else "mode=ro&immutable=1"
    with closing(
        sqlite3.connect(f"{Path(path).as_uri()}?{mode}", timeout=_BUSY_SECONDS, uri=True)
    ) as connection:
        yield Database(connection)
