"""A session's journal: `events.jsonl`, preceded by the `events.N.jsonl` segments that rotation archived."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from keepd_daemon.hosts.copilot.reader import DATA, ROW, Data
from keepd_daemon.hosts.decoding import decode_or, decode_rows
from keepd_daemon.hosts.transcripts.files import UNREADABLE, checksum, first_rows, opened
from keepd_daemon.hosts.transcripts.items import Item, Reader
from keepd_daemon.hosts.transcripts.source import file_stamp
from keepd_daemon.hosts.transcripts.stream import Position, Stream

_SEGMENT_NAME = re.compile(r"events\.\d+\.jsonl")


def find_previous_segment(path: str) -> str | None:
    """Return the file that the `session.journal_link` in the first row of `path` names, if it exists."""
    for row in decode_rows(ROW, first_rows(path, 1)):
        if row.type == "session.journal_link":
            name = decode_or(DATA, row.data, Data()).previous_file
            previous_path = os.path.join(os.path.dirname(path), name)
            if _SEGMENT_NAME.fullmatch(name) and os.path.isfile(previous_path):
                return previous_path
    return None


def list_segments(head_path: str) -> list[str]:
    """Return the journal's files, oldest first and ending with `head_path`."""
    paths = [head_path]
    while (previous_path := find_previous_segment(paths[-1])) and previous_path not in paths:
        paths.append(previous_path)
    return paths[::-1]


def get_journal_stamp(head_path: str) -> tuple[int, int]:
    """Return the total size of the segments and the modification time of `head_path`."""
    sizes, modification_times = zip(*map(file_stamp, list_segments(head_path)), strict=True)
    return sum(sizes), modification_times[-1]


class JournalStream:
    """A `Stream` over all segments. Offsets refer to their concatenation, so rotation preserves them."""

    def __init__(self, head_path: str, reader: Reader, position: Position) -> None:
        self.position = position
        self.skipped = 0
        self.problem = ""
        self._head_path = head_path
        self._reader = reader

    def __iter__(self) -> Iterator[Item]:
        segments = [(path, file_stamp(path)[0]) for path in list_segments(self._head_path)]
        is_valid = _compute_checksum(segments, self.position.offset) == self.position.checksum
        offset, settled = (self.position.offset, self.position.settled) if is_valid else (0, 0)
        reader = self._reader
        for line in first_rows(segments[0][0], 1):
            with suppress(ValueError):
                reader.read(line)  # `session.start`, whose segment may be skipped below
        start = 0
        for path, size in segments:
            if path == self._head_path or settled < start + size:
                local_offset = min(max(offset - start, 0), size)
                local_checksum = _compute_checksum([(path, size)], local_offset) or 0
                stream = Stream(path, reader, Position(local_offset, max(settled - start, 0), local_checksum))
                yield from stream
                self.skipped += stream.skipped
                if stream.problem:
                    self.problem = stream.problem
                    return
                end = stream.position
                settled = start + end.settled if end.settled else min(settled, start)
                self.position = Position(
                    start + end.offset, settled, end.checksum, start + end.size, end.modified_ns
                )
            start += size


def _compute_checksum(segments: list[tuple[str, int]], offset: int) -> int | None:
    """Return the checksum at `offset` of the (path, size) `segments`, or None if it cannot be read."""
    for path, size in segments:
        if offset <= size:
            with suppress(*UNREADABLE), opened(path) as file:
                return checksum(file.fileno(), offset)
            break
        offset -= size
    return None
