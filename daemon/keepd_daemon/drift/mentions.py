"""What in a text may name a part of the project. Whether it does is for the repository to say."""

import re
from typing import NamedTuple

SCRIPT = "script "  # before the name of a package script or a make target, which no symbol can be taken for

_READ_CHARACTERS = 20_000
_TICKED = re.compile(r"(?<!`)``?([^`\n]{1,200})``?(?!`)")
_PUNCTUATION = re.compile(r"[`\"'“”‘’,;=|<>]|\]\(|\*\*")
_PATH = re.compile(r"[(\[*]*(?:\./)?([\w.@+/-]*[\w/])(?:[:#].*|[.!?)\]*…]*)")
_SYMBOL = re.compile(r"[@$]?([A-Za-z_]\w*(?:(?:\.|::|#|->)[A-Za-z_]\w*)*)(?:\(.*\))?")
_RUN = re.compile(r"\b(?:npm|pnpm|yarn|bun) run ([\w:-]*\w)|`(?:make|just|yarn|pnpm) (\w(?:[\w:-]*\w)?)[ `]")
_BUILD_FILE = re.compile(
    r"(?<![\w/.-])(?:Make|Docker|Container|Just|Rake|Gem|Proc|Jenkins|Vagrant)file\b(?![./-]\w)"
)
_DISTINCTIVE = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|_[^\W_]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_SAYS_GONE = re.compile(
    r"\b(?:removed|deleted|dropped|gone|renamed|moved|replaced|retired|merged into|no longer|no more"
    r"|used to|former(?:ly)?|there is no|does not exist|doesn't exist|recreate|bring back)\b",
    re.I,
)
_SAYS_ELSEWHERE = re.compile(
    r"\b(?:upstream|their (?:own )?\W?\0"
    r"|(?!(?:this|our|the|a|my)\b)[\w-]+ (?:repo|repository|project|library)\b)",
    re.I,
)


class Mentions(NamedTuple):
    paths: tuple[str, ...]
    symbols: tuple[str, ...]  # and scripts


def mentions(text: str) -> Mentions:
    text = text[:_READ_CHARACTERS]
    paths = _BUILD_FILE.findall(text) if "file" in text else []
    symbols: list[str] = []
    for word in text.split():
        if ("/" in word or "\\" in word or "." in word[:-1]) and "://" not in word:
            for part in _PUNCTUATION.split(word.replace("\\", "/")):
                if (path := _PATH.fullmatch(part)) and ("/" in path[1] or "." in path[1]):
                    paths.append(path[1])
    for span in _TICKED.findall(text) if "`" in text else ():
        if symbol := _SYMBOL.fullmatch(span):
            symbols += (name for name in re.findall(r"\w+", symbol[1]) if len(name) > 2)
        if span.isupper() or (" " in span and "/" in span.partition(" ")[0]):
            paths.append(span)  # such as LICENSE, or a name with spaces
    if symbols or "`" in text or " run " in text:
        symbols += (SCRIPT + (package or target) for package, target in _RUN.findall(text))
    return Mentions(tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(symbols)))


def is_distinctive(name: str) -> bool:
    """Whether only a programmer would spell it so."""
    return _DISTINCTIVE.search(name) is not None


def says_gone(text: str, name: str) -> bool:
    return any(map(_SAYS_GONE.search, _sentences(text, name)))


def says_elsewhere(text: str, name: str) -> bool:
    """Whether it seems to be another project's."""
    return any(map(_SAYS_ELSEWHERE.search, _sentences(text, name)))


def _sentences(text: str, name: str) -> list[str]:
    sentences = _SENTENCE_END.split(text[:_READ_CHARACTERS])
    return [sentence.replace(name, "\0") for sentence in sentences if name in sentence]
