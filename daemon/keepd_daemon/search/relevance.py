"""Which entries are worth an agent's context unasked. Ranking always has a first; this often has none."""

import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.search import engine
from keepd_daemon.search.indexes import Source
from keepd_daemon.search.ranking import Question
from keepd_daemon.search.snippets import snippet
from keepd_daemon.text import english, terms
from keepd_daemon.text.condensing import states_rule
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.shell import Invocation
from keepd_daemon.text.standing import is_current
from keepd_daemon.text.wording import gravity

EXCERPT_CHARACTERS = 400
CANDIDATES = 6
MAX_GOTCHAS_CHECKED = 200
# Evidence is counted in rare words that the prompt and the entry share.
LEAST_EVIDENCE = 2.2  # two, if one is in the title
EVIDENCE_PER_PROMPT_WORD = 0.25
MOST_EVIDENCE_ASKED = 5.0
SHORT_PROMPT_TERMS = 3
TERSE_PROMPT_SUBJECTS = 2
LEADING_TITLE_WORDS = 2
RARE_WEIGHT = 0.8
SHARE_OF_BEST = 0.65
EVERYDAY_WEIGHT = 0.25
TITLE_WEIGHT = 1.3
IDENTIFIER_WEIGHT = 2.5

_PROMPT_ENDS = 1000
_ENTRY_START = 4000
_EVERYDAY = frozenset(terms.terms_of(english.EVERYDAY_WORDS))
_IDENTIFIER = re.compile(r"[a-z][A-Z][a-z]|[^\W_]_[^\W_]|[A-Z]-?\d{3}|\w\w[./][a-z]|\bE[A-Z]{5}")
_UNSPACED_TERM = re.compile(r"[^\x00-\u0dff]")


class Excerpt(Struct, frozen=True):
    entry: Entry
    text: str


class Named(Struct, frozen=True):
    """A gotcha that names a file or a command."""

    worth: float
    entry: Entry
    words: list[str]


def bearing_on(prompt: str, sources: list[Source], news_in: Callable[[Entry], str]) -> list[Excerpt]:
    """The strongest first. An entry is judged by what would be shown of it, so length is no advantage.

    `news_in` gives the part of an entry's body that the conversation did not write itself.
    """
    if len(prompt) > 2 * _PROMPT_ENDS:
        prompt = f"{prompt[:_PROMPT_ENDS]} {prompt[-_PROMPT_ENDS:]}"
    question = Question(prompt, [source.index for source in sources])
    weights = _weights(question)
    asked = sum(weight for weight in weights.values() if weight > EVERYDAY_WEIGHT)
    # A short prompt needs all its words matched, and a single word must be in the title.
    is_short = len(weights) <= SHORT_PROMPT_TERMS
    least = min(LEAST_EVIDENCE, max(asked, TITLE_WEIGHT)) if is_short else LEAST_EVIDENCE
    needed = max(least, min(EVIDENCE_PER_PROMPT_WORD * asked, MOST_EVIDENCE_ASKED))
    subjects = {term: weight for term, weight in weights.items() if _is_subject(term)}
    is_terse = len(subjects) <= TERSE_PROMPT_SUBJECTS and len(weights) <= SHORT_PROMPT_TERMS + 1
    if not is_terse and TITLE_WEIGHT * sum(weights[term] for term in question.weights) < needed:
        return []
    judged = []
    for entry in _candidates(question, sources):
        if (body := news_in(entry)) or not entry.body:
            text = snippet(replace(entry, body=body[:_ENTRY_START]), question.weights, EXCERPT_CHARACTERS)
            judged.append((_evidence(entry.title, text, weights), Excerpt(entry, text)))
    judged.sort(key=lambda pair: pair[0], reverse=True)
    found = [excerpt for evidence, excerpt in judged if evidence >= max(needed, SHARE_OF_BEST * judged[0][0])]
    if found or not is_terse:
        return found
    return [excerpt for _, excerpt in judged if _is_about(excerpt, subjects)][:TERSE_PROMPT_SUBJECTS]


def _is_subject(term: str) -> bool:
    return not (terms.is_stop_term(term) or term in _EVERYDAY or (term.isascii() and len(term) < 2))


