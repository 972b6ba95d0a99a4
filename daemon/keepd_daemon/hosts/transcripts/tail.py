"""Reading only what a JSON Lines transcript has gained, and of that only the end, for a hook."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from keepd_daemon.hosts.events import Compaction, Fact, Usage
from keepd_daemon.hosts.transcripts.files import MAX_ROW_BYTES, checksum, is_whole

# How much of a gain is read for the work done. Further back, only the latest usage is looked for.
RECENT_BYTES = 2 * 1024 * 1024
MAX_SEARCHED_BYTES = 256 * 1024 * 1024
_BLOCK_BYTES = 256 * 1024


class ReadPosition(Struct, frozen=True):
    path: str = ""
    offset: int = 0  # at the start of a row, unless that row is too long
    checksum: int = 0  # of the bytes before the offset, to notice a file that was rewritten
    size: int = 0
    modified_ns: int = 0


class Gain(Struct, frozen=True):
    cursor: ReadPosition
    facts: Sequence[Fact] = ()
    continuous: bool = True  # False if these facts may include some that were told before
    partial: bool = False  # rows before these were passed over


class TailRows(list[bytes]):
    """The last rows of the transcript at `path`, for a parser that also needs its first rows."""

    def __init__(self, lines: Sequence[bytes], path: str) -> None:
        super().__init__(lines)
        self.path = path


def read_gain(path: str, cursor: ReadPosition, parse: Callable[[Sequence[bytes]], list[Fact]]) -> Gain:
    """A transcript that is missing or unreadable has gained nothing."""
    try:
        status = os.stat(path)
        unchanged = (path, status.st_size, status.st_mtime_ns) == (
            cursor.path,
            cursor.size,
            cursor.modified_ns,
        )
        if unchanged or not stat.S_ISREG(status.st_mode):
            return Gain(cursor)
        with open(path, "rb", buffering=0) as file:
            return _read(file.fileno(), path, status, cursor, parse)
    except OSError, ValueError:
        return Gain(cursor)


def recent_rows(path: str, containing: bytes) -> list[bytes]:
    """Of the rows near the end, those that hold these bytes, in order."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return []
        with open(path, "rb", buffering=0) as file:
            tail = os.pread(file.fileno(), _BLOCK_BYTES, max(0, status.st_size - _BLOCK_BYTES))
    except OSError, ValueError:
        return []
    return [row for row in tail.split(b"\n") if containing in row]


def _read(
    descriptor: int,
    path: str,
    status: os.stat_result,
    cursor: ReadPosition,
    parse: Callable[[Sequence[bytes]], list[Fact]],
) -> Gain:
    grew = path == cursor.path and status.st_size > cursor.size
    continuous = grew and checksum(descriptor, cursor.offset) == cursor.checksum
    start = cursor.offset if continuous else 0
    rows = _rows_backwards(descriptor, max(start, status.st_size - MAX_SEARCHED_BYTES), status.st_size)
    unfinished = next(rows)
    recent = [unfinished] if is_whole(unfinished) else []
    offset = status.st_size - (0 if recent else len(unfinished))
    room = RECENT_BYTES
    while room > 0 and (row := next(rows, None)) is not None:
        recent.append(row)
        room -= len(row) + 1
    facts = parse(TailRows(recent[::-1], path))
    if not _measures(facts):
        facts[:0] = next(filter(None, (_measures(parse([row])) for row in rows)), [])
    return Gain(
        ReadPosition(path, offset, checksum(descriptor, offset), status.st_size, status.st_mtime_ns),
        facts,
        continuous,
        partial=room <= 0,
    )


def _rows_backwards(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    """The first one is whatever follows the last newline. One that is too long comes cut."""
    pieces: list[bytes] = []
    while end > start:
        begin = max(start, end - _BLOCK_BYTES)
        head, *whole = os.pread(descriptor, end - begin, begin).split(b"\n")
        if whole:
            yield b"".join([whole.pop(), *reversed(pieces)])
            yield from reversed(whole)
            pieces = []
        if len(pieces) * _BLOCK_BYTES <= MAX_ROW_BYTES:
            pieces.append(head)
        end = begin
    yield b"".join(reversed(pieces))


def _measures(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if isinstance(fact, Usage | Compaction)]
