"""For someone looking through the memory: the latest entries, a half-typed word, an entry's versions."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from heapq import nlargest

from keepd_daemon.search.indexes import Source
from keepd_daemon.search.selection import Selection
from keepd_daemon.text import completing
from keepd_daemon.text.entry import Entry

MAX_VERSIONS = 100


def latest(sources: list[Source], count: int) -> list[Entry]:
    found: dict[str, Entry] = {}
    for source in sources:
        with source.index.lock:
            for entry in source.index.latest(source.selection, count):
                found.setdefault(entry.id, entry)
    return nlargest(count, found.values(), key=lambda entry: entry.date)


def completed(text: str, sources: list[Source]) -> str:
    def engines() -> Generator[completing.Vocabulary]:
        for source in sources:
            with source.index.lock:
                yield source.index.engine

    with closing(engines()) as locked:
        return completing.completed(text, locked)


def find(sources: list[Source], entry_id: str) -> Entry | None:
    """Whatever the sources select, unless it is forgotten."""
    for source in sources:
        with source.index.lock:
            number = source.index.number_of(entry_id) or 0
            if entry := source.index.selected(number, Selection(hidden=source.selection.hidden)):
                return entry
    return None


def versions(sources: list[Source], entry: Entry) -> list[Entry]:
    """Oldest first."""
    seen = {entry.id}

    def follow(link: Callable[[Entry], str]) -> Iterator[Entry]:
        last = entry
        while len(seen) < MAX_VERSIONS and (found := find(sources, link(last))) and found.id not in seen:
            seen.add(found.id)
            yield (last := found)

    later = list(follow(lambda version: version.superseded_by))
    return [*reversed(list(follow(lambda version: version.supersedes))), entry, *later]
