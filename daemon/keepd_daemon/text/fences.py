"""Code fences, inside which nothing is structure."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,}+)")


def unfenced_lines(lines: list[str], start: int = 0) -> Iterator[tuple[int, str]]:
    """Lines outside code fences, with their indexes. A fence that is never closed hides nothing."""
    fence = ""
    opened_at = start
    for index in range(start, len(lines)):
        match = _FENCE.match(lines[index])
        if fence:
            if match and match[1].startswith(fence):
                fence = ""
        elif match:
            fence, opened_at = match[1], index
        else:
            yield index, lines[index]
    if fence:
        yield from enumerate(lines[opened_at:], opened_at)


def with_fence_closed(text: str) -> str:
    """For text that goes above other text, whose next fence would close one that is left open."""
    fences = (_FENCE.match(line) for _, line in unfenced_lines(text.split("\n")))
    return next((f"{text}\n{fence[1]}" for fence in fences if fence), text)
