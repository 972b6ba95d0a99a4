"""Finding what a briefing says twice, because two stores hold it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from keepd_daemon.text.wording import item_gist

# Under two titles, a shorter text is more likely a stock phrase than one statement.
_LEAST_WORDS_ALONE = 8
_LABELS = re.compile(
    r"\A[^\n]{1,60}:\n|^- \[(?:repo[^\]]*|public)\]|^- ADR-\d+| — loaded.*"
    r"| \((?:approved|(?:fact|decision|gotcha) [0-9a-f]{12})[^()]*\)$",
    re.M,
)
_PART_END = re.compile(r"\n|: | — ")


class Shown(NamedTuple):
    section: int
    position: int
    text: str
    may_go: bool


def repeats(shown: Sequence[Shown]) -> Iterator[Shown]:
    """Those that another section's item says in full. Of two that say the same, the earlier stays."""
    holding: dict[str, list[Shown]] = defaultdict(list)
    for item in sorted(shown, key=lambda item: (item.may_go, -len(_parts(item.text)))):
        parts = _parts(item.text)
        others = [other for other in holding[parts[-1]] if other.section != item.section] if parts else []
        if item.may_go and any(_covers(_parts(other.text), parts) for other in others):
            yield item
            continue
        for part in parts:
            holding[part].append(item)


def _covers(whole: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    return set(parts) <= set(whole) or len(parts[-1].split()) >= _LEAST_WORDS_ALONE


@lru_cache(maxsize=512)
def _parts(item: str) -> tuple[str, ...]:
    """Its title and its text, without keepd's labels."""
    return tuple(filter(None, map(item_gist, _PART_END.split(_LABELS.sub("", item)))))
