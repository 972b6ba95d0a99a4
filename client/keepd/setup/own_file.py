"""A file that is all keepd's, such as a skill."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keepd.setup.parts import Keys

_SEAL_NOTE = "Written by keepd setup, which leaves it alone once edited."
_COMMENTS = {".md": "<!-- {} -->\n", ".js": "// {}\n"}


class NotOurs(ValueError):
    """The user's own file has the name of one of keepd's."""


@dataclass(frozen=True)
class OwnFile:
    """Its last line holds a checksum, so an edited one is never overwritten."""

    path: Path
    holds: str
    content: str

    def added(self, text: str) -> str:
        if text and not _is_sealed(text):
            raise NotOurs("it is not the one that keepd wrote")
        note = f"{_SEAL_NOTE} {_checksum(self.content)}"
        return self.content + _COMMENTS.get(self.path.suffix, "# {}\n").format(note)

    def removed(self, text: str, were_empty: Sequence[Keys]) -> str:
        if _is_sealed(text):
            return ""
        if _SEAL_NOTE in text:
            raise NotOurs("it was edited")
        return text

    def is_blank(self, text: str) -> bool:
        return not text


def _checksum(content: str) -> str:
    return f"{zlib.crc32(content.encode()):08x}"


def _is_sealed(text: str) -> bool:
    content, _, last_line = text.replace("\r\n", "\n").rstrip().rpartition("\n")
    return f"{_SEAL_NOTE} {_checksum(content + chr(10))}" in last_line
