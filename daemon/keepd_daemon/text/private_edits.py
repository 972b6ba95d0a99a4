"""Hiding, in an entry's earlier versions, the words that an edit has made private."""

import re
from difflib import SequenceMatcher
from itertools import groupby

from keepd_daemon.text.placeholders import Span, make_private, replace_spans
from keepd_daemon.text.privacy import public_spans, public_text

_WORD = re.compile(r"\w+")
# The matcher's time can grow with the square of this. Past it, no word counts as still public.
_MAX_MATCHED_WORDS = 3000


def split_words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def hide_private_words(old_text: str, new_text: str, private_words: set[str]) -> str:
    """Make private each run of `old_text` that `new_text` does not show and that has any `private_words`.

    Whole runs are hidden, because the edit may have reworded a sentence as it made it private.
    """
    words = [
        (stretch, word)
        for stretch, span in enumerate(public_spans(old_text))
        for word in _WORD.finditer(old_text, *span)
    ]
    old_words, new_words = [word[0].casefold() for _, word in words], split_words(public_text(new_text))
    shown: set[int] = set()
    if private_words and max(len(old_words), len(new_words)) <= _MAX_MATCHED_WORDS:
        for start, _, size in SequenceMatcher(
            None, old_words, new_words, autojunk=False
        ).get_matching_blocks():
            shown.update(range(start, start + size))
    spans: list[Span] = []
    for (_, is_shown), group in groupby(range(len(words)), lambda index: (words[index][0], index in shown)):
        run = list(group)
        if not is_shown and any(old_words[index] in private_words for index in run):
            spans.append((words[run[0]][1].start(), words[run[-1]][1].end()))
    return replace_spans(old_text, spans, make_private)
