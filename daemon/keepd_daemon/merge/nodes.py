"""The units that the driver merges: entries, records, sections, list items and other blocks of lines."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

LIST_MARKER = re.compile(r"(?:[-*+•]|\d{1,4}[.)])[ \t]+(?=\S)")

_DELIMITER = re.compile(r"<!-- keepd: (?:end|entry) ")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


class Kind(Enum):
    ENTRY = auto()  # under a `## [date]` heading
    RECORD = auto()  # `forget ID` or `restore ID`
    SECTION = auto()
    ITEM = auto()
    ROW = auto()
    FOCUS = auto()  # one conversation's block in the active context
    TEXT = auto()
    FOOTER = auto()
    CONFLICT = auto()


class Node:
    """Consecutive `lines`, preceded by the blank lines in `gap`. Only a section has `children`.

    A non-empty `key` identifies the node in other versions of the file, even if its text differs.
    """

    def __init__(
        self, kind: Kind, gap: list[str], lines: list[str], key: str = "", children: list[Node] | None = None
    ) -> None:
        self.kind, self.gap, self.lines, self.key = kind, gap, lines, key
        self.children = children or []
        self.is_disputed = False  # the other side made an incompatible change elsewhere in the file
        self.is_discarded = False

    def render(self) -> list[str]:
        """Return the lines of this node and its descendants, without `gap`."""
        return [*self.lines, *render_nodes(self.children)]

    @cached_property
    def content(self) -> str:
        """The text without what carries no meaning: blank lines, trailing spaces, list marker, delimiters."""
        lines = (line.rstrip() for line in self.render())
        text = "\n".join(line for line in lines if line and not _DELIMITER.match(line)) or self.lines[0]
        return LIST_MARKER.sub("", text, 1) if self.kind is Kind.ITEM else text

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.content.casefold()))


def render_nodes(nodes: list[Node]) -> list[str]:
    return [line for node in nodes for line in (*node.gap, *node.render())]


def walk_nodes(nodes: list[Node], parent_key: str = "") -> Iterator[tuple[str, Node]]:
    """Yield each node and descendant with the key of its enclosing section."""
    for node in nodes:
        yield parent_key, node
        yield from walk_nodes(node.children, node.key)


def choose_changed[T](base: T | None, ours: T, theirs: T) -> T:
    """Return `theirs` if `ours` equals `base`, else `ours`."""
    return theirs if ours == base else ours
