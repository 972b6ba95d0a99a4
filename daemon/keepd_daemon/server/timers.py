"""Periodic housekeeping, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec import Struct

_BEAT = 0.5
# With no message for this long, no timer runs more often than the slow beat.
_QUIET_SECONDS, _SLOW_BEAT = 15, 5

log = logging.getLogger(__name__)


class _Timer(Struct):
    interval: float
    run: Callable[[], object]
    due: float


class Timers:
    """Timers take turns, so one that can wait on the network hands its work to another thread."""

    def __init__(self, *timers: tuple[float, Callable[[], object]]) -> None:
        """Each is an interval in seconds, and what to run."""
        self._timers = [_Timer(seconds, run, _next_turn(seconds)) for seconds, run in timers]
        self._heard_at = time.monotonic()
        self._stopping = False
        self._woken = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._serve, name="timers", daemon=True).start()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()

    def note_message(self) -> None:
        was_quiet, self._heard_at = self._is_quiet(), time.monotonic()
        if was_quiet:
            self._woken.set()

    def _is_quiet(self) -> bool:
        return time.monotonic() - self._heard_at > _QUIET_SECONDS

    def _serve(self) -> None:
        while True:
            self._woken.wait(self._time_to_next())
            self._woken.clear()
            if self._stopping:
                return
            now = time.monotonic()
            for timer in [timer for timer in self._timers if timer.due <= now]:
                try:
                    timer.run()
                except Exception:
                    log.exception("A timer failed")
                timer.due = _next_turn(timer.interval)

    def _time_to_next(self) -> float:
        if self._is_quiet():
            return _SLOW_BEAT
        return min(timer.due for timer in self._timers) - time.monotonic()


def _next_turn(interval: float) -> float:
    """On a common beat, so that timers share their wake-ups, which cost more than most of their work."""
    beat = min(interval, _BEAT)
    return round((time.monotonic() + interval) / beat) * beat
