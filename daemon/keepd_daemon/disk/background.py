"""Slow answers, such as git's, computed off the caller's thread and remembered."""

import threading
from collections.abc import Callable, Hashable
from concurrent import futures

from msgspec import Struct

MAX_REMEMBERED = 64

_pool = futures.ThreadPoolExecutor(max_workers=4, thread_name_prefix="lookup")


class _Slot[T](Struct):
    version: Hashable
    answer: T | None = None  # a failure leaves the last one
    running: futures.Future[None] | None = None  # not kept, since a failed one holds all its frames


class Lookups[T]:
    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot[T]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, version: Hashable, compute: Callable[[], T], wait: float) -> T | None:
        """The answer for this version if it is ready within `wait` seconds, else the last one known."""
        with self._lock:
            slot = self._slots.pop(key, None)
            # While one runs, no second starts: a slow repository must not fill the pool.
            if slot is None or (slot.version != version and not slot.running):
                slot = _Slot(version, slot.answer if slot else None)
                slot.running = _pool.submit(self._fill, slot, compute)
            self._slots[key], running = slot, slot.running
            if len(self._slots) > MAX_REMEMBERED:
                del self._slots[next(iter(self._slots))]
        if wait > 0 and running:
            futures.wait([running], wait)
        return slot.answer

    def is_ready(self, key: Hashable, version: Hashable) -> bool:
        """Whether `get` would return for this `version` without computing anything."""
        slot = self._slots.get(key)
        return slot is not None and slot.version == version and not slot.running

    def _fill(self, slot: _Slot[T], compute: Callable[[], T]) -> None:
        try:
            slot.answer = compute()
        finally:
            with self._lock:
                slot.running = None
