"""Numbering the items of one index, and having its engine hold exactly those, with or without a cache."""

import logging
import zlib
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from tantivy import TextAnalyzer

from keepd_daemon.disk.reading import Signature
from keepd_daemon.search.cache import LEAST_BYTES, Contents, IndexCache, Outline, ReadFile
from keepd_daemon.search.engine import Engine, Fields

_ITEMS_PER_REPORT = 25
_CACHE_FAULTS = (OSError, ValueError)  # tantivy raises the latter

log = logging.getLogger(__name__)


class Reader(Protocol):
    """An index that puts off reading some of its files."""

    def outlines(self) -> dict[str, Outline]: ...

    def read_all(self) -> object: ...


class Documents[T]:
    """Changes show after `commit`. An item keeps its number, even if the engine is built anew."""

    def __init__(
        self,
        analyzer: TextAnalyzer,
        fields_of: Callable[[T], Fields],
        content_of: Callable[[T], bytes],
        cache: IndexCache | None,
    ) -> None:
        """Items with equal content must have equal fields."""
        self.items: dict[int, T] = {}
        self.engine = Engine(analyzer)
        self._analyzer, self._fields_of, self._content_of = analyzer, fields_of, content_of
        self._cache = cache
        self._is_cached = self._has_looked = False
        self._keys = array("Q", [0])  # by number, the key of each cached item's content; else 0
        self._unclaimed: dict[int, int] = {}  # by key, the cached documents that no file has shown yet
        self._twins: dict[int, int] = {}  # a cached document to the one before it with the same key
        self._outlines: dict[str, Outline] = {}  # the cache's, until the first commit
        self._added: list[int] = []
        self._removed: list[int] = []

    def add(self, item: T) -> int:
        if not self._has_looked:
            self._open_cache()
        if self._unclaimed and (number := self._unclaimed.pop(key := self._key(item), 0)):
            if number in self._twins:
                self._unclaimed[key] = self._twins.pop(number)
        else:
            number = len(self._keys)
            self._keys.append(0)
            self._added.append(number)
        self.items[number] = item
        return number

    def reserve(self, path: str, seen: Signature | None, stand_in: T) -> Outline | None:
        """Claim the cached documents of a file that has not changed, without its items."""
        if not self._has_looked:
            self._open_cache()
        outline = self._outlines.pop(path, None)
        if outline is None or outline.signature != seen:
            return None
        for number in outline.numbers:
            self._unclaimed.pop(self._keys[number], None)
            self._twins.pop(number, None)
            self.items[number] = stand_in
        return outline

    def fill(self, numbers: list[int], items: list[T]) -> bool:
        """Replace stand-ins, if these are the items that were cached."""
        fits = list(map(self._key, items)) == [self._keys[number] for number in numbers]
        if fits:
            self.items.update(zip(numbers, items, strict=True))
        return fits

    def remove(self, number: int) -> T:
        self._removed.append(number)
        return self.items.pop(number)

    def commit(
        self,
        files: list[ReadFile],
        read_at: float,
        report: Callable[[str], None],
        reader: Reader | None = None,
    ) -> list[T]:
        """Returns the items that could not be indexed. `read_at` is when reading the changed files began."""
        if not self._has_looked:
            self._open_cache()
        added = [number for number in self._added if number in self.items]
        removed = [*self._removed, *self._unclaimed.values(), *self._twins.values()]
        self._added, self._removed, self._unclaimed, self._twins = [], [], {}, {}
        self._outlines = {}
        for number in removed:
            self._keys[number] = 0
        cache = self._cache
        is_large = sum(seen.size for _, seen in files if seen) >= LEAST_BYTES
        if cache is None or not (self._is_cached or is_large):
            return self._index(added, removed, report)
        index_and_seal = partial(self._index_and_seal, cache, files, report, reader)
        if self._is_cached and is_large and not cache.is_disturbed() and cache.may_keep(len(removed), files):
            try:
                return index_and_seal(added, removed) if added or removed else []
            except _CACHE_FAULTS as error:
                log.warning("An index's cache could not be changed, and is built anew: %s", error)
        if reader:
            reader.read_all()
        if is_large:
            try:
                cache.start(read_at)
                self.engine, self._is_cached = Engine(self._analyzer, cache.folder), True
                return index_and_seal(sorted(self.items), [])
            except _CACHE_FAULTS as error:
                log.warning("An index is not cached: %s", error)
                self._cache = None
        cache.discard()
        self.engine, self._is_cached = Engine(self._analyzer), False
        return self._index(sorted(self.items), [], report)

    def _open_cache(self) -> None:
        self._has_looked = True
        if not (self._cache and (contents := self._cache.open())):
            return
        try:
            self.engine = Engine(self._analyzer, self._cache.folder)
        except _CACHE_FAULTS:  # another version of tantivy made it
            self._cache.discard()
            return
        self._keys, self._outlines, self._is_cached = array("Q", contents.keys), dict(contents.outlines), True
        for number, key in enumerate(self._keys):
            if key in self._unclaimed:
                self._twins[number] = self._unclaimed[key]
            if key:
                self._unclaimed[key] = number

    def _index_and_seal(
        self,
        cache: IndexCache,
        files: Iterable[ReadFile],
        report: Callable[[str], None],
        reader: Reader | None,
        added: list[int],
        removed: list[int],
    ) -> list[T]:
        failed = self._index(added, removed, report)
        if failed:  # the next daemon must meet the fault too, and say so
            raise ValueError("something could not be indexed")
        cache.seal(
            Contents(self._keys.tobytes(), reader.outlines() if reader else {}), len(self.items), files
        )
        return []

    def _index(self, added: list[int], removed: list[int], report: Callable[[str], None]) -> list[T]:
        failed = []
        self.engine.remove(removed)
        for done, number in enumerate(added, 1):
            if not done % _ITEMS_PER_REPORT:
                report(f"Indexing {done:,} of {len(added):,}")
            item = self.items[number]
            try:
                self.engine.add(number, self._fields_of(item))
            except Exception:  # one item must not take search away from all the others
                log.exception("An item could not be indexed")
                failed.append(item)
            if self._is_cached:
                self._keys[number] = self._key(item)
            self.engine.hand_over_batch()
        self.engine.commit()
        return failed

    def _key(self, item: T) -> int:
        """It guards against chance alone, so two checksums do, in half the time of a hash."""
        content = self._content_of(item)
        return (zlib.crc32(content) << 32 | zlib.adler32(content)) or 1
