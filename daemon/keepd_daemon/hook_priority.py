"""Hooks first. One that competes with a busy thread waits for the interpreter after every system call."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Iterator

_LONGEST_PAUSE = 0.05
# After one hook, others are likely for this long.
_ACTIVE_SECONDS = 5.0
_LOOK_SECONDS = 0.004
_USABLE_CORES = max(1, (os.cpu_count() or 1) - 1)

_urgent_threads: set[int] = set()
_urgent_at = -math.inf
_last_look = (0.0, 0.0)  # the clock, and the processor time used by then


@contextlib.contextmanager
def urgent() -> Iterator[None]:
    global _urgent_at
    _urgent_at = time.monotonic()
    _urgent_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _urgent_threads.discard(threading.get_ident())


def hooks_are_active() -> bool:
    return time.monotonic() - _urgent_at < _ACTIVE_SECONDS


def give_way() -> None:
    """For long work, every few milliseconds."""
    active = hooks_are_active()
    if not (active or _urgent_threads) or threading.get_ident() in _urgent_threads:
        return
    if active:
        _leave_a_core()
    resume_at = time.monotonic() + _LONGEST_PAUSE
    while _urgent_threads and time.monotonic() < resume_at:
        time.sleep(0.001)


def _leave_a_core() -> None:
    """A hook's own process needs one, and the search engine's threads work on while this one does."""
    global _last_look
    (then, used_then), now = _last_look, time.monotonic()
    if now - then < _LOOK_SECONDS:
        return
    _last_look = now, time.process_time()
    excess = (_last_look[1] - used_then) / _USABLE_CORES - (now - then)
    if excess > 0:
        time.sleep(min(excess, _LONGEST_PAUSE))
