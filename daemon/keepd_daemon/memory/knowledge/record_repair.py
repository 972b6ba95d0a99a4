"""Records that name no entry, and their repair by `doctor --fix` where a typo fix changed the entry's id."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.fingerprints import MAX_FINGERPRINTS
from keepd_daemon.memory.knowledge.format import MAX_WARNINGS, KnowledgeFile
from keepd_daemon.memory.knowledge.id_recovery import match_typo_fixes, rank_candidates
from keepd_daemon.memory.knowledge.parser import get_id_namespace
from keepd_daemon.memory.knowledge.paths import kind_and_agent
from keepd_daemon.memory.knowledge.syntax import rename_record_ids
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem

_REMEDY = (
    "If a typo in that entry was fixed, `keepd doctor --fix` repairs the record."
    " If the entry was rewritten, forget or supersede it again, then delete the record."
)


class UnmatchedRecord(NamedTuple):
    path: StorePath
    file: KnowledgeFile
    entry_id: str
    problem: Problem


def list_unmatched_records(project: Project, base: KnowledgeBase) -> Iterator[UnmatchedRecord]:
    """Yield the `forget` and `supersedes` records whose id no entry has, a few for each file."""
    if any(base.conflicts()):  # a conflict may hide the entry
        return
    purged_ids = {tombstone.id for tombstone in Forgotten(project).tombstones if tombstone.purged}
    purged_ids.update(*(file.records.purged for file in base.files))

    def list_in_file(path: StorePath, file: KnowledgeFile) -> Iterator[UnmatchedRecord]:
        for named_id, line in list(file.records.lines.items()):
            entry_id, records = base.id_of(named_id), file.records
            verb = (
                "forget"
                if records.forgotten.get(entry_id)
                else "supersedes" * (entry_id in records.successors)
            )
            if verb and named_id not in purged_ids and not base.list_holders(entry_id):
                message = (
                    f"{file.path}:{line}: the `{verb}` record for {named_id[:40]} no longer matches an entry."
                )
                yield UnmatchedRecord(path, file, named_id, Problem(message, _REMEDY))

    for path, file in base.single_files():
        if not (path.private and project.is_team):  # a personal record may name an entry of another branch
            yield from islice(list_in_file(path, file), MAX_WARNINGS)


def plan_record_repair(project: Project) -> Plan[list[Problem]]:
    """Search for the entries now. The plan rewrites their records, and returns the problems that it fixes."""
    repairs: list[tuple[UnmatchedRecord, str]] = []
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):  # `status` reports what cannot be read
            repairs += _find_repairs(list_unmatched_records(project, KnowledgeBase(roots)))

    def plan(transaction: Transaction) -> list[Problem]:
        for record, new_id in repairs:
            transaction.edit_text(record.path, partial(rename_record_ids, {record.entry_id: new_id}))
        return [record.problem for record, _ in repairs]

    return plan


def _find_repairs(records: Iterator[UnmatchedRecord]) -> Iterator[tuple[UnmatchedRecord, str]]:
    """Yield each record that can be repaired, with the id that its entry has now."""
    by_file: dict[KnowledgeFile, dict[str, UnmatchedRecord]] = defaultdict(dict)
    for record in records:
        by_file[record.file][record.entry_id] = record
    for file, by_id in by_file.items():
        lines = file.records.lines
        entries = [
            entry for entry in list(file.entries.values())[-MAX_FINGERPRINTS:] if entry.id not in lines
        ]
        namespace = get_id_namespace(*kind_and_agent(next(iter(by_id.values())).path))
        for entry, old_id in match_typo_fixes(namespace, rank_candidates(file, entries, by_id), by_id):
            # A text below the record, or one that states its own id, is another entry.
            if entry.line < lines[old_id] and entry.origin.id != entry.id:
                yield by_id[old_id], entry.id
