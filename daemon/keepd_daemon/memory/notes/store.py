"""Notes that are read in place: those of `memory_folders`, and other tools' files in a memory."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, read_text, walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.rewording import edit_by_hand, replaced
from keepd_daemon.entries.store import (
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
)
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.erasure.participant import (
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.memory.entries import document_entries
from keepd_daemon.memory.folder import link_problems
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.memory.notes.exposed import exposed_entries
from keepd_daemon.memory.notes.in_memory import OWN_FOLDERS, is_foreign, note_in_memory
from keepd_daemon.memory.notes.in_place import PlacedNote
from keepd_daemon.memory.notes.reading import SUFFIXES
from keepd_daemon.memory.notes.sources import Originals
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.memory.working.files import read_document
from keepd_daemon.memory.working.hidden_lines import without_lines
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.projects.settings import leaves_project
from keepd_daemon.text.entry import Entry, Scope
from keepd_daemon.text.standing import is_current
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import EntryDetail
from keepd_protocol.project import Problem

_SKIPPED = ("node_modules",)


class FolderStore(EntryEditor, ErasureParticipant, StatusCheck):
    """A tombstone hides a forgotten note, since its file is another tool's."""

    purge_leaves_blank = False

    def collections(self, project: Project) -> Iterator[Collection]:
        read = partial(_live_entries, project)
        for folder in live_folders(project):
            yield Collection(folder, Scope.PROJECT, PROJECT_KINDS, read, suffixes=SUFFIXES, skip=_SKIPPED)

    def list_problems(self, project: Project) -> Iterator[Problem]:
        faults: list[Problem] = []
        for folder in live_folders(project, faults):
            yield from link_problems(folder)
        notes = [*live_notes(project, faults), *notes_in_memory(project)]
        yield from faults
        for note in notes:
            yield from (Problem(f"{note.path}: {cause}") for cause in note.reading.faults)
        yield from exposed_entries(project)

    def other_ids(self, project: Project) -> Iterable[str]:
        return (held for note in _in_any_memory(project) for held in note.document_ids)

    def current_id(self, project: Project, any_id: str) -> str:
        for note in _in_any_memory(project):
            any_id = note.current_id(any_id)
        return any_id

    def trace(self, project: Project, entry_id: str, hidden: frozenset[str]) -> EntryDetail | None:
        """An index or a template is no entry, but an id that it had as a document still shows it."""
        for roots in project.scopes:
            for note in notes_in_memory(roots):
                if not note.entries and entry_id in note.document_ids:
                    found = document_entries(
                        note.path, read_document(note.path).text, "document", roots.scope
                    )
                    for entry in (entry for entry in found if entry.id == entry_id):
                        return msgspec.convert(entry, EntryDetail, from_attributes=True)
        return None

    def find(self, project: Project, entry_id: str) -> Found | None:
        for note in [*live_notes(project), *_in_any_memory(project)]:
            for entry in (entry for entry in note.entries if entry.id == entry_id):
                return Found(self, entry, note.path)
        return None

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        entry, path = found.entry, found.path
        if path.root in (folder.root for folder in live_folders(project)):
            raise edit_by_hand(path, "This note is read where it is, and never written")
        if title != entry.title:
            raise edit_by_hand(path, "This note's title is part of another tool's format")

        def reword(text: str) -> str:
            lines = text.split("\n")
            start, end = entry.line - 1, entry.last_line or len(lines)
            own = replaced(path, "\n".join(lines[start:end]), entry.body, body)
            return "\n".join([*lines[:start], own, *lines[end:]])

        def plan(transaction: Transaction) -> str:
            transaction.edit_text(path, reword)
            return entry.id

        return plan

    def remove(self, project: Project, found: Found) -> Plan[object]:
        path, entry = found.path, found.entry
        if path.root in (folder.root for folder in live_folders(project)):
            remedy = f"Take the text out of that file yourself, or hide it: keepd forget {entry.id}"
            raise KeepdError(ErrorCode.INVALID, f"{path} is read where it is, and never written.", remedy)
        (note,) = (note for note in _in_any_memory(project) if note.path == path)
        if not note.reading.parts[0].key:
            return lambda transaction: transaction.delete(path)

        def without_part(text: str) -> str:
            require_merged(path, text)
            if text != before:
                raise KeepdError(ErrorCode.CONFLICT, f"{path} changed meanwhile.", "Look the entry up again.")
            return without_lines(text, entry.line - 1, entry.last_line)

        before = file.text if (file := read_text(path)) else ""
        return lambda transaction: transaction.edit_text(path, without_part)

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        return ErasurePlan(list_unreachable=lambda changed_paths: self._list_quoting_notes(request))

    def _list_quoting_notes(self, purge: EntryPurge) -> Iterator[str]:
        for note in live_notes(purge.project):
            file = read_text(note.path, MAX_DOCUMENT_BYTES)
            if file and purge.erasers[False].erase(file.text) != file.text:
                yield f"{note.path}, which keepd reads and never writes"


