"""A turn as the passages that are indexed.

BM25 marks a long document down, and the turns in which the work was done are the longest. Passages of one
size compete fairly, and words that share one are near each other.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from keepd_daemon.text.terms import folded
from keepd_protocol.history import HistoryItem

PASSAGE_CHARACTERS = 2000
_MAX_PART_CHARACTERS = 30
_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
# Opens with the capital, so that the search leaps over the rest of the text.
_FROM_HUMP = re.compile(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]{2}))[A-Za-z\d]{0,100}")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def searchable(items: Iterable[HistoryItem]) -> str:
    """A turn's text in order. A command or a file that comes again is there once."""
    return "\n".join(dict.fromkeys(filter(None, chain.from_iterable(map(_texts, items)))))


def passages(text: str) -> Iterator[str]:
    """Cut at the end of a line, or failing that of a word."""
    start = 0
    while start < len(text):
        least = start + PASSAGE_CHARACTERS
        most = least + PASSAGE_CHARACTERS // 2
        end = (
            most if len(text) <= most else text.find("\n", least, most) + 1 or text.find(" ", least, most) + 1
        )
        yield text[start : end or most]
        start = end or most


def with_identifier_parts(passage: str) -> str:
    """`parseConfig` stays whole and gains its parts. The analyzer itself splits at punctuation."""
    # Most lines are ASCII, and folding those costs nothing.
    text = passage if passage.isascii() else "\n".join(map(folded, passage.split("\n")))
    parts = []
    for tail in _FROM_HUMP.finditer(text):
        before = text[max(0, tail.start() - _MAX_PART_CHARACTERS) : tail.start()]
        parts += [before[len(before.rstrip(_LETTERS_AND_DIGITS)) :], _split(tail[0])]
    return " ".join([text, *parts])


@lru_cache(maxsize=8192)
def _split(name: str) -> str:
    return _HUMP.sub(" ", name)


def _texts(item: HistoryItem) -> tuple[str, ...]:
    if item.kind == "commit":
        return (f"{item.about} {item.text}",)
    question = item.about if item.kind == "answer" else ""
    tasks = [task.text for task in item.tasks] if item.tasks else ()
    return (question, item.text, *item.files, item.error, *tasks)
