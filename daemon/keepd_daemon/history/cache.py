"""The catalog and the text index, kept in step with the archive. Both can be deleted at any time."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import islice

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import signature, unreadable
from keepd_daemon.history.archive import Row, decoded, file_names, header_of
from keepd_daemon.history.catalog import Catalog, Record
from keepd_daemon.history.index import HistoryIndex
from keepd_daemon.history.passages import searchable
from keepd_daemon.hook_priority import give_way
from keepd_daemon.hosts.transcripts.files import checksum, opened
from keepd_protocol.errors import KeepdError

FORMAT = 2
_BLOCK_BYTES = 512 * 1024
# Bounds the work that is done again after a crash.
_UNCOMMITTED_BYTES = 32 * 1024 * 1024


class Stale(ValueError):
    """The cache cannot be updated incrementally, and must be rebuilt."""


class Cache:
    """For one thread at a time."""

    def __init__(self, archive: StorePath, folder: str) -> None:
        self.archive = archive
        self.unreadable: dict[str, KeepdError] = {}  # by file name
        self._path = f"{folder}/{FORMAT}"
        if not os.path.isdir(self._path):
            shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, mode=0o700)
            os.mkdir(self._path, mode=0o700)
        self.index = HistoryIndex(f"{self._path}/text")
        self.catalog = Catalog(f"{self._path}/catalog.sqlite3")
        self._uncommitted = 0
        self._scanned: object = "never"
        if self.catalog.passages != self.index.passages:
            self.close()
            raise Stale("the catalog and the index disagree")
        self.index.storage.delete_unreferenced_files()

    def scan(self, progress: Callable[[str], None]) -> None:
        """Catch up with whatever happened to the archive's folder."""
        if not os.path.exists(f"{self._path}/catalog.sqlite3"):
            raise Stale("the cache was deleted")
        if (now := signature(self.archive)) == self._scanned:
            return
        names, self.unreadable = file_names(self.archive), {}
        known = {
            row[0]: row[1:] for row in self.catalog.rows("SELECT name, size, modified FROM conversations")
        }
        if known.keys() - set(names):
            raise Stale("a conversation was deleted")
        for done, name in enumerate(names):
            found = signature(f"{self.archive}/{name}")
            if not found or (found.size, found.modified_ns) != known.get(name):
                progress(f"Indexing conversation {done + 1:,} of {len(names):,}")
                self.follow(name)
        self._scanned = now

    def remove_files(self, names: Collection[str]) -> None:
        """Erase all that was read from the archive files `names`. `follow` or `scan` reads them again."""
        records = [record for name in names if (record := self.catalog.named(name))]
        self.commit()
        self._scanned = "never"
        for record in records:
            self.catalog.remove_conversation(record.number)
        self.index.remove_conversations([record.number for record in records])
        self.commit(anyway=True)

    def own_change(self) -> None:
        """The folder's latest change is one that has been followed."""
        self._scanned = signature(self.archive)

    def follow(self, name: str) -> Record | None:
        """Take in what the file has gained. None if it is missing or cannot be read."""
        path, record = self.archive / name, self.catalog.named(name)
        self.unreadable.pop(name, None)
        try:
            path.check_writable()
            if not (record or path.exists()):
                return None
            if not (os.path.isfile(path) and os.access(path, os.R_OK)):
                raise unreadable(path, "cannot be read", "Check its permissions.")
            return self._read_gain(path, record)
        except KeepdError as error:
            if record:
                raise Stale(error.message) from None
            self.unreadable[name] = error
            return None

    def _read_gain(self, path: StorePath, record: Record | None) -> Record:
        with opened(path.location) as file:
            status = os.fstat(file.fileno())
            if record is None:
                first = file.readline(_BLOCK_BYTES)
                record = self.catalog.begin(path.name, header_of(path, first))
                record.size = len(first)
            else:
                asked = "SELECT inode, modified FROM conversations WHERE number = ?"
                ((inode, modified),) = self.catalog.rows(asked, record.number)
                if (status.st_size, status.st_mtime_ns) == (record.size, modified):
                    if status.st_ino % 2**63 != inode:  # as after a restore from a backup
                        self.catalog.save(record, status.st_ino, modified)
                    return record
                grew = status.st_size > record.size and status.st_ino % 2**63 == inode
                if not grew or checksum(file.fileno(), record.size) != record.checksum:
                    raise Stale("a conversation was rewritten")
                file.seek(record.size)
            while lines := file.readlines(_BLOCK_BYTES):
                self._add(record, list(decoded(lines)))
            record.checksum = checksum(file.fileno(), record.size)
        self.catalog.save(record, status.st_ino, status.st_mtime_ns)
        self._uncommitted += 1
        if self._uncommitted > _UNCOMMITTED_BYTES:
            self.commit()
        return record

    def _add(self, record: Record, rows: list[tuple[Row | None, int]]) -> None:
        self.catalog.add(record, rows)
        turns = defaultdict(list)
        for row, length in rows:
            self._uncommitted += length
            if row and row.turn:
                turns[row.turn].append(row)
        for turn, items in turns.items():
            give_way()
            self.index.add(record.number, record.header.repository, turn, searchable(items))

    def commit(self, anyway: bool = False) -> None:
        if self._uncommitted or anyway:
            self.index.commit()
            self.catalog.commit(self.index.passages)
            self._uncommitted = 0

    def rows(self, record: Record, name: str, first: int, last: int) -> Iterator[Row]:
        """Those of a range of turns, in the order of the file."""
        asked = "SELECT min(start), max(end) FROM turns WHERE number = ? AND turn BETWEEN ? AND ?"
        ((at, end),) = self.catalog.rows(asked, record.number, first, last)
        with opened(f"{self.archive}/{name}") as file:
            file.seek(at or 0)
            for row, length in islice(decoded(file), None if end else 0):
                if row and first <= row.turn <= last:
                    yield row
                if (at := at + length) >= end:
                    return

    def close(self) -> None:
        """What was not committed is taken in again by the next scan."""
        self.catalog.close()
        self.index.close()
