"""All that a command prints passes through here, so that no stored text or file name drives a terminal.

Data that goes to a pipe or a file stays exact, and so does the value of JSON wherever it goes.
"""

import io
import re
import sys
from typing import Any, TextIO

from keepd_protocol.plain_text import printable

_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\ufffd")


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self.unguarded = stream

    def write(self, text: str) -> int:
        return self.unguarded.write(printable(text.translate(_CONTROLS)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


def guard_output() -> None:
    """Messages are always guarded: they are for people, however they get there."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
        if sys.stdout.isatty():
            sys.stdout = _Guarded(sys.stdout)
    sys.stderr = _Guarded(sys.stderr)


def print_own(text: str, end: str = "\n", file: TextIO | None = None) -> None:
    """For keepd's own words, whose colours and cursor movements are meant."""
    stream = file or sys.stdout
    print(text, end=end, file=getattr(stream, "unguarded", stream), flush=True)


def print_json(data: bytes) -> None:
    """JSON escapes only the first 32 controls by itself."""
    if sys.stdout.isatty():
        data = re.sub(r"[^\x00-\x7e]", _escaped, data.decode()).encode()
    sys.stdout.buffer.write(data + b"\n")


def _escaped(found: re.Match[str]) -> str:
    import json

    return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]
