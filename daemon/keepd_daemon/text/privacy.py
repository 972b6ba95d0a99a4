"""The one privacy filter. Stored text passes through it before it is indexed, briefed, quoted or sent."""

import re
from collections.abc import Iterator

from keepd_daemon.text.conflicts import without_conflicts
from keepd_daemon.text.encoding import unix_newlines
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.private_tags import (
    CLOSE,
    MAX_TAG_CHARACTERS,
    OPEN,
    TAG_PATTERN,
    find_tags,
    find_unclosed_tag,
)

_PRIVATE_KEY = re.compile(
    r"""(?:^|[{,])[ \t]*["']?private["']?[ \t]*(?:[:=]|[ \t](?=true\b))(.*)""", re.I | re.M
)
_CLEARLY_FALSE = re.compile(r"""\s*["']?(?:false|no|off|0)["']?\s*(?:[#,}].*)?""", re.I)
_LOOKALIKE = re.compile(r"(?i)<private[ \t][^<>\n]{0,80}>")


def public_file(text: str) -> str:
    """What may be seen of a whole file: nothing private or in dispute. Every line keeps its number."""
    return "" if is_private_file(text) else public_part(text)


def public_part(text: str) -> str:
    """Likewise for some lines of a file that is not private as a whole."""
    return without_conflicts(_without_blocks(text, keep_lines=True), text)


def public_text(text: str) -> str:
    """Return a prompt, a reply or a stored field without its private blocks."""
    return "" if is_marked_private(text) else _without_blocks(text, keep_lines=False)


def public_start(text: str, size: int) -> str:
    """Return the first `size` characters of `public_text(text)`. Without a tag, the rest is not scanned."""
    if TAG_PATTERN.search(text, 0, size + MAX_TAG_CHARACTERS) or is_marked_private(text):
        return public_text(text)[:size]
    return text[:size]


def public_lines(text: str) -> list[str]:
    """For finding one's way in a file that is being edited, even a private one. Not for showing."""
    return _without_blocks(text, keep_lines=True).split("\n")


def embeddable(text: str) -> str:
    """Front matter hides a file, and no part of one. So a private file becomes a private block."""
    if not is_marked_private(text):
        return text
    return f"{OPEN}\n{TAG_PATTERN.sub(lambda tag: tag[0] + OPEN if tag[1] else tag[0], text)}\n{CLOSE}"


def is_private_file(text: str) -> bool:
    """Return whether a file's front matter marks it private, or is never closed and so cannot be judged."""
    text = unix_newlines(text.lstrip("\ufeff"))
    front_matter = find_front_matter(text)
    return front_matter is not None and (not front_matter.closed or is_marked_private(text))


def is_marked_private(text: str) -> bool:
    """Return whether front matter, closed or not, has a `private` key that is not clearly false."""
    text = unix_newlines(text.lstrip("\ufeff"))  # a file pasted into a prompt comes as it was saved
    front_matter = find_front_matter(text)
    values = _PRIVATE_KEY.findall(text[front_matter.start : front_matter.end]) if front_matter else []
    return not all(_CLEARLY_FALSE.fullmatch(value) for value in values)


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """Offsets of each block, tags included. The first closing tag ends it; with none, it runs to the end."""
    return ((start, end) for start, end, is_block in _find_hidden_spans(text) if is_block)


def _find_hidden_spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield the offsets of each block with True, and of each closing tag outside a block with False."""
    block_start = None
    for tag in find_tags(text):
        if tag.is_closing:
            yield tag.start if block_start is None else block_start, tag.end, block_start is not None
            block_start = None
        elif block_start is None:
            block_start = tag.start
    if block_start is not None:
        yield block_start, len(text), True


def public_spans(text: str) -> list[tuple[int, int]]:
    """Offsets of the stretches around the blocks."""
    edges = [0, *(edge for span in private_spans(text) for edge in span), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def private_line_ranges(text: str) -> list[range]:
    """The indexes of the lines that each block touches."""
    ranges = []
    line = position = 0
    for start, end in private_spans(text):
        first = line + text.count("\n", position, start)
        line, position = first + text.count("\n", start, end), end
        ranges.append(range(first, line + 1))
    return ranges


def unclosed_line(text: str) -> int | None:
    """The line of a tag that is never closed, and so hides whatever is added below."""
    tag = find_unclosed_tag(text)
    return text.count("\n", 0, tag.start) + 1 if tag else None


def markup_warning(text: str) -> str | None:
    """Privacy markup that probably does not do what its author meant."""
    front_matter = find_front_matter(text)
    if front_matter and not front_matter.closed:
        return "its front matter is never closed, so the whole file counts as private"
    if line := unclosed_line(text):
        return f"{OPEN} on line {line} is never closed, so the rest of the file is hidden"
    if "<" in text and (match := _LOOKALIKE.search(public := public_file(text))):
        line = public.count("\n", 0, match.start()) + 1
        return f"the tag on line {line} hides nothing, because it is not exactly {OPEN}"
    return None


def _without_blocks(text: str, keep_lines: bool) -> str:
    pieces = []
    position = 0
    for start, end, _ in _find_hidden_spans(text):
        pieces += [text[position:start], "\n" * text.count("\n", start, end) if keep_lines else ""]
        position = end
    pieces.append(text[position:])
    return "".join(pieces)
