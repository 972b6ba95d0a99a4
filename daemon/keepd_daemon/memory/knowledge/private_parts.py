"""Reading and replacing the private text of a knowledge entry, which its id does not cover."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.private_parts import find_line_span, read_with_private_blocks
from keepd_daemon.entries.rewording import with_private_parts
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.syntax import normal_body, render_record, take_records
from keepd_daemon.text.entry import Entry


def read_private_version(base: KnowledgeBase, entry: Entry) -> Entry:
    """Entries that differ only in private text share an id, so the blocks of each occurrence are included."""
    versions = [
        read_with_private_blocks(path, replace(entry, line=line), end_line)
        for path, file in base.single_files(entry.id)
        for line, end_line in _find_occurrences(file, entry.id)
    ]
    first, *others = [
        version for version in versions if version.body != entry.body or version.title != entry.title
    ] or [entry]
    body = first.body if first.body == entry.body else normal_body(first.body)
    for other in others:
        body = with_private_parts(body, f"{other.title * (other.title != first.title)}\n{other.body}")
    return replace(entry, title=first.title, body=body.strip())


def replace_in_place(transaction: Transaction, base: KnowledgeBase, entry_id: str, entry_text: str) -> str:
    """Put `entry_text`, which has the same public text, at each occurrence. Returns `entry_id`."""

    def edit(path: StorePath, text: str) -> str:
        file = base.parse_file(path, text)
        for line, end_line in reversed(list(_find_occurrences(file, entry_id))):
            start, end = find_line_span(text, line, end_line)
            _, records = take_records(text[start:end], ("by", "end", "forget", "restore"))
            trailer = "".join(f"{render_record(*record)}\n" for record in records)
            text = f"{text[:start]}{entry_text}{trailer}{'\n' * (end < len(text))}{text[end:]}"
        return text

    for path, _ in base.single_files(entry_id):
        transaction.edit_text(path, partial(edit, path))
    return entry_id


def _find_occurrences(file: KnowledgeFile, entry_id: str) -> Iterator[tuple[int, int | None]]:
    """Yield the first line of each occurrence, and that of the entry below it."""
    starts = sorted(
        [*((entry.line, entry.id) for entry in list(file.entries.values())), *file.diagnostics.duplicates]
    )
    for index, (line, found_id) in enumerate(starts):
        if found_id == entry_id:
            yield line, starts[index + 1][0] if index + 1 < len(starts) else None
