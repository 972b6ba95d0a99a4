"""From text to index terms. Entries and queries take the same path, so any spelling finds any other."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from keepd_daemon.text import english
from keepd_daemon.text.entry import Entry

MAX_TERM_BYTES = 130  # holds a SHA-512
_MAX_WORD_CHARACTERS = 300

# Thai, kana, Han and Hangul: words there are not set apart, or not from their endings.
_UNSPACED = re.compile(
    "[\u0e01-\u0e30\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]+"
)
_IGNORED = re.compile("[\u0300-\u036f\xad\ud800-\udfff]")  # accents, soft hyphens, broken characters
_STEMMED_SCRIPT = re.compile("[\u0386-\u04ff\u0621-\u065f\u0b82-\u0bcd]")
# By tantivy's name for the stemmer. In Cyrillic a capital starts a word, as it does within an identifier.
_STEMMED_WORD = re.compile(
    "(?P<russian>[\u0400-\u042f\u0490]?[\u0430-\u045f\u0491]+|[\u0400-\u042f\u0490]+(?![\u0430-\u045f\u0491]))"
    "|(?P<greek>[\u0386\u0388-\u03ce]+)|(?P<arabic>[\u0621-\u065f]+)|(?P<tamil>[\u0b82-\u0bcd]+)"
)
_NAME = re.compile(r"[^\W_]+(?:[_-]+[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LANGUAGE = re.compile(r"\b([a-zA-Z])(\+\+|#)")
_ISO_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b")
_PUNCTUATION = ".,;:!?()\"'`*"
_MONTHS = english.MONTHS.split()
_STOP_WORDS = frozenset(english.STOP_WORDS.split())

_FOLDING = (Filter.remove_long(MAX_TERM_BYTES), Filter.lowercase(), Filter.ascii_fold())


def _builder() -> TextAnalyzerBuilder:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in _FOLDING:
        builder = builder.filter(step)
    return builder


ANALYZER = _builder().filter(Filter.stemmer("english")).build()
_UNSTEMMED = _builder().build()
_WITHOUT_STOP_WORDS = (
    _builder().filter(Filter.custom_stopword(list(_STOP_WORDS))).filter(Filter.stemmer("english")).build()
)
_STOP_TERMS = frozenset(ANALYZER.analyze(english.STOP_WORDS))
_FORMS = {
    form: forms
    for group in english.IRREGULAR_FORMS.split(",")
    for forms in [ANALYZER.analyze(group)]
    for form in forms
}


def indexed_text(entry: Entry) -> str:
    """What the analyzer is given. The title is there twice, so that it counts for more."""
    title = spelled_out(entry.title)
    body = spelled_out(" ".join([entry.body, entry.agent, *entry.categories, *entry.tags]))
    return f"{title} {title} {body} {_date_words(entry.date)}"


def terms_of(text: str) -> list[str]:
    return ANALYZER.analyze(spelled_out(text))


def query_terms(query: str) -> list[str]:
    """Distinct terms, in order. Stop words are left out, unless there is nothing else."""
    text = " ".join([spelled_out(query, query=True), *map(_date_words, _ISO_DATE.findall(query))])
    return list(dict.fromkeys(_WITHOUT_STOP_WORDS.analyze(text) or ANALYZER.analyze(text)))


def is_stop_word(word: str) -> bool:
    return word in _STOP_WORDS


def forms_of(term: str) -> list[str]:
    return _FORMS.get(term, [term])


def is_stop_term(term: str) -> bool:
    return term in _STOP_TERMS


def whole_identifiers(word: str) -> list[str]:
    """The terms that stand for all of an identifier or a file name, and not for one of its words."""
    wholes = [name.replace("_", "").replace("-", "") for name in _NAME.findall(folded(word))]
    return ANALYZER.analyze("".join(wholes[-2:]))


def folded(text: str, query: bool = False) -> str:
    if text.isascii():
        return text
    text = _without_accents(_stemmed(text))
    return _UNSPACED.sub(lambda run: _pairs(run[0], query), text).replace("ς", "σ")


def unstemmed(word: str) -> str:
    """As the start of a term would be spelled."""
    return "".join(_UNSTEMMED.analyze(_without_accents(word))).replace("ς", "σ")


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", text)))


def _stemmed(text: str) -> str:
    """The analyzer has one stemmer, for English. These go first, since Russian's needs the mark on й."""
    if not _STEMMED_SCRIPT.search(text):
        return text
    text = _IGNORED.sub("", unicodedata.normalize("NFKC", text)).replace("ё", "е").replace("Ё", "Е")
    return _STEMMED_WORD.sub(lambda word: _stem(word.lastgroup or "", word[0]), text)


@lru_cache(maxsize=8192)
def _stem(language: str, word: str) -> str:
    return "".join(_stemmer(language).analyze(word)) or word


@cache
def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.lowercase())
    return builder.filter(Filter.stemmer(language)).build()


def spelled_out(text: str, query: bool = False) -> str:
    """The text without accents, followed by the other spellings of its identifiers."""
    text = folded(text, query)
    unusual = [word for word in text.split() if not (word.isalpha() and word.islower())]
    return " ".join([text, *[_spellings(word) for word in unusual if len(word) <= _MAX_WORD_CHARACTERS]])


@lru_cache(maxsize=8192)
def _spellings(word: str) -> str:
    """`parseConfig` gains its parts and `parse_config` its whole. A path gains each two steps, joined."""
    bare = word.strip(_PUNCTUATION)
    if bare.isalnum() and bare[1:] == bare[1:].lower():
        return ""  # only a capital, a digit or a full stop made it unusual
    names = _NAME.findall(word)
    wholes = [name.replace("_", "").replace("-", "") for name in names]
    parts = [split for name in names if (split := _HUMP.sub(" ", name)) != name]
    steps = [] if "'" in word or "’" in word else [first + second for first, second in pairwise(wholes)]
    languages = [
        letter + ("sharp" if sign == "#" else "plusplus") for letter, sign in _LANGUAGE.findall(word)
    ]
    return " ".join([*parts, *(whole for whole in wholes if whole not in names), *steps, *languages])


def _pairs(run: str, query: bool) -> str:
    """Overlapping pairs of characters. Single ones are indexed too, for a query of one character."""
    pairs = [first + second for first, second in pairwise(run)]
    return f" {' '.join(pairs if query and pairs else [*pairs, *run])} "


@lru_cache(maxsize=4096)
def _date_words(date: str) -> str:
    """So that "in March 2026" and "2026-03-04" find what was written then."""
    year, month = date[:4], date[5:7]
    if not (month.isdecimal() and 1 <= int(month) <= len(_MONTHS)):
        return ""
    return f"{year} {_MONTHS[int(month) - 1]} {date.replace('-', '')}"
