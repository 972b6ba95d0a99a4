"""Ranking entries: BM25, then meaning, the entries written alongside, and what supersedes what."""

import math
from collections.abc import Callable
from heapq import nlargest
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace
from tantivy import Query

from keepd_daemon.drift.report import Report
from keepd_daemon.search import engine, word_starts
from keepd_daemon.search.entry_index import EntryIndex, length
from keepd_daemon.search.indexes import Source
from keepd_daemon.search.newer_first import COMPARED, newer_first
from keepd_daemon.text import terms
from keepd_daemon.text.entry import Entry

MAX_TERMS = 32
# This many are ranked with care. The rest follow by BM25 alone, so pages agree whatever their size.
POOL = 60
LEADERS = 15
NEIGHBOUR_SHARE = {1: 0.5, 2: 0.25}  # by distance
MEANING_WEIGHT = 1.0
LEAST_SIMILARITY = 0.2  # for an entry that shares no word with the query
SAME_MEANING = 0.7  # the least similarity of a repeat or a contradiction
SURELY_THE_SAME = 0.8  # for `check`, where a false alarm fails a build
FEW_MATCHES = 3  # a word with fewer is also taken as the start of others
START_SHARE = 0.5
SUPERSEDED_SHARE = 0.7
_LONGEST_CHAIN = 100


class Ranked(Struct):
    score: float
    entry: Entry
    project: str
    number: int = 0
    likeness: Likeness | None = None


class Likeness(Struct, frozen=True):
    """How close in meaning an index's entries are to the query."""

    nearest: list[int]
    of: Callable[[int], float]
    between: Callable[[int, int], float]  # two entries
    close_pairs: Callable[[], list[tuple[int, int]]]


class Question:
    """A query's terms, weighed over all the indexes it asks, so that their scores compare."""

    def __init__(self, text: str, indexes: list[EntryIndex]) -> None:
        self.text = text
        self.total = sum(index.count for index in indexes)
        self.terms = terms.query_terms(text)
        forms = dict.fromkeys(form for term in self.terms for form in terms.forms_of(term))
        self._local = {index: {form: index.engine.frequency(form) for form in forms} for index in indexes}
        self.frequency = {
            term: min(
                self.total,
                sum(local[form] for local in self._local.values() for form in terms.forms_of(term)),
            )
            for term in self.terms
        }
        known = {term: _rarity(count, self.total) for term, count in self.frequency.items() if count}
        self.weights = {term: known[term] for term in nlargest(MAX_TERMS, known, key=known.__getitem__)}
        self._whole = sum(self.weights.values())

    def add_word_starts(self) -> None:
        """A longer word counts for less than the word itself would."""
        shortest = 3 if len(self.terms) == 1 else 4  # in a sentence, "far" is a word and not "fares"
        typed = (word for word in word_starts.plain_words(self.text) if len(word) >= shortest)
        words = {word: terms.terms_of(word) for word in typed}
        rare = {
            word: found[0]
            for word, found in words.items()
            if len(found) == 1 and self.frequency.get(found[0], FEW_MATCHES) < FEW_MATCHES
        }
        for word, term in islice(rare.items(), word_starts.MAX_WORDS):
            longer: set[str] = set()
            for index in self._local:
                with index.lock:
                    longer.update(word_starts.completions(word, index))
            added = {}
            for other in sorted(longer.difference(self.terms, self.weights)):
                for index, local in self._local.items():
                    local.update((form, index.engine.frequency(form)) for form in terms.forms_of(other))
                count = max(self.frequency[term], sum(local[other] for local in self._local.values()))
                added[other] = START_SHARE * _rarity(min(count, self.total), self.total)
            if term not in self.weights:
                self._whole += max(added.values(), default=0.0)
            self.weights |= added

    def query(self, index: EntryIndex) -> Query:
        """An entry of average length that holds each term once scores 1."""
        whole, local = self._whole, self._local[index]
        boosts = {
            form: weight / whole / _rarity(local[form], index.count)
            for term, weight in self.weights.items()
            for form in terms.forms_of(term)
            if local[form]
        }
        return engine.any_term(boosts)


def rank(
    sources: list[Source],
    question: Question,
    count: int,
    likeness: dict[EntryIndex, Likeness],
    report: Report,
) -> list[Ranked]:
    found: dict[tuple[str, str], Ranked] = {}
    for source in sources:
        with source.index.lock:
            for number, score in _scores(source, question, count, likeness.get(source.index)).items():
                if entry := source.index.selected(number, source.selection):
                    score *= 1 if source.project else report.share(entry)
                    ranked = Ranked(score, entry, source.project, number, likeness.get(source.index))
                    found.setdefault((source.project, entry.id), ranked)
    best = nlargest(max(count, COMPARED), found.values(), key=lambda ranked: ranked.score)
    order = newer_first(
        [ranked.entry for ranked in best], lambda one, other: _mean_the_same(best[one], best[other])
    )
    return [replace(best[at], score=place.score) for at, place in zip(order, best, strict=True)][:count]


