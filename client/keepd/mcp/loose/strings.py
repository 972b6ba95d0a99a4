"""The lists and objects that agents write into a string."""

import ast
import json
import re
import textwrap
import warnings
from typing import Any

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.S)
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])[ \t]+")
_MAX_LITERAL_CHARACTERS = 100_000  # Python's parser needs hundreds of bytes for each


def unpacked(value: Any) -> Any:
    """What a string spells in JSON or as Python prints it, else the value itself."""
    if not isinstance(value, str):
        return value
    text = fenced[1].strip() if (fenced := _FENCED.fullmatch(value.strip())) else value.strip()
    if not text.startswith(("[", "{", '"')):
        return value
    try:
        found = _literal(text)
        # Encoding drops what JSON cannot hold, such as half of a character.
        return unpacked(json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace")))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return value


def _literal(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        if text.startswith('"') or len(text) > _MAX_LITERAL_CHARACTERS:
            raise
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)


def items(text: str) -> list[str]:
    """One for each bullet, with the lines that follow it. Without bullets, one for each line."""
    lines = [line for line in textwrap.dedent(text).strip().splitlines() if line.strip()]
    if "```" in text or (len(lines) == 1 and lines[0][0].isdigit()):
        return [text.strip()]
    found: list[list[str]] = []
    in_list = False
    for line in lines:
        if bullet := _BULLET.match(line):
            found.append([line[bullet.end() :]])
            in_list = True
        elif in_list or line[0].isspace():
            found[-1].append(line.strip())
        else:
            found.append([line])
    return ["\n".join(item) for item in found]
