"""Finding the entry of an id that has no fingerprint, as in a new clone: undo an edit, and compare hashes."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from string import ascii_lowercase
from textwrap import fill

from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.text.entry import Entry, canonical, content_id
from keepd_daemon.text.wording import gist

# These bound the work, at a few tenths of a second.
_MAX_GUESSES = 300_000
_MAX_CHARACTERS = 2000
_MAX_WRAPPED = 200
_WIDTHS = (72, 79, 80, 88, 100, 120)
_WRAP = re.compile(r"(?<=\S)\n *(?![-*+>#|] |\d+[.)] |```)(?=\S)")
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_ABOVE_LIST = re.compile(r"\n\n(?=[-*+] |1\. |```)")
_FORMATTING = (
    (_ESCAPE, ""),
    (_WRAP, " "),
    (_ABOVE_LIST, "\n"),
    (re.compile(r"^- ", re.M), "* "),
    (re.compile(r"\b_([^_\n]+)_\b"), r"*\1*"),
)


def match_reformatted(
    namespace: str, entries: list[Entry], ids: Collection[str]
) -> Iterator[tuple[Entry, str]]:
    """Yield each of `entries` that had one of `ids` before it was re-wrapped or formatted, with that id."""
    return _match_candidates(namespace, _generate_reformatted(entries), ids)


def match_typo_fixes(
    namespace: str, entries: list[Entry], ids: Collection[str]
) -> Iterator[tuple[Entry, str]]:
    """Like `match_reformatted`, for a one-character edit. It is slow, so only `doctor` calls it."""
    return _match_candidates(namespace, _generate_misspelled(entries), ids)


def rank_candidates(file: KnowledgeFile, entries: list[Entry], ids: Collection[str]) -> list[Entry]:
    """Return `entries`, likeliest first: the last ones, and those whose title is like a successor's."""
    successor_ids = filter(None, map(file.records.successors.get, ids))
    successors = filter(None, map(file.entries.get, successor_ids))
    words = {word for entry in successors for word in gist(entry.title).split()}
    short_entries = (entry for entry in reversed(entries) if len(entry.body) <= _MAX_CHARACTERS)
    return sorted(short_entries, key=lambda entry: -len(words.intersection(gist(entry.title).split())))


def _match_candidates(
    namespace: str, candidates: Iterator[tuple[Entry, str, str]], ids: Collection[str]
) -> Iterator[tuple[Entry, str]]:
    remaining_ids = set(ids)
    for count, (entry, title, body) in enumerate(islice(candidates, _MAX_GUESSES)):
        if (candidate_id := content_id(namespace, entry.date, title, body)) in remaining_ids:
            yield entry, candidate_id
            remaining_ids.remove(candidate_id)
        if not remaining_ids:
            return
        if not count % 1000:
            give_way()


def _generate_reformatted(entries: list[Entry]) -> Iterator[tuple[Entry, str, str]]:
    for count, entry in enumerate(entries):
        layouts = _generate_layouts(canonical(entry.body), _WIDTHS if count < _MAX_WRAPPED else ())
        for title in {canonical(entry.title), _ESCAPE.sub("", canonical(entry.title))}:
            yield from ((entry, title, body) for body in layouts)


def _generate_misspelled(entries: list[Entry]) -> Iterator[tuple[Entry, str, str]]:
    for entry in entries:
        title, body = canonical(entry.title), canonical(entry.body)
        for layout in dict.fromkeys([body, _WRAP.sub(" ", _ESCAPE.sub("", body))]):
            yield from ((entry, variant, layout) for variant in _generate_typos(title))
            yield from ((entry, title, variant) for variant in _generate_typos(layout))


def _generate_layouts(body: str, widths: Iterable[int]) -> Iterable[str]:
    layouts = {body, " ".join(body.split())}
    for pattern, before in _FORMATTING:
        layouts |= {pattern.sub(before, layout) for layout in layouts}
    if "\n" in body or len(body) > min(_WIDTHS):
        paragraphs = body.split("\n\n")
        layouts |= {"\n\n".join(fill(paragraph, width) for paragraph in paragraphs) for width in widths}
    return layouts


def _generate_typos(text: str) -> Iterator[str]:
    """With one character missing, added, changed or swapped. Another number makes another entry."""
    for index in range(len(text) + 1):
        before, here, after = text[:index], text[index : index + 1], text[index + 1 :]
        if here.isdigit():
            continue
        yield before + after
        yield before + here.swapcase() + after
        yield before + after[:1] + here + after[1:]
        for other in f"{ascii_lowercase} ":
            yield before + other + after
            yield before + other + here + after
