"""Unresolved merge conflicts. Nobody has chosen a side yet, so neither is a fact."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from keepd_daemon.text.fences import unfenced_lines

NOTE = "(Left out here: an unresolved merge conflict.)"
REMEDY = "Resolve it, or put it in a code fence if it is an example."

# A Markdown formatter turns the closing marker into a quotation.
_MARKER = re.compile(r"(?:(<{7,}+)|(={7,}+(?=\s*$))|(>{7,}+)|[ \t]*+((?:> ){6}>))(?:\s|$)")
_USUAL_SIZE = 7
_HEADING = re.compile(r" {0,3}(#{1,6})\s")
# These say whose the lines below them are.
_OPENS_PART = re.compile(rf"{_HEADING.pattern}|<a id=|<!-- keepd: \S+ \d+ [0-9a-f.]* ?-->")
_BLOCK_END = "<!-- keepd: end "
# Heeding one side's wish to forget can only make keepd say less.
_FORGET = "<!-- keepd: forget "


def conflict_ranges(text: str) -> list[range]:
    """The indexes of each conflict's lines, markers included. One inside a code fence is an example."""
    if not (("<" in text and "<" * _USUAL_SIZE in text) or (">" in text and ">" * _USUAL_SIZE in text)):
        return []
    lines = text.split("\n")
    found = list(_marked(lines))
    unfenced = {index for index, _ in unfenced_lines(lines)} if found else set()
    plain = [span for span in found if any(_is_outside(lines, index, unfenced) for index in span)]
    # Git does not know fences, but it closes all the conflicts of one merge with the same line.
    closings = {lines[span[-1]] for span in plain}
    return [span for span in found if lines[span[-1]] in closings]


def conflict_line(text: str) -> int | None:
    """The line on which the first conflict starts."""
    return next((span.start + 1 for span in conflict_ranges(text)), None)


def without_conflicts(public: str, text: str) -> str:
    """`public` is `text` with its private parts blanked. Every line keeps its number."""
    spans = conflict_ranges(text)
    if not spans:
        return public
    lines = public.split("\n")
    for span, limit in zip(spans, [*(span.start for span in spans[1:]), len(lines)], strict=True):
        disputed = [
            line for line in lines[span.start : span.stop] if line.strip() and not _MARKER.match(line)
        ]
        end = span.stop + _shared_tail(disputed, lines[span.stop : limit])
        lines[span.start : end] = [line * line.startswith(_FORGET) for line in lines[span.start : end]]
        # Between entries the note would join the one above, which is not in dispute.
        if disputed and not (_OPENS_PART.match(disputed[0]) or disputed[0].startswith("<!--")):
            lines[span.start] = NOTE
    return "\n".join(lines)


def _shared_tail(disputed: list[str], below: list[str]) -> int:
    """How many lines belong to a part whose opening is in dispute. They would pass for the part above."""
    if levels := [len(heading[1]) for line in disputed if (heading := _HEADING.match(line))]:
        ending = re.compile(rf" {{0,3}}#{{1,{max(2, min(levels))}}}\s|<a id=")
    elif any(map(_OPENS_PART.match, disputed)) and not disputed[-1].startswith(_BLOCK_END):
        ending = re.compile(f"{_OPENS_PART.pattern}|{_BLOCK_END}")
    else:
        return 0
    return next((index for index, line in enumerate(below) if ending.match(line)), len(below))


def _marked(lines: list[str]) -> Iterator[range]:
    """A conflict that has lost a marker is taken to reach as far as the nearest heading."""
    headings = [-1, *(index for index, line in enumerate(lines) if _HEADING.match(line)), len(lines)]
    opened: int | None = None
    divided: int | None = None
    size = done = 0

    def unclosed(start: int, before: int) -> Iterator[range]:
        if size == _USUAL_SIZE:
            end = (
                start + 1
                if divided is None
                else headings[bisect_right(headings, divided + 1, hi=len(headings) - 1)]
            )
            yield range(start, min(end, before))

    for index, line in enumerate(lines):
        if not (marker := _MARKER.match(line)):
            continue
        length = _USUAL_SIZE if marker[4] else len(marker[marker.lastindex or 0])
        if opened is not None and length != size and size == _USUAL_SIZE:
            continue  # a conflict within the conflict, or a heading's underline
        if marker[1]:
            if opened is not None:
                yield from unclosed(opened, index)
            opened, divided, size = index, None, length
        elif marker[2]:
            divided = index if length == (_USUAL_SIZE if opened is None else size) else divided
        elif opened is not None and length == size:
            if divided is not None or size == _USUAL_SIZE:
                yield range(opened, index + 1)
            opened, divided, done = None, None, index + 1
        elif marker[3] and length == _USUAL_SIZE:
            above = headings[bisect_right(headings, index) - 1] + 1
            yield range(max(above, done) if divided and divided >= above else index, index + 1)
            opened, divided, done = None, None, index + 1
    if opened is not None:
        yield from unclosed(opened, len(lines))


def _is_outside(lines: list[str], index: int, unfenced: set[int]) -> bool:
    return index in unfenced and _MARKER.match(lines[index]) is not None
