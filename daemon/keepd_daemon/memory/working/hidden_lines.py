"""Forgetting a part of a Markdown document in place, by making it private under a mark that names it."""

from keepd_daemon.text.placeholders import FORGOTTEN_OPENING
from keepd_daemon.text.privacy import private_spans, public_spans
from keepd_daemon.text.private_tags import CLOSE, find_tags


def hide_lines(text: str, start: int, end: int, entry_id: str) -> str:
    """With lines `start` to `end` hidden. Blocks do not nest, so each public stretch gets its own."""
    first, last = _offsets(text, start, end)
    for stretch_start, stretch_end in reversed(public_spans(text)):
        left, right = max(first, stretch_start), min(last, stretch_end)
        if left < right:
            text = text[:left] + _wrap_between_tags(text[left:right], entry_id) + text[right:]
    return text


def unhide_lines(text: str, entry_id: str) -> str:
    opening = _opening(entry_id)
    for start, end in reversed(list(private_spans(text))):
        block = text[start:end]
        if block.startswith(opening) and block.endswith(CLOSE):
            content = block[len(opening) : -len(CLOSE)].removeprefix("\n").removesuffix("\n")
            text = text[:start] + content + text[end:]
    return text


def without_lines(text: str, start: int, end: int) -> str:
    """A private block that reaches past these lines goes whole, since losing a tag would expose the rest."""
    first, last = _offsets(text, start, end)
    for opened, closed in private_spans(text):
        if opened < last and closed > first:
            first, last = min(first, opened), max(last, closed)
    return text[:first] + text[last:]


def _wrap_between_tags(text: str, entry_id: str) -> str:
    """Wrap public `text` in blocks, around any stray closing tag, which would end a block early."""
    pieces = []
    position = 0
    for tag in find_tags(text):
        pieces += [_wrapped(text[position : tag.start], entry_id), text[tag.start : tag.end]]
        position = tag.end
    return "".join([*pieces, _wrapped(text[position:], entry_id)])


def _wrapped(piece: str, entry_id: str) -> str:
    content = piece.strip("\n")
    if not content.strip():
        return piece
    return piece.replace(content, f"{_opening(entry_id)}\n{content}\n{CLOSE}", 1)


def _opening(entry_id: str) -> str:
    return f"{FORGOTTEN_OPENING}{entry_id} -->"


def _offsets(text: str, start: int, end: int) -> tuple[int, int]:
    lines = text.split("\n")
    first, last = (min(len(text), sum(len(line) + 1 for line in lines[:index])) for index in (start, end))
    return first, last
