"""Entries as people write them: under a heading without brackets, or as the items of a list."""

import re
from collections.abc import Iterator
from textwrap import dedent

from msgspec import Struct

from keepd_daemon.text.conflicts import NOTE
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.markdown import blank_comments, heading_of

_ITEM = re.compile(r" ?(?:[-*+•]|\d{1,4}[.)])[ \t\xa0]+(?![-* ]+$)(?:\[[ xX]\] )?(\S.*)")
_LEAD = re.compile(r"(\*\*|__)(.+?):?\1\s*(?:[:—–-]\s)?\s*(.*)", re.S)
_SPELLING = (
    r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?日?(?:[T ]\d\d?:\d\d(?::\d\d)?Z?)?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?(?:st|nd|rd|th)?\.? [a-z]{3,9}\.?,? \d{4}|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|yyyy-mm-dd"
)
_DATE_FIRST = re.compile(
    rf"[*_(\[\\]*(?P<date>{_SPELLING})(?!\d)[*_)\]\\:,]*(?:\s+[-–—:|·])?(?P<title>.*)", re.I
)
_DATE_LAST = re.compile(rf"(?P<title>.*\S) (?:\\?[(\[]|[-–—|] )(?P<date>{_SPELLING})\\?[)\]]?", re.I)
_MAX_TITLE = 120


class Block(Struct, frozen=True, gc=False):
    """An entry as it stands in the file."""

    spelling: str  # of its date
    title: str
    body: str  # from the end of the heading's line
    line: int


def inner_headings(lines: list[str]) -> list[int]:
    """The indexes of the `##` lines, which may or may not start entries."""
    return [index for index, line in _structure(lines) if (found := heading_of(line)) and found[0] == 2]


def first_item(lines: list[str], start: int) -> int | None:
    """The index of the first line from `start` on that shows anything, if it is a list item."""
    shown = ((index, line) for index, line in _structure(lines) if index >= start and line.strip())
    index, line = next(shown, (0, ""))
    return index if _ITEM.match(line) else None


def is_dated(heading: str) -> bool:
    return bool(split_date((heading_of(heading) or (0, ""))[1])[0])


def loose_blocks(lines: list[str], first_line: int) -> tuple[list[str], list[Block]]:
    """For lines that belong to no bracketed entry: those that belong to no other either, and the entries."""
    rest: list[str] = []
    blocks = []
    done = 0
    for start, end in _spans(lines):
        rest += lines[done:start]
        done = end
        below = lines[start + 1 : end]
        if heading := heading_of(lines[start]):
            blocks.append(Block(*split_date(heading[1]), "\n".join(["", *below]), first_line + start))
        else:
            blocks.append(_item(lines[start], below, first_line + start))
    return rest + lines[done:], blocks


def _spans(lines: list[str]) -> Iterator[tuple[int, int]]:
    """A heading's entry holds lists and deeper headings. An item holds what is indented or wrapped."""
    start: int | None = None
    level = 0  # of the open heading
    for index, line in _structure(lines):
        heading = heading_of(line)
        if heading and level and heading[0] > level:
            continue
        opens = heading[0] > 1 if heading else not level and bool(_ITEM.match(line))
        unindented = line[:1].strip() and (line == NOTE or not lines[index - 1].strip())
        if opens or (not level and (heading or unindented)):
            if start is not None:
                yield start, index
            start, level = index if opens else None, heading[0] if heading and opens else 0
    if start is not None:
        yield start, len(lines)


def _item(first: str, below: list[str], line: int) -> Block:
    """Its title is its lead in bold, else its first paragraph, cut short if need be."""
    ends = (at for at, text in enumerate(below) if _ITEM.match(text.lstrip()) or text.lstrip()[:1] in "<`~")
    wrapped = next(ends, len(below))
    spelling, text = split_date(" ".join(" ".join([_ITEM.sub(r"\1", first, 1), *below[:wrapped]]).split()))
    if lead := _LEAD.fullmatch(text):
        title, text = lead[2], lead[3]
    elif len(text) > _MAX_TITLE:
        title = f"{text[: _MAX_TITLE // 2].rsplit(' ', 1)[0]}…"
    else:
        title, text = text, ""
    return Block(spelling, title, "\n".join(["", text, dedent("\n".join(below[wrapped:]))]), line)


def split_date(title: str) -> tuple[str, str]:
    """The date's spelling, if there is one, and the title without it."""
    match = _DATE_FIRST.fullmatch(title) or _DATE_LAST.fullmatch(title)
    if match is None:
        return "", title
    try:
        iso_date(match["date"])
    except BadDate:
        if re.search("[a-xz]{3}", match["date"], re.I):  # such as "Top 10 2026"
            return "", title
    return match["date"], match["title"].strip()


def _structure(lines: list[str]) -> Iterator[tuple[int, str]]:
    return unfenced_lines(blank_comments("\n".join(lines)).split("\n"))
