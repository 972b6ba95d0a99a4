"""Finding the `<private>` and `</private>` tags in a text, apart from those that are only quoted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

OPEN = "<private>"
CLOSE = "</private>"

# Any letter case, with optional padding and attributes. `<private key>` is a placeholder and no tag.
_ATTRIBUTE = r"""[ \t]{1,4}[\w-]{1,20}=(?:"[^"<>\n]{0,80}"|'[^'<>\n]{0,80}'|[^\s"'<>]{1,80})"""
TAG_PATTERN = re.compile(rf"<[ \t]?(/?)[ \t]?(?i:private)(?:{_ATTRIBUTE}){{0,3}}[ \t]{{0,4}}>")
MAX_TAG_CHARACTERS = 400

_CODE_SPAN = re.compile(r"(?<!`)(`++)([^`\n]++)\1(?!`)")


class Tag(NamedTuple):
    start: int
    end: int
    is_closing: bool


def find_tags(text: str) -> list[Tag]:
    """Return the tags that open or close a private block, in order.

    A closing tag that fills a code span is text. An opening tag in a code span is text unless the next tag
    closes it within the same entry, so a misplaced backtick does not expose a block.
    """
    if "<" not in text:  # searching for one character is many times faster than the pattern
        return []
    tags: list[Tag] = []
    quoted_opening: Tag | None = None
    for match, code_span in _match_tags(text):
        tag = Tag(match.start(), match.end(), bool(match[1]))
        if not tag.is_closing:
            is_quoted = code_span or text[tag.start - 1 : tag.start] == text[tag.end : tag.end + 1] == "`"
            quoted_opening = tag if is_quoted else None
            if not is_quoted:
                tags.append(tag)
        elif code_span != match[0]:
            if quoted_opening and text.find("\n## ", quoted_opening.end, tag.start) < 0:
                tags.append(quoted_opening)
            tags.append(tag)
            quoted_opening = None
    return tags


def has_private_block(text: str) -> bool:
    return any(not tag.is_closing for tag in find_tags(text))


def find_unclosed_tag(text: str) -> Tag | None:
    """Return the first opening tag that no closing tag follows."""
    unclosed = None
    for tag in find_tags(text):
        unclosed = None if tag.is_closing else unclosed or tag
    return unclosed


def escape_tags(text: str) -> str:
    """Return `text` with its tags disabled. Only for text that is already filtered."""
    starts = {tag.start for tag in find_tags(text)}
    return TAG_PATTERN.sub(lambda match: f"&lt;{match[0][1:]}" if match.start() in starts else match[0], text)


def _match_tags(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each match of `TAG_PATTERN`, with the content of the code span around it or an empty string."""
    line_end = -1
    code_spans: Iterator[re.Match[str]] = iter(())
    code_span, content = None, ""
    for match in TAG_PATTERN.finditer(text):
        if match.start() > line_end:
            line_end = text.find("\n", match.start())
            line_end = len(text) if line_end < 0 else line_end
            code_spans = _CODE_SPAN.finditer(text, text.rfind("\n", 0, match.start()) + 1, line_end)
            code_span = next(code_spans, None)
            content = code_span[2].strip() if code_span else ""
        while code_span and code_span.end() <= match.start():
            code_span = next(code_spans, None)
            content = code_span[2].strip() if code_span else ""
        yield match, content if code_span and code_span.start() < match.start() else ""
