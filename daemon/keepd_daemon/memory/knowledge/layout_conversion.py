"""Turning a file of many entries into a file for each, for `keepd init --team`."""

import re

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge.append_log import list_entry_spans
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.file_per_entry import write_entry_file, write_record_file
from keepd_daemon.memory.knowledge.paths import get_entry_directory, kind_and_agent
from keepd_daemon.memory.knowledge.syntax import GONE, rename_record_ids, take_records
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import Entry, Origin
from keepd_daemon.text.privacy import is_private_file, unclosed_line
from keepd_protocol.errors import ErrorCode, KeepdError

_TOGGLE_VERBS = ("forget", "restore")
_TITLE_ALONE = re.compile(r"\s*(?:# .*\s*)?")


def split_file(transaction: Transaction, path: StorePath, project: Project) -> int:
    """Returns how many entries it had. Raises KeepdError unless each reads exactly as it did.

    Whatever stands above the first entry, but for a title, stays in the file.
    """
    text = transaction.text(path)
    cache = get_file_cache(project.home)
    file, lines = cache.parse(path, text), text.split("\n")
    diagnostics, records = file.diagnostics, file.records
    if diagnostics.conflict_line or diagnostics.folded_lines or is_private_file(text) or unclosed_line(text):
        raise _build_refusal(path, "it has a merge conflict or is private")
    directory = get_entry_directory(project.memory, *kind_and_agent(path))
    spans = list_entry_spans(file, len(lines))
    for order, (entry_id, start, end) in enumerate(spans, 1):
        entry = file.entries[entry_id]
        # Only this machine's fingerprints know the ids of an entry's other texts.
        entry_text = rename_record_ids(
            file.aliases, take_records("\n".join(lines[start:end]), _TOGGLE_VERBS)[0]
        )
        origin = replace(entry.origin, id=entry_id, order=order)
        written = write_entry_file(transaction, directory, entry_text, f"{entry.date} {entry.title}", origin)
        copy = cache.parse(written, transaction.text(written))
        is_equal = list(map(_strip_location, copy.entries.values())) == [_strip_location(entry)]
        is_duplicate = start + 1 != entry.line and [*copy.entries] == [entry_id]
        if unclosed_line(entry_text) or not (is_equal or is_duplicate):
            raise _build_refusal(path, f"the entry on line {start + 1} would not read the same by itself")
    for entry_id, is_forgotten in records.forgotten.items():
        ids = file.names_of(entry_id)
        count = max(2 - is_forgotten, *(records.toggle_counts.get(any_id, 0) for any_id in ids))
        note = "" if records.purged.isdisjoint(ids) else GONE
        if re.fullmatch(r"[0-9a-f]{12}", entry_id):
            write_record_file(transaction, directory, ids, count + (count % 2 != is_forgotten), note)
    above = take_records("\n".join(lines[: spans[0][1]] if spans else lines), (*_TOGGLE_VERBS, "entry"))[0]
    if _TITLE_ALONE.fullmatch(above):
        transaction.delete(path)
    elif spans or records.forgotten:
        transaction.edit_text(path, lambda _: above.rstrip() + "\n")
    return len(file.entries)


def _strip_location(entry: Entry) -> Entry:
    return replace(entry, path="", line=0, origin=Origin())


def _build_refusal(path: StorePath, why: str) -> KeepdError:
    return KeepdError(ErrorCode.CONFLICT, f"{path} stays as it is, and is still read: {why}.")
