"""`<knowledge_workspace>/context-keeper/`: where it may be, and the notes in it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.projects.settings import Settings
from keepd_daemon.review.durable_notes.format import Note, parse_note
from keepd_daemon.text.entry import Scope, content_id
from keepd_daemon.text.privacy import public_file
from keepd_daemon.text.wording import gist
from keepd_protocol.errors import ErrorCode, KeepdError

MANAGED = "context-keeper"
FOLDERS = ("knowledge", "projects", "proposals")
MAX_NOTE_BYTES = 16 * 1024 * 1024

_AGENT_FOLDERS = (".claude", ".codex", ".agents", ".hermes", ".pi", ".zed")
_STABLE_ID = re.compile(r"[A-Za-z0-9][\w-]{7,63}")


class NoteFile(Struct, frozen=True):
    path: StorePath
    note: Note

    @property
    def id(self) -> str:
        """Its ck_id, which survives renames. A note without one is known by its path."""
        own = self.note.word("ck_id")
        return own if _STABLE_ID.fullmatch(own) else content_id("knowledge", self.path.relative)

    @property
    def established(self) -> bool:
        in_proposals = self.path.relative.startswith("proposals/")
        return self.note.review_state in ("", "approved") and not in_proposals


class Vault:
    """One project's view, for one request. Raises KeepdError if there is none, or it cannot be used."""

    def __init__(self, project: Project, settings: Settings) -> None:
        workspace = settings.knowledge_workspace
        if not isinstance(workspace, str):
            raise KeepdError(
                ErrorCode.NOT_FOUND,
                "This project has no vault for durable notes.",
                "Name one with `keepd config set knowledge_workspace PATH`, or keep the note project-only.",
            )
        self.root = managed_folder(workspace)
        if not os.path.isdir(workspace):
            raise KeepdError(
                ErrorCode.NOT_FOUND,
                f"The vault {workspace} is unavailable: there is no such folder.",
                "Mount or create it, or change knowledge_workspace.",
            )
        self.repo_folder = self.root / "projects" / find_repo_folder(project).path.name
        # Each folder that is read, with its scope and depth.
        self.folders = [
            (self.root / "knowledge", Scope.GLOBAL, 16),
            (self.root / "projects", Scope.GLOBAL, 0),
            (self.repo_folder, Scope.PROJECT, 16),
        ]

    @cached_property
    def files(self) -> list[NoteFile]:
        """Notes and proposals. Private and unreadable ones are left out; `status` names the latter."""
        return [found for path in self.paths() if (found := _notes.get_or(path, None))]

    @cached_property
    def notes(self) -> list[NoteFile]:
        return [file for file in self.files if file.established]

    def paths(self) -> Iterator[StorePath]:
        for folder, _, depth in self.folders:
            yield from walk_files(folder, depth=depth)
        yield from walk_files(self.root / "proposals")

    def folder_for(self, scope: str) -> StorePath:
        return self.repo_folder if scope == "repo" else self.root / "knowledge"

    def named(self, name: str) -> list[NoteFile]:
        """The established notes with this id, title, file name or alias."""
        return self._by_name.get(gist(name.strip("[]")), [])

    def named_in(self, folder: StorePath, name: str) -> NoteFile | None:
        return next((file for file in self.named(name) if is_within(str(file.path), str(folder))), None)

    @cached_property
    def _by_name(self) -> dict[str, list[NoteFile]]:
        names: dict[str, list[NoteFile]] = {}
        for file in self.notes:
            spellings = (file.id, file.note.title, file.path.stem, *file.note.words("aliases"))
            for name in set(map(gist, spellings)):
                names.setdefault(name, []).append(file)
        return names


def managed_folder(workspace: str) -> StorePath:
    """Raises KeepdError for a place that must not hold notes. The workspace need not exist."""
    folders = [*Path(workspace).parts, *Path(os.path.realpath(workspace)).parts]
    if agents := next((name for name in folders if name.lower() in _AGENT_FOLDERS), None):
        raise KeepdError(
            ErrorCode.UNSAFE_PATH,
            f"The vault {workspace} is inside {agents}, which belongs to an agent.",
            "Choose a folder of your own for knowledge_workspace.",
        )
    for path in (Path(workspace), Path(workspace, MANAGED), *(Path(workspace, MANAGED, n) for n in FOLDERS)):
        if os.path.islink(path):
            remedy = "Give knowledge_workspace the real folder."
            raise KeepdError(ErrorCode.UNSAFE_PATH, f"{path} is a symlink, which a vault cannot be.", remedy)
        if os.path.exists(path) and not os.path.isdir(path):
            raise KeepdError(ErrorCode.INVALID, f"{path} is not a folder.", "Check knowledge_workspace.")
    return StorePath.at(Path(workspace, MANAGED))


def create_folders(transaction: Transaction, root: StorePath) -> None:
    """Only inside a workspace that exists, so that nothing lands where a drive should be mounted."""
    if os.path.isdir(os.path.dirname(root)):
        for name in FOLDERS:
            transaction.make_folder(root / name)


def read_note(path: StorePath) -> NoteFile | None:
    """None for one that is missing, empty or wholly private. Raises KeepdError."""
    return _notes.get(path)


def parse_note_file(path: StorePath, text: str) -> NoteFile | None:
    public = public_file(text)
    return NoteFile(path, parse_note(public, path.stem)) if public.strip() else None


def _load(path: StorePath) -> NoteFile | None:
    file = read_masked_text(path, MAX_NOTE_BYTES)
    return parse_note_file(path, file.text) if file else None


_notes = FileCache(_load)
