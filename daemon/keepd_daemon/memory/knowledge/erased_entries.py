"""Applying tombstones to knowledge files whose `forget` records or purges git has rolled back."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import ERASED_TEXT, unmask_phrases
from keepd_daemon.entries.tombstones import Forgotten, Tombstone, remove_alias, replace_tombstones
from keepd_daemon.memory.knowledge.drafts import Draft
from keepd_daemon.memory.knowledge.format import KnowledgeFile, merge_records
from keepd_daemon.projects.project import MemoryRoots, Project, create_home_project
from keepd_daemon.text.entry import Scope
from keepd_daemon.text.erasing import MARK
from keepd_protocol.errors import KeepdError


class Visibility(NamedTuple):
    forgotten_ids: set[str]
    successors: dict[str, str]
    # By id, the path of each personal entry that is visible although a shared one with its id is forgotten.
    personal_paths: dict[str, str]


def resolve_visibility(files: list[KnowledgeFile]) -> Visibility:
    """Combine the records of `files` with the tombstones."""
    forgotten_ids, successors = merge_records(files)
    rolled_back_ids = list_rolled_back_ids(files, forgotten_ids)
    forgotten_ids |= rolled_back_ids
    personal_files = [file for file in files if file.is_personal]
    shared_only_ids = forgotten_ids - merge_records(personal_files)[0] if personal_files else set()
    personal_paths = {
        entry_id: file.entries[entry_id].path
        for file in personal_files
        for entry_id in file.entries.keys() & shared_only_ids
    }
    successors = {old: new for old, new in successors.items() if new not in rolled_back_ids}
    return Visibility(forgotten_ids - personal_paths.keys(), successors, personal_paths)


def list_rolled_back_ids(files: Sequence[KnowledgeFile], forgotten_ids: set[str]) -> set[str]:
    """Return the ids, besides `forgotten_ids`, whose records in `files` are older than their tombstone."""
    log = ERASED_TEXT.get_log()
    if log is None or not log.knowledge_ids:
        return set()
    rolled_back = set()
    for file in files:
        for name in _list_tombstoned_names(file, log.knowledge_ids):
            if (entry_id := file.id_of(name)) not in forgotten_ids:
                toggle_count = max(
                    other.records.toggle_counts.get(key, 0) for other in files for key in (name, entry_id)
                )
                tombstones = _select_tombstones(file, entry_id, log.by_key[name])
                if any(toggle_count < (each.toggle_count if each.id == name else 1) for each in tombstones):
                    rolled_back.add(entry_id)
    return rolled_back


def mask_entries(file: KnowledgeFile, text: str) -> None:
    """Mask purged text in the entries of `file`, which has just parsed `text`. Their ids do not change."""
    log = ERASED_TEXT.get_log()
    if log is None or not log.masks:
        return
    for name in () if file.is_personal else _list_tombstoned_names(file, log.knowledge_ids):
        entry_id = file.id_of(name)
        if any(tombstone.purged for tombstone in _select_tombstones(file, entry_id, log.by_key[name])):
            entry = file.purged_entries.setdefault(entry_id, file.entries[entry_id])
            file.entries[entry_id] = replace(entry, title=MARK, body="", categories=(), tags=(), source="")
    if eraser := ERASED_TEXT.find_eraser(file.path, text):
        for entry in list(file.entries.values()):
            file.entries[entry.id] = replace(
                entry, title=eraser.erase(entry.title), body=eraser.erase(entry.body)
            )


def lift_tombstones(transaction: Transaction, roots: MemoryRoots, entry: Draft) -> None:
    """Stop hiding the id and the text of `entry`, which is being added on purpose."""
    project = roots if isinstance(roots, Project) else create_home_project(roots.home)
    try:
        tombstones = Forgotten(project).find_tombstones(entry.id)
    except KeepdError:  # `status` reports a damaged log
        return
    # A personal entry leaves the shared one with its id hidden.
    if tombstones and not entry.for_me:
        updates = {
            tombstone: replace(tombstone, toggle_count=0) if tombstone.purged else None
            for tombstone in tombstones
            if tombstone.id == entry.id
            and tombstone.toggle_count
            and bool(tombstone.project_id) == (roots.scope == Scope.PROJECT)
        }
        replace_tombstones(transaction, project.home, updates)
        remove_alias(transaction, project, entry.id)
    unmask_phrases(transaction, project, entry.text)


def _list_tombstoned_names(file: KnowledgeFile, tombstoned_ids: set[str]) -> set[str]:
    """Return the ids in `tombstoned_ids` that name an entry of `file`. Iterates over the smaller side."""
    names = (file.entries.keys() & tombstoned_ids) | (file.aliases.keys() & tombstoned_ids)
    return {name for name in names if file.id_of(name) in file.entries}


def _select_tombstones(file: KnowledgeFile, entry_id: str, tombstones: list[Tombstone]) -> list[Tombstone]:
    in_project = file.entries[entry_id].scope == Scope.PROJECT
    in_scope = (each for each in tombstones if each.toggle_count and bool(each.project_id) == in_project)
    return ERASED_TEXT.select_tombstones(file.path, in_scope)
