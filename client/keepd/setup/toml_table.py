"""keepd's table in a host's TOML file, added and removed so that everything else in it stays."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keepd.setup.parts import Json, Keys, lookup

_TOML_TOKEN = re.compile(
    r'"{3}(?:[^\\]|\\.)*?"{3,5}|"(?:[^"\\]|\\.)*"' r"|'{3}.*?'{3,5}|'[^']*'|#[^\n]*|[\[\]{}\n]", re.S
)
_DEFAULT_NOTE = "  # set by keepd setup"


@dataclass(frozen=True)
class TomlTable:
    """One table of keepd's in a TOML file. Keys that the user added to it stay until it is removed."""

    path: Path
    holds: str
    keys: Keys
    wanted: Json
    defaults: Json = field(default_factory=dict)  # top-level keys, for a user who has not set them

    def added(self, text: str) -> str:
        return _edit_lines(text, self._with_table)

    def removed(self, text: str, were_empty: Sequence[Keys]) -> str:
        return _edit_lines(text, self._without_table)

    def is_blank(self, text: str) -> bool:
        return not text

    def _with_table(self, text: str) -> str:
        newline = _newline_of(text)
        unset = {key: value for key, value in self.defaults.items() if key not in tomllib.loads(text)}
        # At the very top, since a key further down may belong to a table. A schema line must stay first.
        schema = found[0] if (found := re.match(r"#:schema .*\n", text)) else ""
        text = schema + _assignments(unset, _DEFAULT_NOTE + newline) + text.removeprefix(schema)
        expected = tomllib.loads(text)
        present = lookup(expected, self.keys)
        if isinstance(present, dict) and present | self.wanted == present:
            return text
        values = _assignments(self.wanted, newline)
        if present is None:
            changed = f"{text}{newline * bool(text)}[{'.'.join(self.keys)}]{newline}{values}"
        else:
            changed = "".join(
                statement.rstrip("\r\n") + newline + values if (table, key) == (self.keys, "") else statement
                for table, key, statement in _statements(text)
                if not (table == self.keys and key in self.wanted)
            )
        table = expected
        for key in self.keys:
            if not isinstance(table := table.setdefault(key, {}), dict):
                raise ValueError(f"{key} is not a table")
        table |= self.wanted
        return self._checked(changed, lambda found: found == expected)

    def _without_table(self, text: str) -> str:
        kept = ""
        for table, key, statement in _statements(text):
            if statement.rstrip().endswith(_DEFAULT_NOTE):
                continue
            if table[: len(self.keys)] != self.keys or key is None:
                kept += statement
            elif not key:
                kept = re.sub(r"(?m)^\r?\n\Z", "", kept)  # the blank line above its header
        return self._checked(kept, lambda found: lookup(found, self.keys) is None)

    def _checked(self, text: str, is_right: Callable[[Json], bool]) -> str:
        try:
            if is_right(tomllib.loads(text)):
                return text
        except tomllib.TOMLDecodeError:
            pass
        raise ValueError(f"{self.keys[0]} is written inline, not as [{self.keys[0]}.NAME] tables")


def _edit_lines(text: str, edit: Callable[[str], str]) -> str:
    """`edit` gets whole lines. A file that lacks its final newline goes on lacking it."""
    if not text or text.endswith("\n"):
        return edit(text)
    return edit(text + _newline_of(text)).removesuffix("\n").removesuffix("\r")


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _assignments(values: Json, ending: str) -> str:
    return "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}{ending}" for key, value in values.items()
    )


def _statements(text: str) -> Iterator[tuple[Keys, str | None, str]]:
    """Each with its table, and its key: empty for a header, None for a comment or a blank line."""
    tomllib.loads(text)
    table: Keys = ()
    for statement in _split_statements(text):
        parsed: Any = tomllib.loads(statement)
        key = next(iter(parsed), None)
        if statement.lstrip().startswith("["):
            table, key = (), ""
            while parsed and isinstance(parsed, dict):
                ((name, parsed),) = parsed.items()
                table += (name,)
        yield table, key, statement


def _split_statements(text: str) -> Iterator[str]:
    """Valid TOML, cut after each line end that is outside strings and brackets."""
    start = depth = 0
    for token in _TOML_TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and not depth:
            yield text[start : token.end()]
            start = token.end()
    if text[start:]:
        yield text[start:]
