"""Recognising an entry after an edit, so that it keeps its id and the records that name it.

The id of a text is a hash of it. A fingerprint describes an entry as it was last read. A new text that
resembles a fingerprint whose own text is absent is a later version of that entry.
"""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from keepd_daemon.text.conflicts import NOTE
from keepd_daemon.text.entry import Entry

# Only this many of a file's last entries have fingerprints, besides those that a record names.
MAX_FINGERPRINTS = 2000
_MIN_SIMILARITY = 0.6
_MAX_CANDIDATES = 20
_SKETCHED_CHARACTERS = 4000
_SKETCHED_WORDS = 48
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


class EntryFingerprint(Struct, frozen=True, gc=False):
    """It holds hashes and no text, since the text may be made private later."""

    date: str
    title: int
    body: int
    words: frozenset[int]
    after: str  # the id of the entry above
    headings: int = 0  # how many `##` lines belong to its body
    versions: tuple[str, ...] = ()  # the ids of its later texts
    pinned: bool = False  # a record names it


type Fingerprints = dict[str, EntryFingerprint]  # by entry id


def build_fingerprint(entry: Entry, after: str = "") -> EntryFingerprint:
    title, body = _words(entry.title), _words(entry.body)
    hashes = sorted({zlib.crc32(word.encode()) & 0xFFF for word in title + body})
    return EntryFingerprint(entry.date, _hash(title), _hash(body), frozenset(hashes[:_SKETCHED_WORDS]), after)


def title_hash(title: str) -> int:
    return _hash(_words(title))


def match_known_versions(
    texts: dict[str, Entry], fingerprints: Fingerprints, retired: Iterable[str]
) -> dict[str, str]:
    """The entry's id for each text that was recognised before.

    Two versions side by side are two entries, unless that would bring back one that was retired.
    """
    together, ids = set(retired), {}
    for entry_id, fingerprint in fingerprints.items():
        present = [
            version for version in fingerprint.versions if version in texts and version not in fingerprints
        ]
        if present and (entry_id in together or entry_id not in texts):
            ids.update(dict.fromkeys(present if entry_id in together else present[-1:], entry_id))
    return ids


def match_new_versions(
    texts: dict[str, Entry], ids: dict[str, str], lost: Fingerprints, fits: Callable[[Entry, str], bool]
) -> dict[str, str]:
    """Return the entry id of each text that has a `lost` entry's heading, or its position and most words."""
    by_heading: dict[tuple[str, int], list[str]] = defaultdict(list)
    by_predecessor: dict[str, list[str]] = defaultdict(list)
    for entry_id, fingerprint in lost.items():
        by_heading[fingerprint.date, fingerprint.title].append(entry_id)
        by_predecessor[fingerprint.after].append(entry_id)
    scored = []
    above = [""]  # the entry above, and those that it may be a version of
    for position, entry in enumerate(texts.values(), 1 - len(texts)):
        nearby = [candidate for predecessor in above for candidate in by_predecessor.get(predecessor, ())]
        above = [ids.get(entry.id, entry.id)]
        if entry.id in ids or not (nearby or position > -MAX_FINGERPRINTS) or not fits(entry, ""):
            continue
        fingerprint = build_fingerprint(entry)
        for candidate in nearby[:_MAX_CANDIDATES]:  # an entry above may have been deleted
            nearby += by_predecessor.get(candidate, ())
        same_heading = by_heading.get((fingerprint.date, fingerprint.title), [])
        for candidate in dict.fromkeys(nearby[:_MAX_CANDIDATES] + same_heading[:_MAX_CANDIDATES]):
            if (
                score := _score_similarity(fingerprint, lost[candidate], candidate in nearby, entry)
            ) and fits(entry, candidate):
                scored.append((score, entry.id, candidate))
                above.append(candidate)
        above += nearby[:1] and [lost[nearby[0]].after]  # or this one may have been put in between
    found: dict[str, str] = {}
    taken = set()
    for _, version, entry_id in sorted(scored, key=lambda match: -match[0]):
        if version not in found and entry_id not in taken:
            found[version] = entry_id
            taken.add(entry_id)
    return found


def _score_similarity(new: EntryFingerprint, old: EntryFingerprint, in_place: bool, entry: Entry) -> float:
    """Zero for another entry."""
    shared = 2 * len(new.words & old.words) / (len(new.words) + len(old.words) or 1)
    same_title, same_date = new.title == old.title, new.date == old.date
    same_body = new.body == old.body and bool(entry.body)
    if same_title and same_date:
        alike = in_place or shared >= _MIN_SIMILARITY or NOTE in entry.body
    elif same_date:
        alike = in_place and (same_body or shared >= _MIN_SIMILARITY)
    else:
        alike = in_place and same_title and new.body == old.body
    return (shared + same_title + same_body + in_place / 10) * alike


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text[:_SKETCHED_CHARACTERS]).casefold())


def _hash(words: list[str]) -> int:
    return zlib.crc32(" ".join(words).encode()) & 0xFFFFFF
