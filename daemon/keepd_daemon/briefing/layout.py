"""Fitting sections into a budget, the important first."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.briefing.repeats import Shown, repeats
from keepd_daemon.text.condensing import SHORTEST, shared_out
from keepd_protocol.plain_text import printable, without_tags

BYTES_PER_TOKEN = 4
# Every section first gets this share of its cap, so that a long one cannot crowd out those below it.
_FIRST_SHARE = 0.3
_MOST_FOR_ELASTIC = 0.75  # of the room, before the other sections have had any
_SMALLEST_CUT = 120
_REFITS = 3
_LABEL = re.compile(r"[^\n]{1,60}:\n")
_FORGED_HEADING = re.compile(r"^([^\S\n]*+)(?=#|(?:=++|--++)[^\S\n]*$)", re.M)


class Rank(IntEnum):
    ATTENTION = 10
    SAVED_WORK = 20
    FOCUS = 30
    PENDING = 40
    PINNED = 45
    APPROVED = 50
    KNOWLEDGE = 60
    CHANGES = 70
    REFERENCE = 80


class Section(Struct, frozen=True):
    """Items are public text, most useful first. The layout lets them forge no tag, heading or label."""

    title: str
    rank: Rank
    items: list[str]
    cap: int  # tokens; it gets more only if the others leave room
    more: int = 0  # items that were not even offered
    own_labels: bool = False  # the items bear keepd's labels, so whoever made them has `marked` the rest
    elastic: bool = False  # the items are lines in time order, and all are shortened before one is dropped
    if_cut: str = ""  # closes an elastic section that is not whole


class Fitted(Struct, frozen=True):
    text: str
    omitted: int


def fit(sections: Iterable[Section], room: int) -> Fitted:
    """`room` is in UTF-8 bytes, which no host's count of characters exceeds."""
    blocks = [_Block(section) for section in sorted(sections, key=lambda found: found.rank) if section.items]
    for _ in range(_REFITS):
        _share(blocks, room)
        if not _drop_repeats(blocks):
            break
    omitted = sum(len(block.items) + block.section.more - block.whole for block in blocks)
    return Fitted("\n".join(line for block in blocks for line in block.lines), omitted)


def size(lines: Iterable[str]) -> int:
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)


def quoted(text: str) -> str:
    return _FORGED_HEADING.sub(r"\1\\", without_tags(printable(text)))


class _Block:
    """A section, and the lines that it has been given room for."""

    def __init__(self, section: Section) -> None:
        self.section, self.items = section, list(section.items)
        self.labelled = section.own_labels or section.rank in (Rank.APPROVED, Rank.KNOWLEDGE)
        self.heading = ["", f"## {quoted(section.title)}"]
        self.lines: list[str] = []
        self.whole = self.size = 0  # items that are not cut off or dropped, and bytes
        self.complete = False

    def first_share(self, room: int) -> int:
        if self.section.rank is Rank.PINNED:
            return room
        share = int(self.section.cap * _FIRST_SHARE) * BYTES_PER_TOKEN
        if not self.section.elastic:
            return share
        openings = size([*self.heading, self.section.if_cut]) + size(
            item[: SHORTEST + 4] for item in self.items
        )
        return min(share + openings, int(room * _MOST_FOR_ELASTIC))

    def fill(self, room: int) -> None:
        room -= size(self.heading)
        shown, self.whole = self._shorten(room) if self.section.elastic else self._take(room)
        self.lines = [*self.heading, *shown] if shown else []
        self.size = size(self.lines)
        self.complete = self.whole == len(self.items) and (
            not self.section.elastic or size(shown[: self.whole]) >= size(self.items)
        )

    def drop(self, index: int) -> None:
        """A label above it passes to the next item."""
        label = _LABEL.match(self.items.pop(index))
        if label and index < len(self.items) and not _LABEL.match(self.items[index]):
            self.items[index] = label[0] + self.items[index]
        del self.lines[len(self.heading) + index]
        self.whole -= 1
        if len(self.lines) == len(self.heading):
            self.lines = []

    def _take(self, room: int) -> tuple[list[str], int]:
        """The items that fit, the last perhaps cut; and how many are whole."""
        lines: list[str] = []
        for item in self.items:
            line, needed = _safe(item[: 4 * max(room, 0) + 1], self.labelled)
            if needed > room or len(item) > 4 * room:
                # A label closes its item, and a cut would take it off.
                if room < _SMALLEST_CUT or (self.labelled and lines):
                    break
                return [*lines, line.encode()[: room - size(["…"])].decode(errors="ignore") + "…"], len(lines)
            lines.append(line)
            room -= needed
        return lines, len(lines)

    def _shorten(self, room: int) -> tuple[list[str], int]:
        safe = [_safe(item, self.labelled)[0] for item in self.items]
        is_cut = size(safe) > room or any("…" in line for line in safe)
        closing = [quoted(self.section.if_cut)] if is_cut and self.section.if_cut else []
        room -= size(closing)
        lines = list(shared_out(safe, room).values())
        while lines and size(lines) > room:  # bytes were reckoned by the average of each line
            lines.pop(len(lines) // 2)
        return [*lines, *closing] if lines else [], len(lines)


def _share(blocks: list[_Block], room: int) -> None:
    """A first share for each, then up to its cap by rank, then what is left in equal parts, then by rank."""
    total = room

    def grow(block: _Block, to: int) -> None:
        nonlocal room
        if not block.complete and block.section.cap and (to := min(to, block.size + room)) > block.size:
            room += block.size
            block.fill(to)
            room -= block.size

    for block in blocks:
        block.lines, block.size, block.whole, block.complete = [], 0, 0, False
    for block in sorted(blocks, key=lambda block: block.section.rank not in (Rank.ATTENTION, Rank.PINNED)):
        grow(block, block.first_share(total))
    for block in blocks:
        grow(block, block.section.cap * BYTES_PER_TOKEN)
    wanting = [block for block in blocks if not block.complete]
    for done, block in enumerate(wanting):
        grow(block, block.size + room // (len(wanting) - done))
    for block in wanting:
        grow(block, total)


def _drop_repeats(blocks: list[_Block]) -> bool:
    """Saved work, pins and what a person approved stay. So does an item that goes on in the next line."""
    shown = [
        Shown(
            number,
            index,
            item,
            may_go=block.section.rank > Rank.SAVED_WORK
            and block.section.rank not in (Rank.PINNED, Rank.APPROVED)
            and (item.startswith(("- ", "* ")) or bool(_LABEL.match(item)))
            and not "".join(block.items[index + 1 : index + 2]).startswith((" ", "\t")),
        )
        for number, block in enumerate(blocks)
        if not block.section.elastic
        for index, item in enumerate(block.items[: block.whole])
    ]
    found = sorted(repeats(shown), reverse=True)
    for item in found:
        blocks[item.section].drop(item.position)
    return bool(found)


@lru_cache(maxsize=512)
def _safe(item: str, labelled: bool) -> tuple[str, int]:
    line = quoted(printable(item) if labelled else marked(printable(item)))
    return line, size([line])
