"""Bytes into text, for client and daemon alike: UTF-8, unless a byte order mark says otherwise."""

import codecs

from msgspec import Struct

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class NotText(ValueError):
    """The message completes a sentence that starts with the file's name."""


class Decoded(Struct, frozen=True):
    """`mark + text.encode(encoding)` gives the bytes back."""

    text: str
    encoding: str
    mark: bytes


def decode_text(data: bytes, unmarked: str = "utf-8") -> Decoded:
    """Raises NotText."""
    mark = next(filter(data.startswith, _MARKS), b"")
    encoding = _MARKS.get(mark, unmarked)
    try:
        return Decoded(data[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, len(mark) + error.start) + 1
        raise NotText(f"is not valid {encoding.upper()} at line {line}") from None
