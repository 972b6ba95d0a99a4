"""Vectors on disk, by a hash of the model and the text. The file holds no text, and can be deleted."""

import contextlib
import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import numpy

from keepd_daemon.search.semantic.model import Model

FILE_NAME = "vectors-1.sqlite3"  # the number is the format's
UNUSED_DAYS = 90

log = logging.getLogger(__name__)


class VectorCache:
    def __init__(self, folder: str, model: Model) -> None:
        self.model = model
        self._path = f"{folder}/{FILE_NAME}"
        self._run("DELETE FROM vectors WHERE used < ?", [_day() - UNUSED_DAYS])

    def vectors(self, texts: list[str]) -> list[numpy.ndarray]:
        keys = [self._key(text) for text in texts]
        among, day = f"key IN ({','.join('?' * len(keys))})", _day()
        found = dict(self._run(f"SELECT key, vector FROM vectors WHERE {among}", keys))
        self._run(f"UPDATE vectors SET used = ? WHERE used < ? AND {among}", [day, day, *keys])
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found |= {key: self.model.embed(text).astype("<f2").tobytes() for key, text in missing.items()}
        self._run(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", *((key, found[key], day) for key in missing)
        )
        return [numpy.frombuffer(found[key], "<f2") for key in keys]

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(self.model.fingerprint + text.encode(errors="replace")).digest()[:16]

    def _run(self, statement: str, *runs: Sequence[object]) -> list[Any]:
        """A cache that fails costs only time."""
        try:
            with contextlib.closing(sqlite3.connect(self._path)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, used INT)"
                )
                return [row for values in runs for row in database.execute(statement, values)]
        except sqlite3.DatabaseError as error:
            log.warning("The vector cache failed: %s", error)
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with contextlib.suppress(OSError):
                    os.unlink(self._path)
            return []


def _day() -> int:
    return int(time.time() // 86_400)
