"""Finding an entry's title and body in its file, with the private blocks that every reader filters out."""

import re
from bisect import bisect_right

from keepd_daemon.text.placeholders import Span, find_user_blocks
from keepd_daemon.text.privacy import public_spans

# Readers normalise white space and remove escapes, so a comparison ignores both.
_WORD = re.compile(r"[^\s\\]+")


def restore_private_blocks(source: str, title: str, body: str) -> tuple[str, str]:
    """Return `title` and `body` as they stand in `source`, the lines of one entry.

    A block that touches neither, as in a tag, is appended to the body. So no block of `source` is dropped.
    """
    blocks = find_user_blocks(source)
    if not blocks:
        return title, body
    first_line_end = len(source.partition("\n")[0])
    title_span = _find_field(source, title, 0, first_line_end, from_end=True)
    if title_span:
        title_span = _extend_span(
            source, title_span, [block for block in blocks if block[1] <= first_line_end]
        )
        title = source[slice(*title_span)]
        blocks = _drop_covered(blocks, title_span)
    body_start = title_span[1] if title_span else 0
    if body_span := _find_field(source, body, body_start, len(source), from_end=False):
        body_span = _extend_span(source, body_span, blocks)
        if (remaining := _drop_covered(blocks, body_span)) != blocks:
            body, blocks = source[slice(*body_span)], remaining
    return title, "\n".join([*filter(None, [body]), *(source[start:end] for start, end in blocks)])


def _find_field(source: str, field: str, start: int, end: int, from_end: bool) -> Span | None:
    """Return the span of `source[start:end]` whose public text is `field`."""
    words = [
        word
        for first, last in public_spans(source)
        for word in _WORD.finditer(source, max(first, start), min(last, end))
    ]
    offsets = [0]
    for word in words:
        offsets.append(offsets[-1] + len(word[0]))
    haystack, needle = "".join(word[0] for word in words), "".join(_WORD.findall(field))
    index = haystack.rfind(needle) if from_end else haystack.find(needle)
    if index < 0 or not needle:
        return None

    def to_source_offset(position: int) -> int:
        number = bisect_right(offsets, position) - 1
        return words[number].start() + position - offsets[number]

    return to_source_offset(index), to_source_offset(index + len(needle) - 1) + 1


def _extend_span(source: str, span: Span, blocks: list[Span]) -> Span:
    """Extend `span` over the `blocks` that only white space separates from it."""
    start, end = span
    for first, last in reversed(blocks):
        if last <= start and not source[last:start].strip():
            start = first
    for first, last in blocks:
        if first >= end and not source[end:first].strip():
            end = last
    return start, end


def _drop_covered(blocks: list[Span], span: Span) -> list[Span]:
    return [block for block in blocks if not span[0] <= block[0] < span[1]]
