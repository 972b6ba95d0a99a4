"""Rows of another tool's SQLite database, and their conversion to notes."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from keepd_daemon.memory.notes.page import opening_words
from keepd_daemon.memory.notes.plain import joined
from keepd_daemon.search.importers.notes import Note
from keepd_daemon.text.dates import parse_time
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.standing import retired_tags

PAST_SESSION_TAGS = retired_tags("past")  # a summary's next steps are out of date
OTHER_PROJECT = "They belong to other projects."
SUPERSEDED = "They were superseded there."

_KINDS = {"decision": "decision", "architecture": "decision", "gotcha": "gotcha", "security_alert": "gotcha"}

type Row = Mapping[str, str]  # a missing or NULL column reads as ""


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {name for (name,) in names}

    def list_columns(self, table: str) -> list[str]:
        return [
            name for (name,) in self._connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        ]

    def read_rows(self, table: str) -> Iterator[Row]:
        """A missing table has no rows."""
        if table not in self.tables:
            return
        cursor = self._connection.execute(f"SELECT * FROM {table}")
        names = [column[0] for column in cursor.description]
        for row in cursor:
            texts = (str(value) if isinstance(value, str | int | float) else "" for value in row)
            yield defaultdict(str, zip(names, texts, strict=True))


class Candidate(NamedTuple):
    """A row whose project key matches. It may still be a namesake's."""

    note: Note
    directory: str  # where it was recorded, or "" if unknown
    may_have_moved: bool = False  # a missing `directory` is expected, as after a rename
    exclusion_reason: str = ""  # if set, the row is not imported and an earlier import of it is retired


def build_note(row: Row, title: str, *texts: str, source: str) -> Note:
    body = joined(*map(public_text, texts))
    timestamp = parse_time(row["updated_at"] or row["created_at"] or row["started_at"])
    return Note(
        title=public_text(title) or opening_words(body),
        body=body,
        kind=_KINDS.get(row["type"], "fact"),
        date=timestamp.date().isoformat() if timestamp else "",
        categories=(row["type"],) if row["type"] else (),
        source=source,
    )


def get_absolute_path(row: Row, column: str) -> str:
    return row[column] if os.path.isabs(row[column]) else ""
