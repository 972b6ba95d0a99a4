"""`## Memory propose` blocks, as language models write them and as people edit them."""

import re
from collections.abc import Iterator

import msgspec

from keepd_daemon.text.encoding import unix_newlines
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.privacy import public_lines
from keepd_protocol.review import Proposal

HEADING = "## Memory propose"
INCOMPLETE = "Memory propose detected but format incomplete — skipped."
MEMORY_FIELDS = ("name", "slug", "description", "body", "type", "rationale")
FIELDS = Proposal.__struct_fields__

_LISTS = tuple(name for name in FIELDS if isinstance(getattr(Proposal(), name), list))
_WORDS = ("kind", "slug", "type", "scope")
PARAGRAPHS = (*_WORDS, *_LISTS, "name", "description", "source", "supersedes")
_MENTION = re.compile(r"memory\s+propose", re.I)
_OPENING = re.compile(r"( {0,3})##[ \t\xa0]*[*_]*memory[ \t\xa0]+propose[*_:# \t]*", re.I)
_HEADING = re.compile(r"( {0,3})#{1,2}[ \t\xa0]")
_KEY = re.compile(
    rf"([ \t\xa0]*+)(?:(?:[-*+•]|\d{{1,2}}[.)])[ \t\xa0]++)?([*_`]{{0,3}})({'|'.join(FIELDS)})"
    r"(?:[*_`]{0,3}[ \t\xa0]*[:：](?![*_`])|[*_`]{1,3}[ \t\xa0]*[:：]"
    r"|[ \t\xa0]*[:：][*_`]{1,3}(?=\s|$)|[:：])[ \t\xa0]*(.*)",
    re.I,
)
_WHOLE_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w ]*\n(.*?)\n[ \t]*\1(?:\n.*)?", re.S)
_RULE = re.compile(r"\n(?:-{3,}|\*{3,})\s*\Z")


def find_proposals(text: str) -> list[Proposal]:
    """One for each block outside code fences and private text. Fields that a block lacks are empty."""
    lines = unix_newlines(text).split("\n")
    return [_parse(lines[start + 1 : end]) for start, end in _blocks(lines)]


def without_proposals(text: str) -> str:
    """For quoting a reply, since what it only proposes must not be passed on."""
    if "propo" not in text.lower():
        return unix_newlines(text)
    lines = unix_newlines(text).split("\n")
    for start, end in reversed(list(_blocks(lines))):
        del lines[start:end]
    return "\n".join(lines)


def render_proposal(proposal: Proposal, fields: tuple[str, ...]) -> str:
    """A block that reads back as these fields."""
    lines = [HEADING, ""]
    for name, text in field_texts(proposal, fields).items():
        first, *rest = text.split("\n")
        if rest or first.startswith(('"', "`", "|", ">")):
            first, rest = "", [first, *rest]
        # Indented this far, no line of a value reads as a key, a heading or a fence.
        lines += [f"- **{name}**: {first}".rstrip(), *(f"    {line}".rstrip() for line in rest)]
    return "\n".join([*lines, ""])


def field_texts(proposal: Proposal, fields: tuple[str, ...]) -> dict[str, str]:
    values = {name: getattr(proposal, name) for name in fields}
    return {name: ", ".join(value) if name in _LISTS else value for name, value in values.items()}


def field_named(line: str) -> str:
    """The field that this line would start, in any spelling."""
    key = _KEY.match(line)
    return key[3].lower() if key else ""


def with_fields(proposal: Proposal, fields: dict[str, str]) -> Proposal:
    values = {
        name: re.findall(r"[^\s,\[\]\"'`#-][^,\[\]\"'`\n]*", text) if name in _LISTS else text
        for name, text in fields.items()
    }
    return msgspec.structs.replace(proposal, **values)


def _blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    text = "\n".join(lines)
    if not _MENTION.search(text):
        return
    public = public_lines(text)
    unfenced = dict(unfenced_lines(lines))
    start: int | None = None
    backticks = indent = 0
    for index, line in enumerate(lines):
        # A fence that is never closed hides what follows, so triple backticks are counted too.
        if index in unfenced and backticks % 2 == 0 and public[index] == line:
            opening = _OPENING.fullmatch(line)
            heading = opening or _HEADING.match(line)
            if start is not None and heading and (opening or len(heading[1]) <= indent):
                yield start, index
                start = None
            if opening:
                start, indent, backticks = index, len(opening[1]), 0
        # Inside a block, backticks within a value open no fence.
        backticks += line.count("```") if start is None else 0
    if start is not None:
        yield start, len(lines)


def _parse(lines: list[str]) -> Proposal:
    text = _RULE.sub("", "\n".join(lines))
    if fenced := _WHOLE_FENCE.fullmatch(text):
        text = fenced[2]
    fields = _fields(text, any_indent=False)
    if fields.get("kind", "memory") == "memory" and not fields.keys() >= set(MEMORY_FIELDS):
        loose = _fields(text, any_indent=True)
        fields = loose if loose.keys() >= set(MEMORY_FIELDS) else fields
    return with_fields(Proposal(), fields)


def _fields(text: str, any_indent: bool) -> dict[str, str]:
    """A value runs until the next key. A key that came before, or is indented further, is part of it."""
    lines, public = text.split("\n"), public_lines(text)
    keys: dict[str, tuple[int, str]] = {}
    indent: int | None = None
    for index, line in unfenced_lines(lines):
        key = _KEY.match(line) if _KEY.match(public[index]) else None
        if key and key[3].lower() not in keys and (any_indent or indent is None or len(key[1]) <= indent):
            indent = len(key[1])
            keys[key[3].lower()] = index, key[4]
    ends = [*(index for index, _ in keys.values()), len(lines)][1:]
    return {
        name: field_value(name, first, lines[index + 1 : end])
        for (name, (index, first)), end in zip(keys.items(), ends, strict=True)
    }


def field_value(name: str, first: str, rest: list[str]) -> str:
    margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    first = "" if first.strip() in ("|", "|-", ">", ">-") else first
    text = "\n".join([first.rstrip(), *(line[margin:].rstrip() for line in rest)]).strip("\n").rstrip()
    if name in PARAGRAPHS:
        text = re.split(r"\n\s*\n", text)[0]
    if name in _WORDS:
        return text.strip("`*\"' ")
    quote, inner = text[:1], text[1:-1]
    wrapped = first and len(text) > 2 and quote == text[-1] and quote not in inner
    return inner if wrapped and quote in ('"`' if name in PARAGRAPHS else '"') else text
