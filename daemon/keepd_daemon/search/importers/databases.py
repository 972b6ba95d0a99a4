"""Opening another tool's SQLite database read-only, and checking that it has the required columns."""

import contextlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers import claude_mem, engram
from keepd_daemon.search.importers.notes import Found, Source
from keepd_daemon.search.importers.ownership import Ownership
from keepd_daemon.search.importers.rows import Database
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Skipped

_READERS = {
    "claude-mem": (claude_mem.REQUIRED_COLUMNS, claude_mem.read_candidates),
    "engram": (engram.REQUIRED_COLUMNS, engram.read_candidates),
}


def database_path(project: Project, name: str, folders: Mapping[str, str]) -> str:
    return os.path.join(folders.get(name) or project.home.path / f".{name}", f"{name}.db")


def is_database(path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False


def read_database(project: Project, path: str, name: str = "") -> Source:
    """Without a name, its tables tell whose it is."""
    if not os.path.isfile(path):
        remedy = "If its database is elsewhere, name the file: keepd import PATH"
        raise KeepdError(ErrorCode.NOT_FOUND, f"{name} has no database at {path}.", remedy)
    # With no log beside it nothing is writing, and SQLite need not make one.
    in_use = any(os.path.exists(f"{path}-{log}") for log in ("wal", "journal"))
    address = f"{Path(path).as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
    ownership = Ownership(project)
    skipped: Counter[str] = Counter()
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
            database = Database(connection)
            name = name or ("claude-mem" if "sdk_sessions" in database.tables else "engram")
            required_columns, read_candidates = _READERS[name]
            if problems := list(_find_missing_columns(database, required_columns)):
                message = f"keepd does not know the {name} schema of {path}: {'; '.join(problems)}."
                raise KeepdError(
                    ErrorCode.INVALID, message, "Nothing was imported. A newer keepd may read it."
                )
            candidates = sorted(read_candidates(database, ownership, skipped), key=lambda row: row.note.date)
            prompt_count = sum(1 for _ in database.read_rows("user_prompts"))
    except sqlite3.Error as error:
        message = f"{path} cannot be read as {name or 'a'} database ({error})."
        raise KeepdError(ErrorCode.UNREADABLE, message, "Nothing was imported.") from None
    skipped["They are prompts, which are no memory."] = prompt_count
    source = Source()
    for candidate, is_foreign in zip(candidates, ownership.flag_namesake_rows(candidates), strict=True):
        note = candidate.note
        if is_foreign:
            skipped[f"They were made in {candidate.directory}, another project of the same name."] += 1
        elif candidate.exclusion_reason:
            skipped[candidate.exclusion_reason] += 1
            source.withdrawn.append(note.source)
        else:
            source.found.append(Found(note.source, note, revisable=True, personal=True))
    source.skipped = [
        Skipped(f"{name} ({count:,} of its rows)", reason) for reason, count in skipped.items() if count
    ]
    return source


def _find_missing_columns(database: Database, required: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    """Yield one message per incomplete table. A column written as `a or b` is satisfied by either."""
    for table, columns in required.items():
        present = set(database.list_columns(table))
        if not present:
            yield f"no table {table}"
        elif missing := [column for column in columns if present.isdisjoint(column.split(" or "))]:
            yield f"table {table} lacks {', '.join(missing)}"
