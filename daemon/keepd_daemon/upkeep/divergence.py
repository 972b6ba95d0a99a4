"""Entries that one branch edited while another edited, forgot or purged them.

In a team memory such branches merge without a conflict, since each adds its own record file.
"""

from collections import defaultdict
from collections.abc import Iterator

from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.erasing import MARK
from keepd_protocol.upkeep import Concern


def list_divergences(base: KnowledgeBase, upkeeps: Upkeeps) -> Iterator[Concern]:
    replacements = _collect_replacements(base)
    for old_id, replacement_ids in replacements.items():
        if len(replacement_ids) < 2:
            continue
        versions = _find_current_versions(base, replacements, old_id)
        for entry in versions:
            details = {other.id: f"edited it into {other.id}" for other in versions if other.id > entry.id}
            if "" in replacement_ids:
                details[old_id] = f"forgot its earlier version, {old_id}"
            for other_id, detail in details.items():
                if not _is_confirmed(upkeeps, entry.id, other_id):
                    message = f"one branch edited it, and another {detail}"
                    yield Concern(entry.id, "diverged", message, entry.title, other_id)
    for old_entry, text_id in _list_overridden_hand_edits(base, replacements):
        for entry in _find_current_versions(base, replacements, old_entry.id):
            if not _is_confirmed(upkeeps, entry.id, text_id):
                message = f"one branch edited it, and another edited {old_entry.path} by hand"
                yield Concern(entry.id, "diverged", message, entry.title, text_id)


def _list_overridden_hand_edits(
    base: KnowledgeBase, replacements: dict[str, set[str]]
) -> Iterator[tuple[Entry, str]]:
    """Yield each replaced entry whose current text no record names, with the id of that text.

    An edit writes a record for the text that it replaces, so it was made without this one.
    """
    for file in base.files:
        for entry_id, text_id in list(file.edited.items()):
            is_recorded = any(text_id in other.records.toggle_counts for other in base.files)
            if entry_id in replacements and not is_recorded:
                entry = file.entries[entry_id]
                if MARK not in entry.title + entry.body:  # a purge also rewrites replaced entries
                    yield entry, text_id


def _is_confirmed(upkeeps: Upkeeps, entry_id: str, other_id: str) -> bool:
    return other_id in upkeeps.of(entry_id).distinct or entry_id in upkeeps.of(other_id).distinct


def _collect_replacements(base: KnowledgeBase) -> dict[str, set[str]]:
    """Map each forgotten id to the ids that its latest records name. A plain `forget` names ""."""
    by_toggle_count: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path, file in base.single_files():
        for any_id, replacement_id in list(file.records.replacements.items()):
            # A personal record hides a shared entry from one user, and is no branch's.
            if (entry_id := base.id_of(any_id)) in base.forgotten and not path.private:
                by_toggle_count[entry_id][file.records.toggle_counts[any_id]].add(base.id_of(replacement_id))
    return {entry_id: records[max(records)] for entry_id, records in by_toggle_count.items()}


def _find_current_versions(
    base: KnowledgeBase, replacements: dict[str, set[str]], old_id: str
) -> list[Entry]:
    """Follow edits from `old_id` to the versions that are neither forgotten nor superseded."""
    reached_ids, pending_ids = {old_id, ""}, [old_id]
    while pending_ids:
        new_ids = replacements.get(pending_ids.pop(), set()) - reached_ids
        reached_ids |= new_ids
        pending_ids += new_ids
    entries = map(base.find, sorted(reached_ids - base.forgotten))
    return [entry for entry in entries if entry and not entry.superseded_by]
