"""The workspace in use, as a store."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from keepd_daemon.canon.blanking import without_claims, without_record
from keepd_daemon.canon.entries import KIND, active_entries
from keepd_daemon.canon.lookup import trace
from keepd_daemon.canon.schema import RECORD_ID
from keepd_daemon.canon.workspace import CHECKPOINT, RECORD_FOLDERS, Workspace, configured_workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text, walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.store import (
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
    list_conflicts,
)
from keepd_daemon.erasure.participant import (
    TEXT_FILES,
    Copy,
    ErasureParticipant,
    list_collection_copies,
)
from keepd_daemon.memory.folder import link_problems
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import EntryDetail
from keepd_protocol.project import Problem


class CanonStore(EntryEditor, ErasureParticipant, StatusCheck):
    def collections(self, project: Project) -> Iterator[Collection]:
        if workspace := _in_use(project):
            for folder in RECORD_FOLDERS:
                yield Collection(workspace.path(folder), Scope.GLOBAL, (KIND,), active_entries)

    def list_problems(self, project: Project) -> Iterator[Problem]:
        workspace = _in_use(project)
        if workspace is None:
            return
        if not workspace.is_default and not workspace.exists():
            yield Problem(f"There is no canon workspace in {workspace}.", "Run `keepd canon init`.")
        for folder in ("core", "intake"):
            yield from link_problems(workspace.path(folder))
        if workspace.path(CHECKPOINT).exists():
            yield Problem(
                f"A canon apply in {workspace} has not finished.", "`keepd canon apply` resumes it."
            )
        yield from list_conflicts(self.collections(project))

    def trace(self, project: Project, entry_id: str, hidden: frozenset[str]) -> EntryDetail | None:
        workspace = _in_use(project) if RECORD_ID.fullmatch(entry_id) else None
        return trace(workspace, entry_id, hidden) if workspace else None

    def find(self, project: Project, entry_id: str) -> Found | None:
        """A record that was superseded is in no collection, but `show` still prints it."""
        if (traced := self.trace(project, entry_id, frozenset())) and (workspace := _in_use(project)):
            entry = msgspec.convert(traced, Entry, from_attributes=True)
            return self.found(entry, replace(workspace.root, location=entry.path))
        return super().find(project, entry_id)

    def list_copies(self, project: Project) -> Iterator[Copy]:
        if workspace := _in_use(project):
            yield from map(Copy, walk_files(workspace.path("intake"), TEXT_FILES))
        yield from list_collection_copies(self.collections(project))

    def remove(self, project: Project, found: Found) -> Plan[object]:
        """A record is also in the changelog, and in the batch that it came from."""
        paths = [copy.path for copy in self.list_copies(project) if _holds_record(copy.path, found)]

        def plan(transaction: Transaction) -> None:
            for path in paths:
                blank = without_claims if path.relative.startswith("intake/") else without_record
                transaction.edit_text(path, partial(blank, found.entry.id))

        return plan


def _in_use(project: Project) -> Workspace | None:
    return configured_workspace(project, load_config(project, HOOK_WAIT).settings)


def _holds_record(path: StorePath, found: Found) -> bool:
    if path.root != found.path.root:
        return False
    try:
        path.check_writable()
        file = read_text(path)
    except KeepdError:
        return False  # named as unreachable, if it quotes the entry
    return file is not None and found.entry.id in file.text
