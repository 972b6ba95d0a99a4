"""Of two entries that repeat or contradict each other, the newer comes first until one is superseded."""

from collections.abc import Callable
from functools import lru_cache

from keepd_daemon.text.entry import Entry
from keepd_daemon.text.likeness import COMPARED_KINDS, relation, relation_of_kin, wording

COMPARED = 10  # of the best

_wording = lru_cache(maxsize=512)(wording)


def newer_first(entries: list[Entry], mean_the_same: Callable[[int, int], bool] | None = None) -> list[int]:
    """The positions of the entries in their new order. Those that are alike trade places."""
    order = list(range(len(entries)))
    current = {
        at: _wording(entry.title, entry.body)
        for at, entry in enumerate(entries[:COMPARED])
        if entry.kind in COMPARED_KINDS and not entry.superseded_by
    }
    while current:
        first = min(current)
        own, alike = current.pop(first), [first]
        for at, other in list(current.items()):
            if relation(own, other) or (
                mean_the_same and mean_the_same(first, at) and relation_of_kin(own, other)
            ):
                alike.append(at)
                del current[at]
        newest = sorted(alike, key=lambda at: age_key(entries[at]), reverse=True)
        for place, at in zip(alike, newest, strict=True):
            order[place] = at
    return order


def age_key(entry: Entry) -> tuple[str, int, int]:
    return entry.date, entry.origin.order, entry.line
