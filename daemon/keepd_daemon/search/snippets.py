"""The part of an entry that shows why it was found."""

from keepd_daemon.text.entry import Entry
from keepd_daemon.text.snippets import SNIPPET_CHARACTERS, snippet_of


def snippet(entry: Entry, weights: dict[str, float], size: int = SNIPPET_CHARACTERS) -> str:
    return snippet_of(entry.body, weights, size) or snippet_of(entry.title, weights, size)
