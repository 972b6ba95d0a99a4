"""Finding a text again in other files, however it was wrapped, escaped or cut, and blanking it."""

import copy
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import compress, count

from msgspec import Struct

from keepd_daemon.text.entry import content_id

MARK = "[purged]"
# Shorter pieces are too common to be taken for copies.
LEAST_WHOLE = 8
LEAST_SENTENCE = 20
LEAST_RUN_WORDS = 5

# Privacy tags are words of their own, so that no match can swallow one.
_WORD = re.compile(r"(?i:</?private>)|[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n")
_CODE_WORD = re.compile(r"(?<!\S)(?=\S{0,200}\d)(?=\S{0,200}[^\W\d_])\S{8,200}(?!\S)")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?(\s*:)?')
# Programs act on the values of these keys, which a short entry can happen to spell.
_PATH_KEY = re.compile(
    r"(?:\w+_)?(?:path|project|folder|directory)s?|worktree|transcript|snapshot|cwd|started_in|[A-Z_]+"
    r"|[0-9a-f]{12,16}"  # a ProjectId
)
_NAME_KEY = re.compile(
    r"(?:\w+_)?(?:id|at|agent|model|type)|steps_\w+|folders|repo_name|kind|scope|state|status|action"
    r"|channel|command|mode|closing|after|source|host|date|ts"
)

Phrase = tuple[str, ...]
Span = tuple[int, int]


class Eraser:
    """In what people and agents wrote, it erases the whole text and its sentences.

    With `fragments`, for what keepd captured, also any five words in a row, and codes such as `K7-4411-Z`.
    """

    def __init__(self, title: str, body: str, fragments: bool) -> None:
        # A title of one plain word only names a subject, of which other texts speak too.
        telling = title if len(_words(title)) > 1 or _CODE_WORD.search(title) else ""
        self._whole = [text for text in (telling, body) if len(text) >= LEAST_WHOLE]
        texts = _sentences(title, body) + [body] * (body in self._whole)
        if fragments:
            texts += [*self._whole, *_CODE_WORD.findall(f"{title} {body}")]
        phrases = {*map(_words, texts), *(run for text in (title, body) if fragments for run in _runs(text))}
        self._index_phrases(phrases)
        self._has_paragraphs = "\n\n" in body
        self._vocabulary = set(_words(body)) if fragments else set()

    def copy_with_phrases(self, phrases: Iterable[Phrase]) -> Eraser:
        """Return an eraser that also erases `phrases`, in the same pass."""
        eraser = copy.copy(self)
        eraser._index_phrases(self._phrases.union(phrases))
        return eraser

    def _index_phrases(self, phrases: set[Phrase]) -> None:
        self._phrases = phrases - {(), _words(MARK)}
        self._lengths: dict[str, set[int]] = {}
        for phrase in self._phrases:
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))
        self._clues = {max(phrase, key=len) for phrase in self._phrases}

    def erase(self, text: str) -> str:
        """Every line keeps its number."""
        # Most paragraphs can be passed over at a glance, unless a copy may span several.
        parts = [text] if self._has_paragraphs else text.split("\n\n")
        return "\n\n".join(mask_spans(part, self.find_spans(part)) for part in parts)

    def erase_json(self, text: str) -> str:
        """JSON or JSON Lines, with its layout kept. Keys, ids, states and paths are left alone."""
        return _erase_json_strings(text, self.erase, self._is_text)

    def find_spans(self, text: str) -> list[Span]:
        """Return the character ranges of `text` that `erase` replaces."""
        if self._clues.isdisjoint(_WORD.findall(text.lower())):
            return []
        tokens = list(_WORD.finditer(text))
        matches = self._matches([token[0].lower() for token in tokens])
        return [(tokens[first].start(), tokens[end - 1].end()) for first, end in matches]

    def create_digests(self, texts: Collection[str] = ()) -> set[Digest]:
        """Return digests of what it erases in `texts`, or without `texts`, of every phrase that it knows."""
        matches = {_words(text[start:end]) for text in texts for start, end in self.find_spans(text)}
        return set(map(_create_digest, matches if texts else self._phrases))

    def _is_text(self, key: str, value: str) -> bool:
        if value.startswith("/") and _PATH_KEY.fullmatch(key):
            return False
        holds_whole = any(text in value for text in self._whole)
        return _has_space(value) or (holds_whole and not _NAME_KEY.fullmatch(key))

    def _matches(self, words: list[str]) -> Iterator[tuple[int, int]]:
        """Ranges of words, merged where they touch."""
        first = end = 0
        for index, word in enumerate(words):
            lengths = self._lengths.get(word, ())
            length = max((n for n in lengths if tuple(words[index : index + n]) in self._phrases), default=0)
            if length and index > end:
                yield from [(first, end)] * (end > first)
                first = index
            if length:
                end = max(end, min(index + length, len(words)))
            elif index == end > first and any(known.startswith(word) for known in self._vocabulary):
                end += 1  # a word that was cut short
        yield from [(first, end)] * (end > first)


