"""Splitting a Markdown file into nodes. Rendering the nodes reproduces every line."""

import re

from keepd_daemon.merge.nodes import LIST_MARKER, Kind, Node
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.markdown import footer_start, heading_of, title_key
from keepd_daemon.text.privacy import private_line_ranges

RECORD = re.compile(r"<!-- keepd: (?P<verb>forget|restore) (?P<id>\S+) (?P<note>[^<]*?) ?-->\s*")

_ENTRY_HEADING = re.compile(r" {0,3}##[ \t\xa0]*\\?\[")
_ENTRY_START = "<!-- keepd: entry "
_ENTRY_END = re.compile(r"<!-- keepd: end (?P<id>[0-9a-f]{12}\b)?")
_FOCUS_START = re.compile(r"\s*<!-- keepd: \S+ \d+ [0-9a-f.]* ?-->\s*")
_TABLE_RULE = re.compile(r"\|[-:| ]+")
_CHECKBOX = re.compile(r"\A\[[ xX]\] +")


def parse_document(text: str, has_entries: bool, key_column_count: int) -> tuple[list[Node], list[str]]:
    """Return the nodes of `text` and its trailing blank lines.

    `has_entries` is true for a knowledge file. A table row's key is its first `key_column_count` cells.
    """
    parser = _Parser(text, key_column_count)
    end = parser.skip_blank_backwards(0, len(parser.lines))
    nodes, start = [], 0
    if front_matter := find_front_matter(text):
        start = text[: front_matter.body_start].rstrip("\n").count("\n") + 1
        nodes.append(parser.build_node(Kind.TEXT, 0, start, "front matter"))
    if has_entries:
        nodes += parser.parse_entries(start, end)
    else:
        footer = footer_start(parser.lines)
        footer = footer if start <= footer < end and footer not in parser.private_indexes else end
        nodes += parser.parse_sections(start, footer)
        nodes += [parser.build_node(Kind.FOOTER, footer, end, "footer")] if footer < end else []
    return nodes, parser.lines[end:]


class _Parser:
    """Methods take a half-open range of line indexes. No node starts inside a private block."""

    def __init__(self, text: str, key_column_count: int) -> None:
        self.lines = text.split("\n")
        self.private_indexes = {index for span in private_line_ranges(text) for index in span[1:]}
        self._key_column_count = key_column_count

    def skip_blank_backwards(self, start: int, end: int) -> int:
        while end > start and not self.lines[end - 1].strip():
            end -= 1
        return end

    def build_node(self, kind: Kind, start: int, end: int, key: str = "") -> Node:
        gap = self.lines[self.skip_blank_backwards(0, start) : start]
        return Node(kind, gap, self.lines[start : self.skip_blank_backwards(start, end)], key)

    def parse_entries(self, start: int, end: int) -> list[Node]:
        starts = [index for index in range(start, end) if self._starts_entry_or_record(index)]
        nodes = self.parse_sections(start, starts[0] if starts else end)
        for first, limit in zip(starts, [*starts[1:], end], strict=False):
            if RECORD.fullmatch(self.lines[first]):
                last = first + 1
                nodes.append(self.build_node(Kind.RECORD, first, last))
            else:
                last, entry_id = self._find_entry_end(first, limit)
                nodes.append(self.build_node(Kind.ENTRY, first, last, entry_id))
            nodes += self.parse_sections(last, limit)
        return nodes

    def parse_sections(self, start: int, end: int, level: int = 2) -> list[Node]:
        """Split at headings of `level` or above, then each section at deeper ones."""
        if self.skip_blank_backwards(start, end) == start:
            return []
        structural = [start + index for index, _ in unfenced_lines(self.lines[start:end])]
        structural = [index for index in structural if index not in self.private_indexes]
        headings = {index: heading for index in structural if (heading := heading_of(self.lines[index]))}
        starts = [index for index, heading in headings.items() if heading[0] <= level]
        if not headings:
            return self._parse_blocks(start, end, set(structural))
        nodes = self.parse_sections(start, starts[0] if starts else end, level + 1)
        for first, limit in zip(starts, [*starts[1:], end], strict=False):
            body_start = first + 1
            while body_start in self.private_indexes:
                body_start += 1
            heading_level, title = headings[first]
            key = "#" if heading_level == 1 else f"{heading_level} {title_key(title) or title}"
            section = self.build_node(Kind.SECTION, first, body_start, key)
            children = self.parse_sections(body_start, limit, level + 1)
            if heading_level == 1:  # what follows a title is not its child, since entries follow it too
                nodes += [section, *children]
            else:
                section.children = children
                nodes.append(section)
        return nodes

    def _starts_entry_or_record(self, index: int) -> bool:
        line = self.lines[index]
        if index in self.private_indexes or not line.startswith(("<", "#", " ")):
            return False
        if _ENTRY_HEADING.match(line):
            return not (index and self.lines[index - 1].startswith(_ENTRY_START))
        return line.startswith(_ENTRY_START) or bool(RECORD.fullmatch(line))

    def _find_entry_end(self, start: int, limit: int) -> tuple[int, str]:
        """Return the entry's end and the id in its `end` record. A heading or item after that is separate."""
        for index in range(start, limit):
            if (record := _ENTRY_END.match(self.lines[index])) and index not in self.private_indexes:
                next_line = next((line for line in self.lines[index + 1 : limit] if line.strip()), "")
                is_separate = heading_of(next_line) or LIST_MARKER.match(next_line)
                return index + 1 if is_separate else limit, record["id"] or ""
        return limit, ""

    def _parse_blocks(self, start: int, end: int, structural: set[int]) -> list[Node]:
        """`structural` has the indexes outside code fences and private blocks."""
        nodes = []
        while start < end:
            if not self.lines[start].strip():
                start += 1
                continue
            kind = self._classify_line(start) if start in structural else Kind.TEXT
            limit = start + 1
            while limit < end and self._continues_block(kind, start, limit, structural):
                limit += 1
            node = self.build_node(kind, start, limit)
            node.key = self._get_block_key(node)
            nodes.append(node)
            start = limit
        return nodes

    def _classify_line(self, index: int) -> Kind:
        line = self.lines[index]
        if LIST_MARKER.match(line):
            return Kind.ITEM
        if line.startswith("|"):
            return Kind.ROW
        return Kind.FOCUS if _FOCUS_START.fullmatch(line) else Kind.TEXT

    def _continues_block(self, kind: Kind, start: int, index: int, structural: set[int]) -> bool:
        line, previous_line = self.lines[index], self.lines[index - 1]
        if index in self.private_indexes:
            return True
        if kind is Kind.FOCUS:
            return not _ENTRY_END.match(previous_line.lstrip())
        if kind is Kind.ROW:
            return index == start + 1 and bool(_TABLE_RULE.fullmatch(line.rstrip()))
        if not line.strip() or line[0] in " \t":
            return True
        if index not in structural:
            return index - 1 not in structural or bool(previous_line.strip())
        return bool(previous_line.strip()) and self._classify_line(index) is Kind.TEXT

    def _get_block_key(self, node: Node) -> str:
        if node.kind is Kind.ITEM:
            return _CHECKBOX.sub("", node.content)
        if node.kind is Kind.ROW:
            return "|".join(cell.strip() for cell in node.lines[0].split("|")[1 : 1 + self._key_column_count])
        return node.lines[0].strip() if node.kind is Kind.FOCUS else ""
