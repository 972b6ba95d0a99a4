"""Erasing a purged text from the knowledge entries that quote it, and keeping their records valid."""

from functools import partial

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.erasure.participant import EntryPurge
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.syntax import rename_record_ids


def erase_quotations(transaction: Transaction, purge: EntryPurge, paths: list[StorePath]) -> list[str]:
    """An entry that quoted the text has a new id then, and the records follow. Returns the old ids."""
    renamed: dict[str, str] = {}
    cache = get_file_cache(purge.project.home)
    for copy in (copy for copy in purge.quoting if copy.path in paths):
        before = transaction.read_text(copy.path)
        if before and transaction.edit_text(copy.path, partial(purge.erased, copy)):
            old, new = (
                _text_ids(cache.parse(copy.path, text))
                for text in (before.text, purge.erased(copy, before.text))
            )
            renamed |= {old[line]: new[line] for line in old if new.get(line, old[line]) != old[line]}
    for path in paths if renamed else ():
        transaction.edit_text(path, partial(rename_record_ids, renamed))
    return list(renamed)


def _text_ids(file: KnowledgeFile) -> dict[int, str]:
    return {entry.line: file.edited.get(entry.id, entry.id) for entry in file.entries.values()}
