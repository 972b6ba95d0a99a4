"""Telling the lines that keepd wrote from those a person has since added or changed."""

import zlib
from collections.abc import Iterable
from itertools import count

from keepd_daemon.text.placeholders import replace_spans
from keepd_daemon.text.privacy import private_spans


def fingerprint(lines: Iterable[str]) -> str:
    """A short checksum for each line."""
    return ".".join(dict.fromkeys(_word(line) for line in lines if line.strip()))


def without_private_words(lines: list[str]) -> list[str]:
    """Replace each private block by its number, since a short secret could be guessed from its checksum."""
    text, numbers = "\n".join(lines), count()

    def number_lines(block: str) -> str:
        return "\n".join([f"\0{next(numbers)}"] * (block.count("\n") + 1))

    return replace_spans(text, private_spans(text), number_lines).split("\n") if lines else []


def foreign_lines(lines: list[str], written: str, hidden: set[int]) -> list[str]:
    """The lines to keep when keepd replaces its own. `hidden` indexes those in private blocks.

    Once a person has been at work, whole private blocks stay: dropping a tag would expose text.
    """
    known = set(written.split("."))
    foreign = {
        index
        for index, forms in enumerate(zip(lines, without_private_words(lines), strict=True))
        if forms[0].strip() and known.isdisjoint(map(_word, forms))
    }
    return [lines[index] for index in sorted(foreign | hidden)] if foreign else []


def _word(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode(errors='replace')) & 0xFFFFFF:x}"
