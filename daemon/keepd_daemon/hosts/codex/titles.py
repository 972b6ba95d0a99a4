"""Thread names, which Codex appends to `session_index.jsonl` and not to the rollout."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.hosts.decoding import decode_rows
from keepd_daemon.hosts.transcripts.files import UNREADABLE, opened, rows
from keepd_daemon.hosts.transcripts.items import Item, Title, moment
from keepd_daemon.hosts.transcripts.source import Gained, file_stamp

_CODEX_HOME = re.compile(r"(.*)/(?:archived_)?sessions/")


class _IndexEntry(Struct):
    id: str
    thread_name: str
    updated_at: str = ""


_INDEX_ENTRY = msgspec.json.Decoder(_IndexEntry)


def find_codex_home(rollout_path: str) -> str | None:
    match = _CODEX_HOME.match(rollout_path)
    return match[1] if match else None


def find_title(rollout_path: str, thread_id: str) -> Item | None:
    """Return the thread's most recent name."""
    if (codex_home := find_codex_home(rollout_path)) is None:
        return None
    index_path = f"{codex_home}/session_index.jsonl"
    entry = _load_index(index_path, file_stamp(index_path)).get(thread_id)
    if not (entry and entry.thread_name.strip()):
        return None
    key = f"{thread_id}/title/{entry.updated_at}/{zlib.crc32(entry.thread_name.encode()):x}"
    return Item(Title(entry.thread_name), key, moment(entry.updated_at))


def compute_stamp_offset(title: Item) -> int:
    """Return nanoseconds (at most 1 ms) to add to a rollout's mtime, so that a rename changes its stamp."""
    return zlib.crc32(title.key.encode()) % 1_000_000 + 1


class TitledStream:
    """The items of `stream`, then `title`."""

    def __init__(self, stream: Gained, title: Item) -> None:
        self.position, self.skipped, self.problem = stream.position, 0, ""
        self._stream, self._title = stream, title

    def __iter__(self) -> Iterator[Item]:
        yield from self._stream
        self.skipped, self.problem = self._stream.skipped, self._stream.problem
        if not self.problem:
            yield self._title
            position = self._stream.position
            modified_ns = position.modified_ns + compute_stamp_offset(self._title)
            self.position = replace(position, modified_ns=modified_ns)


@lru_cache(maxsize=2)
def _load_index(path: str, stamp: tuple[int, int]) -> dict[str, _IndexEntry]:
    """`stamp` is only part of the cache key."""
    try:
        with opened(path) as file:
            return {entry.id: entry for entry in decode_rows(_INDEX_ENTRY, (line for line, _ in rows(file)))}
    except UNREADABLE:
        return {}
