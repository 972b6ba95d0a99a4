"""Telling which item of a list a reworded text means. In doubt, none."""

import re

from keepd_daemon.text import english

_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|e|s|y)$")
_BASE_FORMS = {
    form: group.split()[0] for group in english.IRREGULAR_FORMS.split(",") for form in group.split()
}
_DOING = "add build complete create do done finish fix fully implement make now successfully use using write"
# With one of these, it is other work on the same subject, or not all of the work.
_OTHER_WORK = (
    "not never partly partial partially half part start begin draft plan design investigate test doc document"
    " review revert remove except but and"
)


def meant_by(text: str, items: list[str]) -> tuple[str, list[str]]:
    """The one item that it plainly means, if any, and the others that share a word with it."""
    wanted = _stems(text)
    near = [item for item in items if (wanted - _OTHER) & _stems(item)]
    plain = [item for item in near if _is_plain(wanted, _stems(item))]
    plain = [item for item in plain if _stems(item) == wanted] or plain
    return (plain[0], []) if len(plain) == 1 else ("", near)


def _is_plain(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    is_most = len(fewer) > 1 and 2 * len(fewer) >= len(more)
    return fewer == more or (fewer < more and is_most and _OTHER.isdisjoint(more - fewer))


def _stem(word: str) -> str:
    return re.sub(r"(\w)\1$", r"\1", _ENDING.sub("", _BASE_FORMS.get(word, word))) if word.isalpha() else word


def _stems(text: str) -> set[str]:
    return set(map(_stem, _WORD.findall(text.casefold()))) - _EMPTY


_OTHER = set(map(_stem, _OTHER_WORK.split()))
_EMPTY = set(map(_stem, f"{english.STOP_WORDS} {_DOING}".split())) - _OTHER
