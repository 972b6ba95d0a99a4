"""The words of a command line, from a list, a string or an object."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec

from keepd.cli.sessions.action import Action
from keepd.mcp.loose.fitting import Unusable
from keepd.mcp.loose.names import meant
from keepd.mcp.loose.strings import unpacked

_PROGRAMS = ("keepd", "session", "kon_session.py")


def words_of(given: Any) -> list[str]:
    """An object holds the leading words under `args` or `action`, and a flag under each other name."""
    words = list(_words(given))
    while words and words[0].lower() in _PROGRAMS:
        del words[0]
    return words


def respelled(words: list[str], actions: Mapping[str, Action]) -> list[str]:
    """The action, its flags and their choices as the parser knows them."""
    if not words or not (name := _known(words[0], actions)):
        return words
    flags = {spelling: options for spelling, options in actions[name].flags if spelling.startswith("--")}
    spelled = [name]
    for word in words[1:]:
        is_flag = re.fullmatch(r"--[\w-]+", word)
        expected = flags if is_flag else flags.get(spelled[-1], {}).get("choices", ())
        spelled.append(_known(word, expected) or word)
    return spelled


def _known(word: str, names: Collection[str]) -> str | None:
    """No typo is mended here, since some actions delete."""
    return next((name for name in names if _letters(name) == _letters(word)), None)


def _letters(word: str) -> str:
    return re.sub(r"[-_]", "", word.lower())


def _words(given: Any) -> Iterator[str]:
    value = unpacked(given)
    if isinstance(value, list) and len(value) == 1:
        yield from _words(value[0])
    elif isinstance(value, list):
        yield from (_word(member) for member in value if member is not None)
    elif isinstance(value, dict):
        leading = [name for name in value if meant(name, ("action", "subcommand"))]
        leading += [name for name in value if meant(name, ("args",))]
        for name in leading:
            yield from _words(value[name])
        for name, member in value.items():
            if name not in leading and member is not None and member is not False:
                yield "--" + name.lstrip("-")
                if member is not True:
                    yield from map(_word, member if name == "pending" and type(member) is list else [member])
    elif value is not None:
        try:
            yield from shlex.split(_word(value))
        except ValueError:
            raise Unusable("has a quote that is not closed; give `args` as a list") from None


def _word(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
