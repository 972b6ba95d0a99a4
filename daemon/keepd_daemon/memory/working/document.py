"""Editing a sectioned Markdown file that people edit too. Only the lines concerned ever change."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import unreadable
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import require_closed
from keepd_daemon.text.conflicts import REMEDY, conflict_line
from keepd_daemon.text.dates import today
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.markdown import Section, footer_start, inert, sections, title_key
from keepd_daemon.text.ownership import fingerprint, foreign_lines, without_private_words
from keepd_daemon.text.privacy import is_private_file, private_line_ranges, public_lines, unclosed_line
from keepd_protocol.errors import ErrorCode, KeepdError

BLOCK = re.compile(r"\s*<!-- keepd: (?P<owner>\S+) (?P<time>\d+) (?P<written>[0-9a-f.]*) ?-->\s*")
BLOCK_END = re.compile(r"\s*<!-- keepd: end (?:of \w+ )?-->\s*")

_BULLET = re.compile(r"(?:[-*+]|\d{1,4}[.)])\s+(?:\[[ xX]\]\s*)?")
_OPENS_GROUP = re.compile(r"\s*(?:#{3,6}\s|```|~~~|<!--(?!.*-->))")
_FOOTER_DATE = re.compile(r"(?<=:)[^*_]*(?=[*_]\s*$)")


class Block(Struct, frozen=True):
    """Lines that belong to one conversation, between two comments. `start` and `end` index those."""

    owner: str
    time: int
    written: str
    start: int
    end: int


class Document:
    def __init__(self, path: StorePath, text: str) -> None:
        front_matter = find_front_matter(text)
        if front_matter and not front_matter.closed:
            raise unreadable(path, "has front matter that is never closed", "Add a line `---`.")
        require_merged(path, text)
        self._path = path
        self._set(text)

    def add_item(self, title: str, text: str, bullet: str = "- ", trailer: Sequence[str] = ()) -> None:
        """Nothing happens if the section has this item already."""
        first, *rest = inert(text.strip()).split("\n")
        lines = [bullet + first, *(f"  {line}".rstrip() for line in rest)]
        if all(item_key(self.lines[start:end]) != item_key(lines) for start, end in self._items(title)):
            self.add_lines(title, [*lines, *trailer])

    def remove_item(self, title: str, text: str) -> bool:
        """Its tags go with it. An item with private text goes only if that text is named too."""
        wanted = _keys_of(text)
        for start, end in self._items(title):
            if item_key(self.lines[start:end]) in wanted and not self._cuts_block(start, end):
                self._splice(start, self._past_tags(end), [])
                return True
        return False

    def public_items(self, title: str) -> list[str]:
        """The text of each that holds nothing private."""
        return [
            _BULLET.sub("", " ".join(" ".join(self.lines[start:end]).split()), 1)
            for start, end in self._items(title)
            if self.lines[start:end] == self.public[start:end]
        ]

    def count_items(self, title: str) -> int:
        return sum(1 for _ in self._items(title))

    def take_older_items(self, title: str, keep: int, but_for: list[str]) -> list[str]:
        """Cut out all but the last items, with their tags, and return their lines.

        Those that would lose their meaning elsewhere stay: below a subheading, a fence or the start of a
        long comment, and whatever is private.
        """
        section = self._section(title)
        if section is None or is_private_file(self.text):
            return []
        spared = {key for text in but_for for key in _keys_of(text)}
        within = range(section.start, section.end)
        stop = next((index for index in within if _OPENS_GROUP.match(self.lines[index])), section.end)
        taken: set[int] = set()
        for start, end in list(self._items(title))[:-keep]:
            after = self._past_tags(end)
            movable = after <= stop and self.lines[start:after] == self.public[start:after]
            if movable and item_key(self.lines[start:end]) not in spared:
                taken.update(range(start, after))
        lines = [self.lines[index] for index in sorted(taken)]
        self._set("\n".join(line for index, line in enumerate(self.lines) if index not in taken))
        return lines

    def add_lines(self, title: str, lines: list[str]) -> None:
        """At the end of the section, which is made if need be."""
        section = self._section(title)
        if section is None:
            end = self._last_filled(0, footer_start(self.public))
            self._insert(end, [*([""] if end else []), f"## {title}", *lines])
        else:
            self._insert(self._last_filled(section.start, section.end), lines)

    def section_lines(self, title: str) -> list[str]:
        section = self._section(title)
        return self.lines[section.start : section.end] if section else []

    def blocks(self, title: str) -> list[Block]:
        section = self._section(title)
        return list(find_blocks(self.public, section)) if section else []

    def set_block(self, title: str, owner: str, time: int, lines: list[str]) -> None:
        """Replace one owner's lines. What a person added among them stays, outside the block.

        `owner` may end in `@CLONE`, the id of the clone that writes the block.
        """
        written = fingerprint(lines if self._path.private else without_private_words(lines))
        plain, _, clone = owner.partition("@")
        own = [block for block in self.blocks(title) if block.owner in (owner, plain)]
        is_unchanged = own and own[-1].written == written and self._has_private_lines(own[-1], lines)
        if is_unchanged and (len(own) == 1 or not clone):
            return
        for block in reversed(own):
            self.remove_block(block)
        if lines:
            opening = f"<!-- keepd: {owner} {time} {written} -->"
            self.add_lines(title, [opening, *lines, "<!-- keepd: end -->"])

    def remove_block(self, block: Block) -> None:
        first = block.start + 1
        hidden = {index - first for span in self._private for index in span if first <= index < block.end}
        self._splice(
            block.start, block.end + 1, foreign_lines(self.lines[first : block.end], block.written, hidden)
        )

    def date_footer(self) -> None:
        for index in range(footer_start(self.public), len(self.lines)):
            if self.lines[index] == self.public[index] and _FOOTER_DATE.search(self.lines[index]):
                self._splice(index, index + 1, [_FOOTER_DATE.sub(f" {today()}", self.lines[index], 1)])

    def _has_private_lines(self, block: Block, lines: list[str]) -> bool:
        """Whether `block` holds each of `lines` with private text, which its checksums do not cover."""
        stored = {line.strip() for line in self.lines[block.start : block.end]}
        pairs = zip(lines, without_private_words(lines), strict=True)
        return all(line.strip() in stored for line, shown in pairs if line != shown)

    def _set(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.public = public_lines(text)
        self._private = private_line_ranges(text)

    def _splice(self, start: int, end: int, lines: list[str]) -> None:
        self._set("\n".join([*self.lines[:start], *lines, *self.lines[end:]]))

    def _insert(self, index: int, lines: list[str]) -> None:
        unclosed = unclosed_line(self.text)
        require_closed(self._path, unclosed if unclosed and index >= unclosed else None)
        while inside := next((span for span in self._private if span.start < index < span.stop), None):
            index = inside.start
        followed = index < len(self.lines) and not self.lines[index].strip()
        self._splice(index, index, lines if followed else [*lines, ""])

    def _section(self, title: str) -> Section | None:
        found = (section for section in sections("\n".join(self.public)) if section.level == 2)
        wanted = title_key("".join(public_lines(title)))
        return next((section for section in found if title_key(section.title) == wanted), None)

    def _items(self, title: str) -> Iterator[tuple[int, int]]:
        section = self._section(title)
        for start in range(section.start, section.end) if section else ():
            if section and _BULLET.match(self.lines[start]):
                end = start + 1
                while (
                    end < section.end and not self.lines[end][:1].strip() and "<!-- @" not in self.lines[end]
                ):
                    end += 1
                yield start, self._last_filled(start, end)

    def _past_tags(self, end: int) -> int:
        while end < len(self.lines) and self.lines[end].lstrip().startswith("<!-- @"):
            end += 1
        return end

    def _last_filled(self, start: int, end: int) -> int:
        while end > start and not self.lines[end - 1].strip():
            end -= 1
        return end

    def _cuts_block(self, start: int, end: int) -> bool:
        return any(span.start < edge < span.stop for span in self._private for edge in (start, end))


def require_merged(path: StorePath, text: str) -> None:
    """An edit could remove or change one side of a conflict."""
    if line := conflict_line(text):
        message = f"{path}:{line}: a merge conflict is not resolved, so the file was not changed."
        raise KeepdError(ErrorCode.CONFLICT, message, REMEDY)


def find_blocks(public: list[str], section: Section) -> Iterator[Block]:
    opened: tuple[int, re.Match[str]] | None = None
    for index in range(section.start, section.end):
        if match := BLOCK.fullmatch(public[index]):
            opened = index, match
        elif opened and BLOCK_END.fullmatch(public[index]):
            start, match = opened
            yield Block(match["owner"], int(match["time"]), match["written"], start, index)
            opened = None


def edit_document(
    transaction: Transaction, path: StorePath, template: str, edit: Callable[[Document], None]
) -> bool:
    """A missing file starts from the template, and is created only if the edit changes that."""

    def apply(text: str) -> str:
        document = Document(path, transaction.expand(text) if text.strip() else text + template)
        before = document.text
        edit(document)
        if document.text == before:
            return text
        document.date_footer()
        return document.text

    return transaction.edit_text(path, apply)


def item_key(lines: list[str]) -> str:
    text = " ".join(" ".join(lines).split()).replace("--&gt;", "-->")  # as 0.1.0 stored it
    bullet = _BULLET.match(text)
    return text[bullet.end() if bullet else 0 :].casefold().rstrip(".?")


def _keys_of(text: str) -> set[str]:
    """A list mark at its start may be the item's own, or have been copied along with it."""
    stored = inert(text.strip())
    return {item_key([stored]), item_key([f"- {stored}"])}
