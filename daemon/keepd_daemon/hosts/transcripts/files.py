"""Opening a transcript and taking its rows, in bounded memory."""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, FileIO
from itertools import islice

import msgspec

# Rows of 1 MB are common enough. Only pasted images and runaway output go past this.
MAX_ROW_BYTES = 16 * 1024 * 1024
UNREADABLE = (OSError, EOFError, ValueError)
_BUFFER_BYTES = 64 * 1024
_CHECKED_BYTES = 2048


@contextmanager
def opened(path: str) -> Iterator[BufferedIOBase]:
    """Opening and reading raise one of UNREADABLE."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("not a regular file")
    with BufferedReader(FileIO(path), _BUFFER_BYTES) as file:
        if path.endswith(".zst"):
            with _unpacked(file) as unpacked:
                yield unpacked
        else:
            yield file


@contextmanager
def _unpacked(file: BufferedIOBase) -> Iterator[BufferedIOBase]:
    # Few transcripts are packed, and the library would cost every daemon half a megabyte.
    from compression import zstd

    try:
        with zstd.ZstdFile(file) as unpacked:
            yield unpacked
    except zstd.ZstdError as error:
        raise OSError(str(error)) from None


def rows(file: BufferedIOBase) -> Iterator[tuple[bytes, int]]:
    """Each finished row and its length. One that is too long comes empty."""
    while line := file.readline(MAX_ROW_BYTES):
        length = len(line)
        if line.endswith(b"\n") or is_whole(line):
            yield line, length
            continue
        if length < MAX_ROW_BYTES:
            return  # the host is still writing it
        while not line.endswith(b"\n"):
            if not (line := file.readline(_BUFFER_BYTES)):
                return
            length += len(line)
        yield b"", length


def first_rows(path: str, count: int) -> Iterator[bytes]:
    try:
        with opened(path) as file:
            yield from (line for line, _ in islice(rows(file), count))
    except UNREADABLE:
        return


def is_whole(row: bytes) -> bool:
    """A row may be complete before its newline is written."""
    try:
        return row.endswith(b"}") and bool(msgspec.json.decode(row, type=msgspec.Raw))
    except ValueError, RecursionError:
        return False


def checksum(descriptor: int, offset: int) -> int:
    """Of the bytes before the offset, to notice a file that was rewritten."""
    length = min(offset, _CHECKED_BYTES)
    return zlib.crc32(os.pread(descriptor, length, offset - length))
