"""The indexed terms that a word of a query may be the start of, as `kube` is of Kubernetes."""

import re
from collections.abc import Iterator

from keepd_daemon.search import engine
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.selection import Selection
from keepd_daemon.text import terms

MAX_WORDS = 8
MAX_COMPLETIONS = 8
_LONGEST_ENDING = 8
_SHORTEST_STEM = 3
_CHECKED_ENTRIES = 5
_WORD = re.compile(r"(?<!\w)[^\W\d_]{3,40}(?!\w)")


def plain_words(query: str) -> list[str]:
    """Numbers and identifiers are meant whole."""
    return [word for word in dict.fromkeys(_WORD.findall(query.lower())) if not terms.is_stop_word(word)]


def completions(word: str, index: EntryIndex) -> Iterator[str]:
    start = terms.unstemmed(word)
    yield from index.engine.completions(start, MAX_COMPLETIONS)
    # Terms are stemmed, so "authentica" is already past "authent". Only the text can tell if it fits.
    typed = re.compile(rf"\b{re.escape(word)}\w", re.I)
    for stem in (start[:-cut] for cut in range(1, min(_LONGEST_ENDING, len(start) - _SHORTEST_STEM) + 1)):
        numbers = index.engine.best(engine.every_term([stem]), _CHECKED_ENTRIES)
        entries = filter(None, (index.selected(number, Selection()) for number in numbers))
        if any(typed.search(entry.title) or typed.search(entry.body) for entry in entries):
            yield stem
