"""The entries of each chunk of a large file, so that after an edit only the changed chunks are parsed."""

from msgspec.structs import replace

from keepd_daemon.memory.knowledge import syntax
from keepd_daemon.text.entry import Entry


class ChunkCache:
    """Keyed by the hash of a chunk's text, so that the file is not in memory twice."""

    def __init__(self) -> None:
        self._chunks: dict[int, tuple[int, list[Entry]]] = {}

    def store(self, chunk: syntax.Run, entries: list[Entry]) -> None:
        """`chunk` must parse to `entries` at any position in a file."""
        if len(chunk.text) >= syntax.RUN_CHARACTERS:
            self._chunks[hash(chunk.text)] = chunk.line, entries

    def get_entries(self, chunk: syntax.Run) -> list[Entry]:
        """Return the cached entries at their current lines, or an empty list."""
        line, entries = self._chunks.get(hash(chunk.text), (chunk.line, []))
        offset = chunk.line - line
        return [replace(entry, line=entry.line + offset) for entry in entries] if offset else entries
