"""Text files as people save them: read any of them alike, and write back in the same form."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from keepd_protocol.decoding import NotText, decode_text

_NEWLINE = re.compile(r"\r\n|\r|\n")

# The matcher's time can grow with the square of this.
_MAX_MATCHED_LINES = 5000


class TextForm(Struct, frozen=True):
    encoding: str = "utf-8"
    bom: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        """Bytes to append to a file of this form."""
        return text.replace("\n", self.newline).encode(self.encoding)

    def decode(self, appended: bytes) -> str:
        return unix_newlines(appended.decode(self.encoding))


class TextFile(Struct, frozen=True):
    text: str = ""  # with LF line ends
    form: TextForm = TextForm()
    mixed_newlines: tuple[str, ...] = ()  # every line's ending, kept only if they differ

    def encode(self, text: str) -> bytes:
        """The whole file with new content. Unchanged lines keep their bytes."""
        if not self.mixed_newlines:
            return self.form.bom + self.form.encode(text)
        *lines, last = text.split("\n")
        is_same_length = len(lines) == len(self.mixed_newlines)  # so an edited line keeps its ending too
        endings = list(self.mixed_newlines) if is_same_length else [self.form.newline] * len(lines)
        for old, new, size in _unchanged(self.text.split("\n")[:-1], lines):
            endings[new : new + size] = self.mixed_newlines[old : old + size]
        for index in range(1, len(lines)):
            if not lines[index] and endings[index - 1] + endings[index] == "\r\n":
                endings[index] = "\r"  # or the two would read as one line end
        joined = "".join(line + ending for line, ending in zip(lines, endings, strict=True)) + last
        return self.form.bom + joined.encode(self.form.encoding)


def decode(data: bytes) -> TextFile:
    found = decode_text(data, _unmarked_encoding(data))
    text, encoding, bom = found.text, found.encoding, found.mark
    if "\0" in text:
        raise NotText("holds binary data")
    if "\r" not in text:
        return TextFile(text, TextForm(encoding, bom))
    endings = _NEWLINE.findall(text)
    kinds = sorted(set(endings))
    form = TextForm(encoding, bom, max(kinds, key=endings.count))
    return TextFile(unix_newlines(text), form, tuple(endings) if len(kinds) > 1 else ())


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _unchanged(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Runs of lines that both have: where each starts in the old and in the new, and its length."""
    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[~index] != new[~index]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield from [(0, 0, head), (old_end, new_end, tail)]
    if max(old_end, new_end) - head <= _MAX_MATCHED_LINES:
        for a, b, size in SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_matching_blocks():
            yield head + a, head + b, size
        return
    places: dict[str, deque[int]] = defaultdict(deque)  # equal lines are paired in order
    for index in range(head, old_end):
        places[old[index]].append(index)
    yield from ((places[new[i]].popleft(), i, 1) for i in range(head, new_end) if places[new[i]])


def _unmarked_encoding(data: bytes) -> str:
    """Stores that 0.1.0 and 0.2.0 read may hold UTF-16 without a mark. Their opening ASCII gives it away."""
    even, odd = data[0:8:2], data[1:8:2]
    if len(odd) > 1 and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if len(odd) > 1 and all(odd) and not any(even) else "utf-8"
