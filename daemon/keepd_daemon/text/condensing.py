"""Making text shorter, with no model, so that what it asks for is the last to go."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

# A request that is cut this short still shows its first ten words or so.
SHORTEST = 80
_SHORTEST_ENDING = 40
_GAP = "… "
_OPENING_WEIGHT = 4
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<! \d\.)\s+|(?<=[。！？])|\s+(?=(?:[-*•]|\d{1,2}[.)]) )")
_FIRM_RULE = re.compile(r"\b(?:must|never|do ?n[o'’]t)\b", re.I)
_RULE = re.compile(
    r"\b(?:must|never|always|only|instead|avoid|stop|wrong|without|make sure|rather than|change of plans?"
    r"|(?:do|should|may|can) ?n[o'’]t|no longer|not allowed|important|required?|refused)\b|^no\b",
    re.I,
)


def states_rule(text: str) -> bool:
    return bool(_RULE.search(text))


def condensed(line: str, limit: int) -> str:
    """Its start, then as room allows its later rules, and its end: after a paste, the question is there."""
    if len(line) <= limit:
        return line
    start = max(SHORTEST, limit // 3)
    room, spans = limit - start, []
    bounds = [*(found.end() for found in _SENTENCE_END.finditer(line, start)), len(line)]
    for begin, end in _rules(line, start, bounds):
        if (cost := end - begin + len(_GAP)) <= room:
            spans.append((begin, end))
            room -= cost
    ending = min(room - len(_GAP), max(SHORTEST, limit // 4))
    if ending >= _SHORTEST_ENDING and all(end < len(line) for _, end in spans):
        earliest = len(line) - ending
        begin = next((at for at in bounds[:-1] if at >= earliest), line.find(" ", earliest) + 1 or earliest)
        spans.append((begin, len(line)))
        room -= len(line) - begin + len(_GAP)
    spans.sort()
    reached = start + room - 1
    text = line[:reached]
    for begin, end in spans:
        text += line[reached:end] if begin <= reached else _GAP + line[begin:end]
        reached = max(reached, end)
    return text.rstrip() + "…" * (reached < len(line))


def _rules(line: str, start: int, bounds: list[int]) -> list[tuple[int, int]]:
    """The sentences that state one, the firmest first. Of a run without stops, the words around it."""
    found = []
    for begin, end in pairwise([start, *bounds]):
        if rule := _FIRM_RULE.search(line, begin, end) or _RULE.search(line, begin, end):
            if end - begin > 2 * SHORTEST:
                begin = max(begin, line.rfind(" ", 0, rule.start() - SHORTEST // 3) + 1)
                end = min(end, rule.start() + SHORTEST)
            found.append((rule.re is _RULE, begin, end))
    return [(begin, end) for _, begin, end in sorted(found)]


def shared_out(lines: Sequence[str], room: int) -> dict[int, str]:
    """Lines by their index, within `room` UTF-8 bytes. The first gets the most.

    The long ones are shortened before any is dropped. Then the oldest go, those that state a rule last.
    """
    widths = [len(line.encode(errors="replace")) / max(1, len(line)) for line in lines]

    opening = int(len(lines) > 1 and len(lines[0]) < SHORTEST // 2)  # the first may be only a greeting

    def length(index: int, limit: int) -> int:
        return min(len(lines[index]), limit * (_OPENING_WEIGHT if index == opening else 1))

    def cost(index: int, limit: int) -> float:
        shown = length(index, limit)
        return shown * widths[index] + 1 + 4 * (shown < len(lines[index]))

    kept = set(range(len(lines)))

    def total(limit: int) -> float:
        return sum(cost(index, limit) for index in kept)

    if (excess := total(SHORTEST) - room) > 0:
        for index in sorted(
            kept, key=lambda n: (n <= opening, n >= len(lines) - 3, states_rule(lines[n]), n)
        ):
            if excess <= 0:
                break
            kept.remove(index)
            excess -= cost(index, SHORTEST)
    limits = range(SHORTEST, max([SHORTEST, *map(len, lines)]) + 1)
    fitting = bisect_right(limits, float(room), key=total)
    limit = limits[max(0, fitting - 1)]
    return {index: condensed(lines[index], length(index, limit)) for index in sorted(kept)}
