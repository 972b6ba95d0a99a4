"""Search as you type: what the last word of a query may be about to become."""

import re
from collections.abc import Iterable
from typing import Protocol

from keepd_daemon.text import terms

MAX_COMPLETIONS = 8
_LONGEST_ENDING = 5
_SHORTEST_STEM = 3
_LAST_WORD = re.compile(r"(?<![^\W_])[^\W_]{2,40}\Z")


class Vocabulary(Protocol):
    def frequency(self, term: str) -> int: ...

    def completions(self, prefix: str, limit: int) -> list[str]: ...


def completed(text: str, vocabularies: Iterable[Vocabulary]) -> str:
    """The text, and if no index has its last word, the terms that this may be about to become."""
    word = _LAST_WORD.search(text)
    stems = terms.ANALYZER.analyze(word[0]) if word else []
    if not (word and stems):
        return text
    typed, guesses = word[0].lower(), []
    # Terms are stemmed, so "migrati" is already past "migrat".
    shorter = [typed[:-cut] for cut in range(1, _LONGEST_ENDING) if len(typed) - cut >= _SHORTEST_STEM]
    for known in vocabularies:
        if known.frequency(stems[0]) and not terms.is_stop_word(typed):
            return text
        guesses += known.completions(typed, MAX_COMPLETIONS) or [*filter(known.frequency, shorter)][:1]
    return " ".join([text, *dict.fromkeys(guesses)])
