"""A file taken apart into properties, headings and text, and the parts that readers make of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.front_matter import Field, find_front_matter, scan_fields
from keepd_daemon.text.markdown import heading_of
from keepd_daemon.text.yaml_reader import BadYaml

# Code comes first in each, so that what stands in it is passed over.
_CODE = r"(?P<code>^ {0,3}(?P<fence>```|~~~).*?^ {0,3}(?P=fence)|`[^`\n]+`)"
_COMMENT = re.compile(rf"{_CODE}|(?<![\d%])%%.*?%%", re.S | re.M)
_ONLY_CODE = re.compile(_CODE, re.S | re.M)
_DRAWING = re.compile(r"^```compressed-json\n[^`]*^```|(?<=;base64,)[A-Za-z0-9+/=]{200,}", re.M)
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\n]*\)")
_TITLE_CHARACTERS = 80


class Part(Struct, kw_only=True):
    """What becomes one entry."""

    title: str
    body: str
    start: int  # line indexes in the file
    end: int
    key: str = ""  # tells it from the file's other parts; empty if it is the whole file
    kind: str = "fact"
    date: str = ""  # empty unless the file gives one
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    working_file: str = ""  # for a memory bank: where keepd keeps such text
    section: str = ""
    successor: str = ""  # the name of the file that replaces it
    source: str = ""  # these two are what a knowledge file says of it
    supersedes: str = ""


class Heading(NamedTuple):
    line: int
    below: int  # where its text starts
    level: int
    title: str


class Page:
    """`public` has passed the privacy filter. Lines keep their numbers, whatever is taken out."""

    def __init__(self, name: str, public: str) -> None:
        self.name, self.stem = name, name.rpartition(".")[0]
        self.warnings: list[str] = []
        self.fields, text = _split_properties(public)
        if "%%" in text and (shown := _COMMENT.sub(_blank_unless_code, text)) != text:
            text = shown
            self.warnings.append("its %% comments %% are left out.")
        text, drawings = _DRAWING.subn(lambda found: "\n" * found[0].count("\n"), text)
        self.warnings += ["its drawing or image data is left out."] * bool(drawings)
        self.lines = text.split("\n")
        self.headings = list(_headings(self.lines))
        first = next((index for index, line in enumerate(self.lines) if line.strip()), 0)
        self.top = next((found for found in self.headings if (found.line, found.level) == (first, 1)), None)

    @property
    def title(self) -> str:
        return self.first("title", "name") or (self.top.title if self.top else "") or self.stem

    @property
    def prose(self) -> str:
        return _ONLY_CODE.sub("", "\n".join(self.lines))

    def text(self, start: int, end: int | None = None) -> str:
        return "\n".join(self.lines[start:end]).strip()

    def end_of(self, heading: Heading) -> int:
        """With its subsections."""
        later = (other for other in self.headings if other.line > heading.line)
        return next((other.line for other in later if other.level <= heading.level), len(self.lines))

    def values(self, key: str) -> list[str]:
        try:
            value = self.fields[key].value() if key in self.fields else ""
        except BadYaml:
            value = self.fields[key].raw
        return list(filter(None, [value] if isinstance(value, str) else value))

    def first(self, *keys: str) -> str:
        return next((value.strip() for key in keys for value in self.values(key)), "")

    @property
    def type(self) -> str:
        """Some writers put it below `metadata`."""
        nested = re.search(r"\btype:[ \t]*[\"']?(\w+)", self.first("metadata"))
        return (self.first("kind", "type") or (nested[1] if nested else "")).lower()

    def date(self, written: str) -> str:
        """One that cannot be read is not guessed."""
        try:
            return iso_date(written) if written else ""
        except BadDate as error:
            self.warnings.append(f"{shorten(str(error), 200)}, so it has the file's date; write YYYY-MM-DD.")
            return ""


def labelled(text: str, label: str) -> str:
    """What follows `Label:` at the start of a line or a cell, in a list, a table or bold."""
    line = rf"(?:^[ \t>*+_-]*+|\|[ \t*_]*+){label}[*_]*+[ \t\xa0]*+[:|](?:[*_]++(?=\s))?[ \t\xa0]*+([^|\n]*)"
    match = re.search(line, text, re.I | re.M)
    return match[1].strip(" *_") if match else ""


def opening_words(text: str) -> str:
    """A title for a text that has none."""
    first = next((line for line in text.split("\n") if re.search(r"\w", line)), "")
    return shorten(plain_words(first.lstrip("#>-+* \t")), _TITLE_CHARACTERS)


def plain_words(title: str) -> str:
    return one_line(_LINK.sub(r"\1", title).replace("**", ""))


def with_distinct_keys(parts: list[Part]) -> list[Part]:
    seen: dict[str, int] = {}
    for part in parts:
        seen[part.key] = count = seen.get(part.key, 0) + 1
        part.key += f" ({count})" * (count > 1)
    return parts


def _split_properties(public: str) -> tuple[dict[str, Field], str]:
    """Prose between two rules looks like front matter, and stays text."""
    found = find_front_matter(public)
    if found is None:
        return {}, public
    block = public[found.start : found.end]
    fields, lines = scan_fields(block), block.split("\n")
    # A sentence can hold a colon too.
    fields = [field for field in fields if field.key.count("_") < 3 or " " not in _key(lines, field)]
    taken = {index for field in fields for index in range(field.first_line, field.end_line)}
    kept = ("" if at in taken or (fields and line.startswith("#")) else line for at, line in enumerate(lines))
    above = public[: public.rfind("---", 0, found.start)]
    fence_end = "\n" * public.count("\n", found.end, found.body_start)  # a file may end without it
    text = "\n".join([above, *kept]) + fence_end + public[found.body_start :]
    return {field.key: field for field in fields}, text


def _key(lines: list[str], field: Field) -> str:
    return lines[field.first_line].partition(":")[0].strip()


def _blank_unless_code(found: re.Match[str]) -> str:
    return found["code"] or "\n" * found[0].count("\n")


def _headings(lines: list[str]) -> Iterator[Heading]:
    for index, line in unfenced_lines(lines):
        if found := heading_of(line):
            yield Heading(index, index + 1, *found)
        elif index and (underline := _UNDERLINE.fullmatch(line)):
            title, alone = lines[index - 1], index < 2 or not lines[index - 2].strip()
            if alone and title[:1].isalnum() and len(title) <= _TITLE_CHARACTERS and title[-1] != ".":
                yield Heading(index - 1, index + 1, 1 if "=" in underline[1] else 2, title.strip())
