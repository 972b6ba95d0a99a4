"""Whether two entries say the same, or speak of the same and disagree, going by their words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from keepd_daemon.text import english

REPEAT, CONTRADICTION = "repeat", "contradiction"
COMPARED_KINDS = ("fact", "decision", "gotcha", "memory", "knowledge")
LEAST_SHARE = 0.7  # of the words of both
LEAST_SHARE_UNDER_ONE_TITLE = 0.25

_READ_CHARACTERS = 1200
_PER_WORD = 100  # of the entries with a word, the latest so many are looked at
_COMPARED = 8
_WORD = re.compile(r"[\u3040-\u9fff]|\w+(?:[./'’-]\w+)*")
_QUANTITY = re.compile(r"v?(\d[\d.,-]*)([a-z]{0,7})")
_LABEL = re.compile(r"(\w+) #?(\d+)\b(?![.,]\d)")
_NEGATIONS = frozenset(
    "no not never cannot avoid without disabled off false forbidden"  # noqa: SIM905
    " don't doesn't isn't aren't can't won't mustn't shouldn't".split()
)
_STOP_WORDS = frozenset(english.STOP_WORDS.split()) | {"always", "enabled", "true"}
_PASSED_OVER = _STOP_WORDS | _NEGATIONS


class Wording(NamedTuple):
    title: frozenset[str]
    words: frozenset[str]  # the title's too
    figures: frozenset[str]
    negated: bool
    names: frozenset[str]  # paths, identifiers and numbered labels, which tell one subject from another


def wording(title: str, body: str) -> Wording:
    title = title.casefold().replace("’", "'")
    in_title = set(_WORD.findall(title))
    every = in_title.union(_WORD.findall(body[:_READ_CHARACTERS].casefold().replace("’", "'")))
    plain = set(filter(str.isalpha, every))
    words = {word[:-1] if word[-1] == "s" else word for word in plain - _PASSED_OVER}
    figures, names = set(), set()
    for word in every - plain - _NEGATIONS:
        if quantity := _QUANTITY.fullmatch(word):
            figures.add(quantity[1])
        else:
            words.add(word)
            names.update([word] * (not word.replace("-", "").replace("'", "").isalpha() and len(word) > 3))
    if figures and body:
        names.update(" ".join(label) for label in _LABEL.findall(title) if label[0] not in _STOP_WORDS)
    own = words.intersection(word.removesuffix("s") if word.isalpha() else word for word in in_title)
    negated = not _NEGATIONS.isdisjoint(every)
    return Wording(frozenset(own), frozenset(words), frozenset(figures), negated, frozenset(names))


def relation(one: Wording, other: Wording) -> str:
    """REPEAT, CONTRADICTION, or empty."""
    shared = len(one.words & other.words)
    least = LEAST_SHARE_UNDER_ONE_TITLE if one.title == other.title else LEAST_SHARE
    if not shared or shared < least * (len(one.words) + len(other.words) - shared):
        return ""
    if one.title == other.title and not (one.title or shared > 1):
        return ""
    return relation_of_kin(one, other)


def relation_of_kin(one: Wording, other: Wording) -> str:
    """For two that are known to be close."""
    if one.names - other.names and other.names - one.names:
        return ""
    differ = one.figures - other.figures and other.figures - one.figures
    return CONTRADICTION if differ or one.negated != other.negated else REPEAT


class Wordings:
    """Finds what is close to a text without comparing it with every other."""

    def __init__(self) -> None:
        self.by_id: dict[str, Wording] = {}
        self._ids: list[str] = []
        self._holders: dict[object, list[int]] = defaultdict(list)  # positions in `_ids`

    def add(self, entry_id: str, new: Wording) -> None:
        self.by_id[entry_id], position, holders = new, len(self._ids), self._holders
        self._ids.append(entry_id)
        for key in (new.title, *new.words):
            holders[key].append(position)

    def close_to(self, new: Wording) -> Iterator[tuple[str, str]]:
        """Ids and relations, the same title and the latest first."""
        # To share enough of the words, an entry must have two of any so many. The rarest are cheapest.
        holders = sorted(filter(None, map(self._holders.get, new.words)), key=len)
        unknown = len(new.words) - len(holders)
        once: set[int] = set()
        twice: set[int] = set()
        for found in holders[: max(0, int(len(new.words) * (1 - LEAST_SHARE)) + 2 - unknown)]:
            latest = found[-_PER_WORD:]
            twice |= once.intersection(latest)
            once.update(latest)
        namesakes = self._holders.get(new.title, [])[: -_COMPARED - 1 : -1]
        for position in dict.fromkeys([*namesakes, *sorted(twice, reverse=True)[:_COMPARED]]):
            if how := relation(new, self.by_id[self._ids[position]]):
                yield self._ids[position], how