def live_folders(project: Project, faults: list[Problem] | None = None) -> list[StorePath]:
    """In the caller's own worktree, so that a branch is briefed from its own records."""
    config = load_config(project, HOOK_WAIT)
    memories = [root.location for roots in project.scopes for root in _roots(roots)]
    folders = []
    for name in config.settings.memory_folders:
        written = f"{project.home.path}{name[1:]}" if name.startswith("~/") else name
        folder = StorePath.at(os.path.join(project.worktree, written.replace("\0", "")))
        fault = ""
        if not (leaves_project(name) or is_within(folder.location, project.worktree)):
            fault = "is a link out of the project, so it is not read"
        elif not folder.is_dir():
            fault = "is not a folder" if config.sources.get("memory_folders") == Scope.PROJECT else ""
        elif not any(is_within(folder.location, memory) for memory in memories):
            folders.append(folder)
        if fault and faults is not None:
            faults.append(Problem(f"{name}, in memory_folders, {fault}.", "Mend it with `keepd config set`."))
    return [
        folder
        for folder in dict.fromkeys(folders)
        if not any(other != folder and _walk_reaches(other, folder) for other in folders)
    ]


def live_notes(project: Project, faults: list[Problem] | None = None) -> Iterator[PlacedNote]:
    for folder in live_folders(project):
        for path in walk_files(folder, SUFFIXES, skip=_SKIPPED):
            try:
                yield _live_note(project, path)
            except KeepdError as error:
                if faults is not None:
                    faults.append(Problem(error.message, error.remedy))


def documents_in(roots: MemoryRoots) -> Iterator[PlacedNote]:
    """Every file of a memory that has no part in keepd's own layout."""
    for root in _roots(roots):
        for path in filter(is_foreign, walk_files(root, skip=OWN_FOLDERS)):
            with contextlib.suppress(KeepdError):  # `status` names it
                yield note_in_memory(roots, path)


def notes_in_memory(roots: MemoryRoots) -> Iterator[PlacedNote]:
    return (note for note in documents_in(roots) if not note.is_document)


def placed_notes(project: Project, roots: MemoryRoots) -> list[PlacedNote]:
    return [*notes_in_memory(roots), *(live_notes(project) if roots is project else ())]


def placed_entries(project: Project, roots: MemoryRoots) -> list[Entry]:
    """Without the forgotten."""
    entries = [entry for note in placed_notes(project, roots) for entry in note.entries]
    hidden = Forgotten(project).hidden if entries else frozenset()
    return [entry for entry in entries if entry.id not in hidden]


def counts_in_place(project: Project, base: KnowledgeBase) -> Counter[str]:
    """By kind, what notes that are read in place add to the knowledge base's counts."""
    try:
        placed = placed_entries(project, project)
    except KeepdError:  # `status` names the cause
        return Counter()
    counts, originals = Counter(entry.kind for entry in placed if is_current(entry)), Originals(placed)
    for kind in PROJECT_KINDS if placed else ():
        counts[kind] -= sum(
            originals.has(entry) and not entry.superseded_by for entry in base.newest_first(kind)
        )
    return counts


def _in_any_memory(project: Project) -> Iterator[PlacedNote]:
    return (note for roots in project.scopes for note in notes_in_memory(roots))


def _roots(roots: MemoryRoots) -> list[StorePath]:
    try:
        return roots.knowledge_roots
    except KeepdError:  # it leads outside its scope, which `status` reports
        return []


def _walk_reaches(outer: StorePath, inner: StorePath) -> bool:
    return is_within(inner.location, outer.location) and "/." not in inner.location[len(outer.location) :]


def _live_note(project: Project, path: StorePath) -> PlacedNote:
    return PlacedNote(path, Scope.PROJECT, project.display(path), in_memory=False)


def _live_entries(project: Project, path: StorePath) -> list[Entry]:
    return _live_note(project, path).entries
