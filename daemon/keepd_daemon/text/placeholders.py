"""Placeholders, which stand in a tracked file for private blocks that are stored on one machine.

A placeholder is a private block that holds only a random reference, so every reader filters it. It has as
many line breaks as the block that it replaces, so line numbers and entry ids do not change.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import private_spans, public_spans, unclosed_line
from keepd_daemon.text.private_tags import CLOSE, OPEN, TAG_PATTERN

type Span = tuple[int, int]

REFERENCE_BYTES = 8
PLACEHOLDER = re.compile(rf"{OPEN}keepd:([0-9a-f]{{{2 * REFERENCE_BYTES}}})\s*{CLOSE}")
# Opens a block that hides a forgotten section. Its text is shared, so that any clone can restore it.
FORGOTTEN_OPENING = f"{OPEN}<!-- keepd: forgotten "
# A `private: true` file whose text was moved is this front matter, followed by placeholders.
STUB_FRONT_MATTER = "---\nprivate: true # moved by keepd\n---\n"

_TRIMMED_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')


def render_placeholder(reference: str, line_breaks: int = 0) -> str:
    return f"{OPEN}keepd:{reference}{'\n' * line_breaks}{CLOSE}"


def find_references(text: str) -> set[str]:
    """Return the reference of every placeholder in `text`, which may be the source of a JSON file."""
    return set(PLACEHOLDER.findall(text.replace("\\n", "\n")))


def find_user_blocks(text: str) -> list[Span]:
    """Return the spans of all private blocks but those of forgotten sections. Placeholders count."""
    return [span for span in private_spans(text) if not text.startswith(FORGOTTEN_OPENING, span[0])]


def find_clear_blocks(text: str) -> list[Span]:
    """Return the spans of the private blocks whose text stands in `text` itself."""
    return [span for span in find_user_blocks(text) if not PLACEHOLDER.fullmatch(text, *span)]


def find_unclosed_block(text: str) -> Span | None:
    return list(private_spans(text))[-1] if unclosed_line(text) else None


def find_stub_additions(text: str) -> list[Span]:
    """Return the spans between placeholders. `text` is a stub, or is appended to a private file."""
    offset = len(STUB_FRONT_MATTER) if text.startswith(STUB_FRONT_MATTER) else 0
    spans = []
    for start, end in public_spans(text):
        stretch = text[max(start, offset) : end]
        if content := stretch.strip():
            first = end - len(stretch.lstrip())
            spans.append((first, first + len(content)))
    return spans


def find_added_lines(old_text: str, text: str) -> list[Span]:
    """Return the spans of the lines that `old_text` lacks, outside front matter and private blocks."""
    old_lines = {line for span in public_spans(old_text) for line in _TRIMMED_LINE.findall(old_text, *span)}
    front_matter = find_front_matter(text)
    offset = front_matter.body_start if front_matter and front_matter.closed else 0
    spans = []
    for start, end in public_spans(text):
        lines = _TRIMMED_LINE.finditer(text, max(start, offset), end)
        for is_added, group in groupby(lines, lambda line: line[0] not in old_lines):
            if is_added:
                added = list(group)
                spans.append((added[0].start(), added[-1].end()))
    return spans


def replace_spans(text: str, spans: Iterable[Span], replace: Callable[[str], str]) -> str:
    """Apply `replace` to each of `spans`, which must be sorted and must not overlap."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces += [text[position:start], replace(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])


def make_private(text: str) -> str:
    """Wrap `text` in private tags. A stray closing tag in it would end the block, so it opens another."""
    return f"{OPEN}{TAG_PATTERN.sub(lambda tag: tag[0] + OPEN if tag[1] else tag[0], text)}{CLOSE}"


def strip_tags(text: str) -> str:
    return TAG_PATTERN.sub("", text)


def is_json_file(file_name: str) -> bool:
    return file_name.lower().endswith((".json", ".jsonl"))


def iterate_values(file_name: str, text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and value of each string of a JSON file, or `(0, text)` for any other file."""
    if not is_json_file(file_name):
        yield 0, text
        return
    for literal in _JSON_STRING.finditer(text):
        yield literal.start(), _decode_literal(literal[0])


def replace_values(file_name: str, text: str, replace: Callable[[str], str]) -> str:
    """Apply `replace` to each value that `iterate_values` yields. Unchanged values keep their spelling."""
    if not is_json_file(file_name):
        return replace(text)

    def replace_literal(literal: re.Match[str]) -> str:
        value = _decode_literal(literal[0])
        new_value = replace(value)
        return literal[0] if new_value == value else json.dumps(new_value, ensure_ascii=literal[0].isascii())

    return _JSON_STRING.sub(replace_literal, text)


def _decode_literal(literal: str) -> str:
    try:
        return str(json.loads(literal, strict=False)) if "\\" in literal else literal[1:-1]
    except ValueError:
        return ""
