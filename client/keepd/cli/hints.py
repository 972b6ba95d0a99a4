"""Remembering which hints the user has had, so that each is given once."""

import contextlib
import os

import msgspec
from msgspec import Struct

from keepd_protocol.address import state_directory

FORMAT = 1


class _Hints(Struct):
    format: int = FORMAT
    given: list[str] = []


def first_mention(hint: str) -> bool:
    """If the record cannot be read or written, the hint is only given again."""
    path, hints = f"{state_directory()}/hints.json", _Hints()
    with contextlib.suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        hints = msgspec.json.decode(file.read(), type=_Hints)
    if hint in hints.given:
        return False
    if hints.format == FORMAT:
        hints.given.append(hint)
        with contextlib.suppress(OSError), open(path, "wb", opener=_privately) as file:
            file.write(msgspec.json.encode(hints))
    return True


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
