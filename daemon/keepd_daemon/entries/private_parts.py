"""The private blocks that belong to an entry."""

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.text import placeholders
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.entry_source import restore_private_blocks
from keepd_daemon.text.privacy import private_spans


def read_with_private_blocks(path: StorePath, entry: Entry, end_line: int | None) -> Entry:
    """Return `entry` with the blocks and placeholders from its first line to before `end_line`.

    `end_line` is None for the last entry of the file at `path`.
    """
    file = read_text(path)
    text = file.text if file else ""
    if placeholders.is_json_file(path.name):
        values = (value for _, value in placeholders.iterate_values(path.name, text))
        blocks = (value[start:end] for value in values for start, end in private_spans(value))
        return replace(entry, body="\n".join([entry.body, *dict.fromkeys(blocks)]).strip())
    start, end = find_line_span(text, entry.line, end_line)
    title, body = restore_private_blocks(text[start:end], entry.title, entry.body)
    return replace(entry, title=title, body=body)


def find_line_span(text: str, line: int, end_line: int | None) -> placeholders.Span:
    """Return the offsets of `line` and `end_line`. One inside a private block moves to the block's end."""
    lines = text.split("\n")
    numbers = (max(line, 1), end_line or len(lines) + 1)
    start, end = (min(len(text), sum(len(row) + 1 for row in lines[: number - 1])) for number in numbers)
    for first, last in private_spans(text):
        start, end = (last if first < edge < last else edge for edge in (start, end))
    return start, end
