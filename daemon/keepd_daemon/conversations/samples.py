"""A conversation's usage over time, in a fixed number of samples."""

import time

from keepd_protocol.overview import Sample

MAX_SAMPLES = 64
MAX_MARKS = 24


def record(history: list[Sample], used: int, mark: str = "") -> None:
    if history and history[-1].used == used and mark in ("", history[-1].mark):
        return
    history.append(Sample(round(time.time(), 3), used, mark))
    marked = [index for index, sample in enumerate(history) if sample.mark] if mark else []
    if len(marked) > MAX_MARKS:
        del history[: marked[0] + 1]
    if len(history) > MAX_SAMPLES:
        plain = (index for index in range(1, len(history) - 1) if not history[index].mark)
        del history[min(plain, key=lambda index: _area(*history[index - 1 : index + 2]))]


def _area(before: Sample, sample: Sample, after: Sample) -> float:
    """How much a chart would change without the middle one."""
    return abs(
        (sample.time - before.time) * (after.used - before.used)
        - (after.time - before.time) * (sample.used - before.used)
    )
