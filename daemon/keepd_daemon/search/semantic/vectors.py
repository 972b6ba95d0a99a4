"""One index's entries as vectors."""

import threading
from itertools import islice

import numpy

from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.ranking import POOL, SURELY_THE_SAME, Likeness
from keepd_daemon.search.semantic.cache import VectorCache

BATCH = 64
_ROWS_AT_ONCE = 256


class Vectors:
    def __init__(self, cache: VectorCache) -> None:
        self.cache = cache
        self._lock = threading.Lock()
        self._matrix = numpy.zeros((0, cache.model.dimensions), "float32")
        self._numbers: list[int] = []  # by row
        self._rows: dict[int, int] = {}
        self._waiting: dict[int, tuple[str, str]] = {}
        self._version = -1

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def follow(self, index: EntryIndex) -> None:
        """An entry keeps its number only while its text is unchanged."""
        with index.lock, self._lock:
            if self._version == index.version:
                return
            self._version = index.version
            entries = index.read_all()
            for number in self._rows.keys() - entries.keys():
                self._remove(number)
            new = ((number, entries[number]) for number in sorted(entries.keys() - self._rows.keys()))
            self._waiting = {number: (entry.title, entry.body) for number, entry in new}

    def embed_some(self) -> None:
        """For one thread at a time."""
        with self._lock:
            batch = dict(islice(self._waiting.items(), BATCH))
        vectors = self.cache.vectors(["\n".join(parts) for parts in batch.values()])
        with self._lock:
            for number, vector in zip(batch, vectors, strict=True):
                if number in self._waiting:
                    self._add(number, vector)
                    del self._waiting[number]

    def likeness(self, query: numpy.ndarray) -> Likeness:
        with self._lock:
            similarities = numpy.einsum("ij,j->i", self._matrix[: len(self._numbers)], query)
            rows = self._rows.copy()
            nearest = [self._numbers[row] for row in numpy.argsort(-similarities)[:POOL]]
        return Likeness(
            nearest,
            lambda number: float(similarities[rows[number]]) if number in rows else 0.0,
            self._between,
            self._close_pairs,
        )

    def _between(self, one: int, other: int) -> float:
        with self._lock:
            known = one in self._rows and other in self._rows
            return float(self._matrix[self._rows[one]] @ self._matrix[self._rows[other]]) if known else 0.0

    def _close_pairs(self) -> list[tuple[int, int]]:
        """Each entry with the closest of those before it."""
        with self._lock:
            numbers, matrix = list(self._numbers), self._matrix[: len(self._numbers)].copy()
        pairs = []
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            end = start + _ROWS_AT_ONCE
            earlier = numpy.tril(matrix[start:end] @ matrix[:end].T, start - 1)
            for row in numpy.flatnonzero(earlier.max(axis=1) >= SURELY_THE_SAME):
                pairs.append((numbers[earlier[row].argmax()], numbers[start + row]))
        return pairs

    def _add(self, number: int, vector: numpy.ndarray) -> None:
        row = len(self._numbers)
        if row == len(self._matrix):
            self._matrix = numpy.pad(self._matrix, ((0, len(self._waiting) + row // 8), (0, 0)))
        self._matrix[row], self._rows[number] = vector, row
        self._numbers.append(number)

    def _remove(self, number: int) -> None:
        """The last row fills the gap."""
        row, last = self._rows.pop(number), self._numbers.pop()
        if last != number:
            self._matrix[row] = self._matrix[len(self._numbers)]
            self._numbers[row], self._rows[last] = last, row
