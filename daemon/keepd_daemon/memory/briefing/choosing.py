"""Which entries of the knowledge base a briefing offers.

The whole store is scanned as bytes, since the search index may still be loading when a conversation starts.
"""

import math
import re
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate, islice, pairwise
from weakref import WeakKeyDictionary

from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.placed import placed
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.text import english
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.standing import is_current
from keepd_daemon.text.wording import gravity

MAX_TERMS = 80
MAX_HOLDERS = 100  # the newest entries with a term; one that more of them hold says little
_SCANNED_CHARACTERS = 600
_SHARE_OF_WAIT = 0.3
_REMEMBERED_TERMS = 2000
# A trap costs the most to meet again, and a fact the least to look up.
_KIND_WEIGHT = {"gotcha": 1.0, "decision": 0.8, "fact": 0.6}
_COMMON = frozenset(f"{english.STOP_WORDS} {english.EVERYDAY_WORDS} main master src lib".encode().split())
_TO_WORDS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_ENDING = re.compile(rb"(?<=\w{4})(?:ies|ing|ed|es|e|s|y)$")


def choose_entries(base: KnowledgeBase, context: MemoryContext, count: int) -> list[Entry]:
    """The most useful first: those that bear on the work at hand, the grave, and the recent."""

    def is_offered(entry: Entry) -> bool:
        return is_current(entry) and not placed(context).originals.has(entry)

    scores: dict[str, float] = {}
    entries: dict[str, Entry] = {}
    for kind, weight in _KIND_WEIGHT.items():
        current = (entry for entry in base.newest_first(kind) if is_offered(entry))
        for age, entry in enumerate(islice(current, count)):
            entries[entry.id], scores[entry.id] = entry, weight / (1 + age / 3)
    for entry_id, bearing in nlargest(count, _bearing(base, context).items(), key=lambda pair: pair[1]):
        found = base.find(entry_id)
        if found and is_offered(found) and entry_id not in base.forgotten:
            entries[entry_id] = found
            scores[entry_id] = scores.get(entry_id, 0.0) + bearing * (1 + _KIND_WEIGHT[found.kind]) / 2
    chosen = nlargest(count, entries.values(), key=lambda entry: scores[entry.id] + _standing(entry))
    return list(filter(is_current, base.refresh(chosen)))


@lru_cache(maxsize=1024)
def _standing(entry: Entry) -> float:
    """What it is worth however old it is."""
    return _KIND_WEIGHT[entry.kind] * gravity(entry.title, entry.body) / 2


def _bearing(base: KnowledgeBase, context: MemoryContext) -> dict[str, float]:
    """By entry id. In a huge store, the terms that there is no time for wait until the next briefing."""
    give_up_at = time.monotonic() + context.git_wait * _SHARE_OF_WAIT
    files = [file for kind in _KIND_WEIGHT for file in base.files_of(kind)]
    total = max(50, sum(len(file.entries) for file in files))
    scores: dict[str, float] = defaultdict(float)
    # An old prohibition stays a candidate whatever the work is.
    for term, weight in [*_terms(context.subjects), (b"never ", 0.01)]:
        late = time.monotonic() > give_up_at
        holders = [entry_id for file in files for entry_id in _scan_of(file).holders(file, term, late)]
        rarity = max(0.02, math.log(total / (1 + len(holders))) / math.log(total / 2))
        for entry_id in holders:
            scores[entry_id] += weight * rarity * (0.3 if len(holders) >= MAX_HOLDERS else 1)
    return scores


@lru_cache(maxsize=8)
def _terms(subjects: tuple[tuple[str, float], ...]) -> list[tuple[bytes, float]]:
    """Stems of words, and each two steps of a path or an identifier. The weightiest first."""
    weights: dict[bytes, float] = {}
    for text, weight in subjects:
        counts: Counter[bytes] = Counter()
        for token in text.lower().encode(errors="replace").split():
            words = token.translate(_TO_WORDS).split()
            counts.update(b" ".join(pair) for pair in pairwise(words) if min(map(len, pair)) > 1)
            rare = (word for word in words if len(word) > 2 and word not in _COMMON and not word.isdigit())
            # A short word is matched whole, and a longer one with any ending.
            counts.update(_ENDING.sub(b"", word) + b" " * (len(word) < 4) for word in rare)
        for term, times in counts.items():
            weights[term] = weights.get(term, 0.0) + weight * min(1.5, 0.9 + times / 10)
    return nlargest(MAX_TERMS, weights.items(), key=lambda pair: pair[1])


class _Scan:
    """One file's entries as plain words, and which of them hold the terms asked for so far."""

    def __init__(self) -> None:
        self._words: tuple[bytes, list[int], list[str]] = (b"", [0], [])  # the text, offsets and ids
        self._holders: dict[bytes, tuple[int, list[str]]] = {}  # how far it was looked for, and who has it

    def holders(self, file: KnowledgeFile, term: bytes, only_known: bool) -> list[str]:
        searched, known = self._holders.get(term, (0, []))
        if only_known:
            return known
        text, starts, ids = self._current(file)
        found: list[str] = []
        end = len(text)
        while len(found) < MAX_HOLDERS and (at := text.rfind(b" " + term, searched, end)) >= 0:
            index = bisect_right(starts, at) - 1
            found.append(ids[index])
            end = starts[index]
        if len(self._holders) > _REMEMBERED_TERMS:
            self._holders = {}
        known = [*found, *known][:MAX_HOLDERS]
        self._holders[term] = len(text), known
        return known

    def _current(self, file: KnowledgeFile) -> tuple[bytes, list[int], list[str]]:
        """A parsed file only ever grows: any other change makes a new one."""
        text, starts, ids = words = self._words
        if len(ids) < len(file.entries):
            added = list(file.entries.values())[len(ids) :]
            texts = [f" {new.title} {new.body[:_SCANNED_CHARACTERS]} " for new in added]
            parts = [part.lower().encode(errors="replace") for part in texts]
            words = self._words = (
                text + b"".join(parts).translate(_TO_WORDS),
                [*starts[:-1], *accumulate(map(len, parts), initial=len(text))],
                [*ids, *(new.id for new in added)],
            )
        return words


def _scan_of(file: KnowledgeFile) -> _Scan:
    return _scans.get(file) or _scans.setdefault(file, _Scan())


_scans: WeakKeyDictionary[KnowledgeFile, _Scan] = WeakKeyDictionary()