def _mean_the_same(one: Ranked, other: Ranked) -> bool:
    likeness = one.likeness if one.likeness is other.likeness else None
    return likeness is not None and likeness.between(one.number, other.number) >= SAME_MEANING


def _scores(source: Source, question: Question, count: int, likeness: Likeness | None) -> dict[int, float]:
    index = source.index
    if not question.terms:
        return _holding(source, question.text.strip(), count)
    query = question.query(index)
    matches = index.best(query, source.selection, max(POOL, count))
    pool = dict(islice(matches.items(), POOL))
    close = (
        [number for number in likeness.nearest if index.selected(number, source.selection)]
        if likeness
        else []
    )
    leaders = [*islice(pool, LEADERS), *close[:LEADERS]]
    beside = {number: list(index.around(number, len(NEIGHBOUR_SHARE))) for number in leaders}
    unscored = {other for others in beside.values() for other, _ in others}.union(close).difference(pool)
    if unscored and len(matches) >= POOL:
        pool |= index.engine.best(engine.narrowed(query, [engine.numbered(unscored)]), len(unscored))
    average = index.characters / max(1, index.count)
    own = {number: score * _length_relief(index.entry(number), average) for number, score in pool.items()}
    if likeness:
        own = {number: 0.0 for number in close if likeness.of(number) >= LEAST_SIMILARITY} | own
        own = {
            number: score + MEANING_WEIGHT * max(0.0, likeness.of(number)) for number, score in own.items()
        }
    newest_first = sorted(own, key=lambda number: index.entry(number).date, reverse=True)  # settles ties
    scores = _with_context({number: own[number] for number in newest_first}, beside)
    rest = {number: score for number, score in matches.items() if number not in scores}
    if rest:
        scale = min(1.0, SUPERSEDED_SHARE * min(scores.values()) / max(rest.values()))
        scores |= {number: score * scale for number, score in rest.items()}
    _put_successors_first(source, scores)
    return scores


def _with_context(own: dict[int, float], beside: dict[int, list[tuple[int, int]]]) -> dict[int, float]:
    """Entries written in one sitting share a subject that only some of them name.

    A match therefore gains from a good match beside it. An entry that does not match gains nothing,
    and the best match by its own words stays first.
    """
    gains: dict[int, float] = {}
    for leader, others in beside.items():
        for other, distance in others:
            if leader in own and other in own:
                for taker, giver in ((other, leader), (leader, other)):
                    gains[taker] = max(gains.get(taker, 0.0), NEIGHBOUR_SHARE[distance] * own[giver])
    scores = {number: score + gains.get(number, 0.0) for number, score in own.items()}
    highest, best = max(scores.values(), default=0.0), max(own.values(), default=0.0)
    ahead = [number for number, score in own.items() if score == best]
    lift = highest - max((scores[number] for number in ahead), default=0.0)
    return scores | {number: (scores[number] + lift) * 1.001 for number in ahead}


def _put_successors_first(source: Source, scores: dict[int, float]) -> None:
    """A successor takes its predecessor's place, even if it puts the matter in other words."""
    index = source.index
    for start in list(scores):
        chain, entry = [start], index.selected(start, source.selection)
        while entry and entry.superseded_by and len(chain) < _LONGEST_CHAIN:
            number = index.number_of(entry.superseded_by)
            if number is None or number in chain:
                break
            chain.append(number)
            entry = index.selected(number, source.selection)
        if len(chain) > 1:
            best = max(scores.get(number, 0.0) for number in chain)
            scores.update(
                (number, best * SUPERSEDED_SHARE**age) for age, number in enumerate(reversed(chain))
            )


def _holding(source: Source, text: str, count: int) -> dict[int, float]:
    """For a query without a word in it, such as `?.` or an emoji."""
    entries = source.index.read_all().items()
    holding = (number for number, entry in entries if text in entry.body or text in entry.title)
    selected = (number for number in holding if source.index.selected(number, source.selection))
    return {number: 1 / place for place, number in enumerate(islice(selected, count), 1)}


def _rarity(frequency: int, total: int) -> float:
    return math.log(1 + (max(0, total - frequency) + 0.5) / (frequency + 0.5))


def _length_relief(entry: Entry, average: float) -> float:
    """tantivy fixes k1 at 1.2 and b at 0.75, which favours the tersest note. This gives 0.9 and 0.4."""
    relative = min(length(entry) / (average or 1), 3.0)
    return (1 + 1.2 * (0.25 + 0.75 * relative)) / 2.2 * 1.9 / (1 + 0.9 * (0.6 + 0.4 * relative))