class Digest(Struct, frozen=True, array_like=True, order=True):
    """Recognises a sentence, and does not hold it."""

    words: int
    opening: int  # one byte of a hash of its first word, so that most places need no look
    hash: str
    closing: int = -1  # the same byte of its last word; -1 from 0.3.0 and earlier


def digests_of(title: str, body: str) -> tuple[Digest, ...]:
    """Of whole sentences only: from hashes of short or overlapping pieces, a text could be guessed."""
    sentences = dict.fromkeys(map(_words, _sentences(title, body)))
    return tuple(_create_digest(words) for words in sentences if len(words) >= LEAST_RUN_WORDS)


class DigestEraser:
    """For text that arrives after the purge, when the purged text itself is gone."""

    def __init__(self, digests: Collection[Digest]) -> None:
        self._hashes = {digest.hash for digest in digests}
        self._lengths: dict[int, set[tuple[int, int]]] = {}  # by opening, each with its closing
        for digest in digests:
            self._lengths.setdefault(digest.opening, set()).add((digest.words, digest.closing))

    def find_phrases(self, text: str) -> dict[str, Phrase]:
        """Return the known phrases that `text` has, by hash."""
        words = _WORD.findall(text.lower())
        first_words = {word for word in set(words) if _opening(word) in self._lengths}
        candidates = (
            tuple(words[start : start + length])
            for start in compress(count(), map(first_words.__contains__, words))
            for length, closing in self._lengths[_opening(words[start])]
            if start + length <= len(words) and closing in (-1, _opening(words[start + length - 1]))
        )
        return {key: phrase for phrase in candidates if (key := content_id(*phrase)) in self._hashes}

    def erase(self, text: str) -> str:
        """Every line keeps its number."""
        phrases = set(self.find_phrases(text).values())
        if not phrases:
            return text
        tokens = list(_WORD.finditer(text))
        words = [token[0].lower() for token in tokens]
        spans = [
            (tokens[start].start(), tokens[start + len(phrase) - 1].end())
            for phrase in phrases
            for start in compress(count(), map(phrase[0].__eq__, words))
            if tuple(words[start : start + len(phrase)]) == phrase
        ]
        return mask_spans(text, spans)

    def erase_json(self, text: str) -> str:
        return _erase_json_strings(text, self.erase, lambda key, value: _has_space(value))


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace each of `spans` with MARK and its line breaks. Overlapping spans share one MARK."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], MARK]
        pieces.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _erase_json_strings(text: str, erase: Callable[[str], str], is_text: Callable[[str, str], bool]) -> str:
    """Apply `erase` to each key that has a space, and each value for which `is_text(key, value)`."""
    key = ""

    def erase_string(literal: re.Match[str]) -> str:
        nonlocal key
        colon = literal[1] or ""
        try:
            value: str = json.loads(literal[0].removesuffix(colon))
        except ValueError:
            return literal[0]
        if colon:
            key = value
        erased = erase(value) if (_has_space(value) if colon else is_text(key, value)) else value
        return literal[0] if erased == value else json.dumps(erased) + colon

    return _JSON_STRING.sub(erase_string, text)


def _create_digest(phrase: Phrase) -> Digest:
    return Digest(len(phrase), _opening(phrase[0]), content_id(*phrase), _opening(phrase[-1]))


@lru_cache(maxsize=8192)
def _opening(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace")) % 256


def _sentences(title: str, body: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(f"{title}\n{body}") if len(each.strip()) >= LEAST_SENTENCE]


def _has_space(text: str) -> bool:
    return any(map(str.isspace, text))


def _words(text: str) -> Phrase:
    return tuple(word.lower() for word in _WORD.findall(text))


def _runs(text: str) -> Iterator[Phrase]:
    words = _words(text)
    return (words[start : start + LEAST_RUN_WORDS] for start in range(len(words) - LEAST_RUN_WORDS + 1))