def _is_about(excerpt: Excerpt, subjects: dict[str, float]) -> bool:
    """For a prompt such as "cut a release", which has one word to go by.

    The word must be rare, and what the entry is about: it leads the title, or is in both title and text,
    or the entry is a rule.
    """
    entry = excerpt.entry
    if entry.kind == "context":  # its title is only a section's name
        return False
    in_title = [term for term in terms.terms_of(entry.title) if _is_subject(term)]
    in_text = set(terms.terms_of(excerpt.text))
    for term, weight in subjects.items():
        forms = set(terms.forms_of(term))
        titled, told = not forms.isdisjoint(in_title), not forms.isdisjoint(in_text)
        leads = not forms.isdisjoint(in_title[:LEADING_TITLE_WORDS])
        is_rule = ((titled or told) and states_rule(entry.title)) or (
            titled and entry.kind != "fact" and states_rule(excerpt.text)
        )
        if weight >= RARE_WEIGHT and (leads or (titled and told) or is_rule):
            return True
    return False


def naming_file(path: str, sources: list[Source]) -> list[Named]:
    """The gotchas that name this file, by its whole name and with no folder that contradicts it."""
    name = os.path.basename(path)
    mention = re.compile(rf"(?<![\w.@/-])((?:[\w.@~*-]*/)*){re.escape(name)}(?![\w/-]|\.\w)")
    return _gotchas(name, partial(_names, mention, path), sources)


def naming_command(invocation: Invocation, sources: list[Source]) -> list[Named]:
    if invocation.script:
        return naming_file(invocation.script, sources)
    return _gotchas(invocation.name, invocation.named_in, sources)


def gravest_first(named: list[Named]) -> list[Excerpt]:
    """Those that forbid or tell of harm, and name the thing closely, come before the newest."""
    ranked = sorted(named, key=lambda found: (found.worth, found.entry.date, found.entry.line), reverse=True)
    shown = {found.entry.id: found for found in ranked}
    return [
        Excerpt(found.entry, snippet(found.entry, dict.fromkeys(found.words, 1.0), EXCERPT_CHARACTERS))
        for found in shown.values()
    ]


def _gotchas(name: str, closeness: Callable[[str], float], sources: list[Source]) -> list[Named]:
    words = terms.ANALYZER.analyze(terms.folded(name))
    found = []
    for source in sources if words else ():
        gotchas = replace(source.selection, kinds=("gotcha",))
        for number in source.index.best(engine.every_term(words), gotchas, MAX_GOTCHAS_CHECKED):
            entry = source.index.selected(number, gotchas)
            if entry is None or not is_current(entry):
                continue
            if close := closeness(f"{entry.title}\n{entry.body[: 5 * _ENTRY_START]}"):
                worth = gravity(entry.title, entry.body) + 0.1 * (close + bool(closeness(entry.title)))
                found.append(Named(worth, entry, words))
    return found


def _names(mention: re.Pattern[str], path: str, text: str) -> bool:
    """A file called `build` is named only with a folder or in backticks: alone, that is just a word."""
    folder, name = os.path.split(path)
    for match in mention.finditer(text):
        written = re.sub(r"^(?:\.{1,2}/|~/|\*+/|/)+", "", match[1])
        is_word = name.isalpha() and name.islower() and not match[1] and text[match.end() :][:1] != "`"
        if f"{folder}/".endswith(f"/{written}") and not is_word:
            return True
    return False


def _candidates(question: Question, sources: list[Source]) -> Iterator[Entry]:
    for source in sources:
        for number in source.index.best(question.query(source.index), source.selection, CANDIDATES):
            entry = source.index.selected(number, source.selection)
            # A queued correction is the user's raw remark, which nobody has yet made into knowledge.
            if entry and is_current(entry) and entry.kind != "correction":
                yield entry


def _weights(question: Question) -> dict[str, float]:
    identifiers = [word for word in question.text.split() if _IDENTIFIER.search(word)]
    exact = {term for word in identifiers for term in terms.whole_identifiers(word)}
    # Against a floor, since in a handful of entries every word is rare.
    total = max(question.total, 50)
    rare = max(6.0, math.sqrt(total) / 2)  # a word in no more entries than this counts in full
    weights = {}
    for term, frequency in question.frequency.items():
        rarity = min(1.0, math.log((total + 1) / max(frequency, 1)) / math.log(total / rare))
        plain = not _is_subject(term)
        # Pairs of characters overlap, so each is less than a word. So is a bare number.
        worth = 0.6 if _UNSPACED_TERM.match(term) or term.isdecimal() else 1.0
        weights[term] = rarity * (IDENTIFIER_WEIGHT if term in exact else EVERYDAY_WEIGHT if plain else worth)
    return weights


def _evidence(title: str, text: str, weights: dict[str, float]) -> float:
    in_title, in_text = set(terms.terms_of(title)), set(terms.terms_of(text))
    evidence = 0.0
    for term, weight in weights.items():
        if not in_title.isdisjoint(terms.forms_of(term)):
            evidence += weight * TITLE_WEIGHT
        elif not in_text.isdisjoint(terms.forms_of(term)):
            evidence += weight
    return evidence
