"""Reading all that a transcript has gained, from front to back, for history."""

import os
from collections.abc import Iterator, Sequence
from io import BufferedIOBase

from msgspec import Struct

from keepd_daemon.hosts.transcripts.files import UNREADABLE, checksum, opened, rows
from keepd_daemon.hosts.transcripts.items import Item, Reader

# A transcript that is one JSON object has to be held whole.
MAX_DOCUMENT_BYTES = 48 * 1024 * 1024


class Position(Struct, frozen=True):
    """Holds none of the transcript's text, so it is safe to save."""

    offset: int = 0  # everything before it was told
    settled: int = 0  # the rows from here to the offset are read again, to learn what was under way
    checksum: int = 0
    size: int = 0  # 0 unless the end was reached
    modified_ns: int = 0

    def is_current(self, status: os.stat_result) -> bool:
        return (self.size, self.modified_ns) == (status.st_size, status.st_mtime_ns)


class Stream:
    """Iterate once, then save `position`. A file that was rewritten or compressed is told from its start."""

    def __init__(self, path: str, reader: Reader, position: Position | None = None) -> None:
        self.position = position or Position()
        self.rows = 0
        self.skipped = 0  # rows that were torn, too long or of a shape that is not known
        self.problem = ""  # why the end was not reached
        self._path = path
        self._reader = reader

    def __iter__(self) -> Iterator[Item]:
        try:
            status = os.stat(self._path)
            if self.position.is_current(status):
                return
            with opened(self._path) as file:
                read = self._document if self._path.endswith(".json") else self._lines
                yield from read(file, status)
        except UNREADABLE as error:
            self.problem = getattr(error, "strerror", None) or str(error)

    def _document(self, file: BufferedIOBase, status: os.stat_result) -> Iterator[Item]:
        if status.st_size > MAX_DOCUMENT_BYTES:
            raise ValueError(f"larger than {MAX_DOCUMENT_BYTES >> 20} MB")
        self.rows = 1
        yield from self._reader.read(file.read(MAX_DOCUMENT_BYTES))
        yield from self._reader.flush()
        self.position = Position(size=status.st_size, modified_ns=status.st_mtime_ns)

    def _lines(self, file: BufferedIOBase, status: os.stat_result) -> Iterator[Item]:
        plain, reader = not self._path.endswith(".zst"), self._reader
        offset, settled = self.position.offset, self.position.settled
        if (
            plain
            and 0 < offset <= status.st_size
            and checksum(file.fileno(), offset) == self.position.checksum
        ):
            self._catch_up(file)
        else:
            offset = settled = 0
        for line, length in rows(file):
            self.rows += 1
            try:
                if items := reader.read(line):
                    yield from items
            except ValueError:
                self.skipped += not line.isspace()
            offset += length
            if reader.settled:
                settled = offset
        yield from reader.flush()
        mark = (offset, settled, checksum(file.fileno(), offset)) if plain else (0, 0, 0)
        self.position = Position(*mark, status.st_size, status.st_mtime_ns)

    def _catch_up(self, file: BufferedIOBase) -> None:
        at = self.position.settled
        if at:
            self._read_quietly(next(rows(file), (b"", 0))[0])
            self._reader.flush()
            file.seek(at)
        for line, length in rows(file) if at < self.position.offset else ():
            self._read_quietly(line)
            if (at := at + length) >= self.position.offset:
                break
        self._reader.flush()
        file.seek(self.position.offset)

    def _read_quietly(self, line: bytes) -> Sequence[Item]:
        try:
            return self._reader.read(line)
        except ValueError:
            return ()
