"""The vault's established notes as a store."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.rewording import replaced
from keepd_daemon.entries.store import (
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
)
from keepd_daemon.erasure.participant import (
    TEXT_FILES,
    Copy,
    ErasureParticipant,
    list_collection_copies,
)
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.review.durable_notes.entries import DURABLE_NOTE, note_entries, shared_ids, vault_problems
from keepd_daemon.review.durable_notes.format import CLAIM, DESTINATION, Revision, escaped
from keepd_daemon.review.durable_notes.vault import Vault, read_note
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem


class NoteStore(EntryEditor, ErasureParticipant, StatusCheck):
    purge_leaves_blank = False
    names_files_by_title = True

    def collections(self, project: Project) -> Iterator[Collection]:
        with contextlib.suppress(
            KeepdError
        ):  # there is no vault, or `list_problems` says why it cannot be used
            for folder, scope, depth in _vault(project).folders:
                yield Collection(
                    folder, scope, (DURABLE_NOTE,), partial(note_entries, project, scope), depth=depth
                )

    def list_problems(self, project: Project) -> Iterable[Problem]:
        return vault_problems(project, load_config(project, REQUEST_WAIT).settings)

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        entry, path, file = found.entry, found.path, read_note(found.path)

        def reword(text: str) -> str:
            has_claim = file is not None and bool(file.note.review_state and file.note.section(CLAIM))
            if not has_claim:
                text = replaced(path, text, entry.body, body)
            if title == entry.title and (body == entry.body or not has_claim):
                return text
            revision = Revision(text, title)
            if title != entry.title:
                revision.set_title(title)
            if has_claim and body != entry.body:
                revision.set_section(CLAIM, escaped(body))
            return revision.text

        def plan(transaction: Transaction) -> str:
            transaction.edit_text(path, reword)
            return entry.id

        return plan

    def list_copies(self, project: Project) -> Iterator[Copy]:
        with contextlib.suppress(KeepdError):
            yield from map(Copy, walk_files(_vault(project).root / "proposals", TEXT_FILES))
        yield from list_collection_copies(self.collections(project))

    def remove(self, project: Project, found: Found) -> Plan[object]:
        note = found.path
        if error := shared_ids(_vault(project)).get(found.entry.id):
            raise error  # this cannot be undone, and might hit the wrong note
        paths = [note, *(copy.path for copy in self.list_copies(project) if _led_to(note, copy.path))]
        return lambda transaction: [*map(transaction.delete, paths)]


def _vault(project: Project) -> Vault:
    return Vault(project, load_config(project, HOOK_WAIT).settings)


def _led_to(note: StorePath, path: StorePath) -> bool:
    """A deferred proposal that replaced the note's claim stays in the vault, under the note's name."""
    if not is_within(str(path), f"{note.root}/proposals"):
        return False
    try:
        path.check_writable()
        file = read_note(path)
    except KeepdError:
        return False
    if file is None or file.note.review_state != "approved":
        return False
    return f"`{note.relative}`" in file.note.section(DESTINATION)
