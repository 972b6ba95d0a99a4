"""Three-way merge of the lines of one node."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

_INDEPENDENT_LINE = re.compile(r"\s*(?:[-*+] |## |<!-- @(?:tag|category):)")


class _Hunk(NamedTuple):
    """Replaces `base[start:end]` with `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str] | None:
    """Return None if the two sides change the same or adjacent lines differently."""
    merged: list[str] = []
    previous: _Hunk | None = None
    for hunk in sorted({*_diff_lines(base, ours), *_diff_lines(base, theirs)}):
        if previous and hunk.start <= previous.end and not _are_independent(previous, hunk):
            return None
        merged += [*base[previous.end if previous else 0 : hunk.start], *hunk.lines]
        previous = hunk
    return merged + base[previous.end if previous else 0 :]


def _diff_lines(base: list[str], side: list[str]) -> list[_Hunk]:
    opcodes = SequenceMatcher(None, base, side).get_opcodes()
    return [
        _Hunk(start, end, tuple(side[side_start:side_end]))
        for operation, start, end, side_start, side_end in opcodes
        if operation != "equal"
    ]


def _are_independent(first: _Hunk, second: _Hunk) -> bool:
    """Whether both only insert list items, tags or sections, with no line in common."""
    inserted = [[line for line in hunk.lines if line.strip()] for hunk in (first, second)]
    return (
        first.start == first.end == second.end
        and all(lines and _INDEPENDENT_LINE.match(lines[0]) for lines in inserted)
        and set(inserted[0]).isdisjoint(inserted[1])
    )
