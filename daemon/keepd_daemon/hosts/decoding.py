"""Decoding the JSON that hosts write."""

import re
from collections.abc import Iterable, Iterator

import msgspec

NOTHING = msgspec.Raw(b"{}")

# The first two alternatives step over what is fine: an escaped backslash, and a whole pair.
_LONE_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)


def decode_json[T](decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    """JavaScript cuts strings in the middle of a character, which strict JSON refuses. Raises ValueError."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except ValueError:
            mended = _LONE_SURROGATE.sub(lambda match: match[1] or rb"\ufffd", data)
            return decoder.decode(mended.decode("utf-8-sig", errors="replace"))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def decode_or[T](decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw, fallback: T) -> T:
    """For a tool's arguments and results, which another server's tool may shape in any way."""
    try:
        return decode_json(decoder, bytes(data))
    except ValueError:
        return fallback


def decode_rows[T](decoder: msgspec.json.Decoder[T], lines: Iterable[bytes]) -> Iterator[T]:
    """The rows of a transcript that parse."""
    for line in filter(None, lines):
        try:
            row = decode_json(decoder, line)
        except ValueError:
            continue
        yield row
