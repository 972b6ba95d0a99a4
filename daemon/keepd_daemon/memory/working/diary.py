"""A working file that people keep as a diary, with a date on each section or item."""

import contextlib
import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from keepd_daemon.memory.working.document import find_blocks
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.markdown import sections, title_key

_DATE = re.compile(
    r"(?<![\w.])(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|20\d{6}|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?(?:st|nd|rd|th)?[-. ]+[a-z]{3,9}[-., ]+\d{4}"
    r"|[a-z]{3,9}[. ]+\d\d?(?:st|nd|rd|th)?[, ]+\d{4})(?!\d)",
    re.I,
)
_EITHER_WAY = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4})")
_DECORATION = "-*+_[(\\ "


class Day(NamedTuple):
    """A date like 03/04/2026 has two readings. Its neighbours tell which one orders them."""

    day_first: str
    month_first: str


class Diary(NamedTuple):
    rest: str  # the file without its dated sections
    dated: list[tuple[str, str]]  # each one's title and text, newest first


@lru_cache(maxsize=4)
def read_diary(public: str, known: tuple[str, ...]) -> Diary:
    """A `known` section that stands only once belongs to the whole file, whatever date is above it."""
    lines, found = public.split("\n"), sections(public, deepest=6)
    counts = Counter(title_key(section.title) for section in found)
    standing = {key for key in map(title_key, known) if counts[key] == 1}
    blocks = (block for section in found for block in find_blocks(lines, section))
    synced = {index for block in blocks for index in range(block.start, block.end + 1)}
    parts: list[tuple[Day, tuple[str, list[int]]]] = []
    taken: set[int] = set()
    level, above = 0, ""  # of the dated section that is open; the `##` heading that it stands under
    for section in found:
        if section.level <= level or (section.level == 2 and title_key(section.title) in standing):
            level = 0
        if section.level <= 2:
            above = section.title if section.level == 2 else ""
        if not level and (day := _day(section.title)):
            level = section.level
            parts.append((day, (f"{above} / {section.title}" if level > 2 and above else section.title, [])))
            parts[-1][1][1].extend(range(section.start, section.end))
        elif level:
            parts[-1][1][1].extend(range(section.heading, section.end))
        if level:
            taken.update(range(section.heading, section.end))
    if len(parts) < 2:
        return Diary(public, [])
    dated = [
        (title, "\n".join(lines[index] for index in indexes if index not in synced))
        for title, indexes in _newest_first(parts)
    ]
    return Diary("\n".join(line for index, line in enumerate(lines) if index not in taken), dated)


def items_by_date(lines: list[str]) -> list[str] | None:
    """Newest first, below any prose that leads them. None unless every item starts with a date."""
    lead: list[str] = []
    items: list[tuple[Day, list[str]]] = []
    for line in lines:
        start = line[:60].lstrip(_DECORATION)
        if not line[0].isspace() and _DATE.match(start) and (day := _day(start)):
            items.append((day, [line]))
        elif not items:
            lead.append(line)
        elif line.startswith(("- ", "* ")) and items[-1][1][0].startswith(("- ", "* ")):
            return None
        else:
            items[-1][1].append(line)
    return [*lead, *(line for item in _newest_first(items) for line in item)] if len(items) > 1 else None


def _day(text: str) -> Day | None:
    for match in _DATE.finditer(text[:200]):
        with contextlib.suppress(BadDate):
            return Day(iso_date(match[0]), iso_date(match[0]))
        if either := _EITHER_WAY.fullmatch(match[0]):
            first, second, year = either.groups()
            return Day(f"{year}-{second:0>2}-{first:0>2}", f"{year}-{first:0>2}-{second:0>2}")
    return None


def _newest_first[T](parts: list[tuple[Day, T]]) -> list[T]:
    """Those of one day follow the direction in which the file grows."""
    readings = list(zip(*(day for day, _ in parts), strict=True))
    orderly = (days for days in readings if sorted(days) in (list(days), list(days)[::-1]))
    days = next(orderly, readings[0])
    direction = 1 if days[0] <= days[-1] else -1
    order = sorted(range(len(parts)), key=lambda index: (days[index], direction * index), reverse=True)
    return [parts[index][1] for index in order]
