"""An ordinary note: one entry if it is short, else one for each section."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from keepd_daemon.memory.knowledge.freeform_parser import split_date
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.memory.notes.page import Heading, Page, Part, opening_words, plain_words
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.markdown import split_tags

LONG_CHARACTERS = 3000

DATE_KEYS = ("date", "created", "modified", "updated")
READ_KEYS = {*DATE_KEYS, "title", "name", "description", "kind", "type", "category", "tags", "private"}
# They tell a program where the note is, or how to show it.
_MACHINE_KEYS = {
    *("metadata", "originsessionid", "node_type", "permalink", "cssclass", "cssclasses", "layout"),
    *("nav_order", "parent", "publish", "sidebar_position"),
}


def whole_note(page: Page) -> Part:
    text, categories, tags = split_tags(page.text(_text_start(page)))
    return Part(
        title=page.title,
        body=joined(page.first("description"), text),
        start=0,
        end=len(page.lines),
        kind=page.type if page.type in PROJECT_KINDS else "fact",
        categories=(*page.values("category"), *categories),
        tags=(*(tag.strip() for value in page.values("tags") for tag in value.split(",")), *tags),
    )


def note_parts(page: Page) -> list[Part]:
    whole = replace(whole_note(page), date=page.date(page.first(*DATE_KEYS)))
    if len(whole.body) <= LONG_CHARACTERS:
        body = joined(whole.body, properties(page)) or properties(page, but_for=set())
        named = page.top or page.first("title", "name")
        return [replace(whole, body=body)] if body or named else []
    parts: list[Part] = []
    for path, start, below, end in _stretches(page, (), 0, _text_start(page), len(page.lines)):
        text, categories, _ = split_tags(page.text(below, end))
        if not (start or parts):
            text = joined(page.first("description"), text, properties(page))
        if re.search(r"\w", text):
            parts.append(
                replace(
                    whole,
                    title=": ".join(dict.fromkeys([whole.title, *path[-2:]])),
                    body=text.strip(),
                    start=start,
                    end=end,
                    key=" / ".join(path) or "top",
                    date=next(filter(None, map(date_in, reversed(path))), whole.date),
                    categories=(*page.values("category"), *categories),
                )
            )
    return parts


def properties(page: Page, but_for: set[str] = READ_KEYS) -> str:
    """As lines of text, so that search finds them."""
    keys = (key for key in page.fields if key not in but_for and key not in _MACHINE_KEYS)
    values = ((key, one_line(", ".join(page.values(key)))) for key in keys)
    return "\n".join(f"{key}: {value}" for key, value in values if value)


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, (text.strip() for text in texts)))


def date_in(title: str) -> str:
    try:
        return iso_date(split_date(title)[0])
    except BadDate:
        return ""


def _text_start(page: Page) -> int:
    return page.top.below if page.top and page.top.title == page.title else 0


_Stretch = tuple[tuple[str, ...], int, int, int]  # the headings above it, its first line, its text, its end


def _stretches(page: Page, path: tuple[str, ...], start: int, below: int, end: int) -> Iterator[_Stretch]:
    """Cut at the highest headings, and again for as long as a piece is long."""
    if path and len(page.text(below, end)) <= LONG_CHARACTERS:
        yield path, start, below, end
        return
    cuts: list[Heading] = []
    for heading in page.headings:
        if below <= heading.line < end and (not cuts or heading.level <= cuts[-1].level):
            cuts.append(heading)
    ends = [*(cut.line for cut in cuts), end]
    yield from _paragraphs(page, path, start, below, ends[0])
    for cut, cut_end in zip(cuts, ends[1:], strict=True):
        yield from _stretches(page, (*path, plain_words(cut.title)), cut.line, cut.below, cut_end)


def _paragraphs(page: Page, path: tuple[str, ...], start: int, below: int, end: int) -> Iterator[_Stretch]:
    """Text without headings is cut between paragraphs or items, and named by its first words."""
    lines = page.lines[below:end]
    cuts, size, counted = [below], 0, 0
    for index, line in unfenced_lines(lines):
        size += sum(map(len, lines[counted:index]))
        counted = index
        opens = line[:1].strip() and (line.startswith(("- ", "* ")) or not lines[index - 1].strip())
        if size > LONG_CHARACTERS and opens:
            cuts.append(below + index)
            size = 0
    for first, last in zip(cuts, [*cuts[1:], end], strict=True):
        if first == below:
            yield path, start, first, last
        else:
            yield (*path, opening_words(page.lines[first])), first, first, last
