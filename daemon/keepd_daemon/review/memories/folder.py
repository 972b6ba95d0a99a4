"""Reading and writing the memories of one scope."""

import os
from collections.abc import Iterator
from functools import cached_property, partial

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import in_any_case, unreadable, walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import require_closed
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.memory.working.files import read_document
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.review.memories.format import (
    INDEX_NAME,
    Memory,
    index_lines,
    parse_memory,
    render_memory,
    with_index_line,
)
from keepd_daemon.text.entry import Entry, Scope, Trust, content_id
from keepd_daemon.text.privacy import is_private_file, unclosed_line
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem

SCOPES = ("public", "repo")
OLDEST_PUBLIC = ".config/kon/memory"


class Listed(Struct, frozen=True):
    """A memory as its index names it."""

    path: StorePath
    description: str


class MemoryFolder:
    """For one request. Older folders are read in place, and a newer one's memory hides its namesake."""

    def __init__(self, project: Project, scope: str) -> None:
        self.scope = scope
        self.entry_scope = Scope.GLOBAL if scope == "public" else Scope.PROJECT
        if scope == "public":
            self.label = "public"
            self.folders = [store / "public" / "memory" for store in project.stores]
            if os.path.isdir(oldest := project.home.path / OLDEST_PUBLIC):
                self.folders.append(StorePath.at(oldest))
        else:
            repos = [find_repo_folder(project, store).path for store in project.stores]
            self.label = f"repo:{repos[0].name}"
            self.folders = [repo / "memory" for repo in repos]
        self.read_by_kon = project.has_kon_store or len(self.folders) > 1

    @cached_property
    def files(self) -> dict[str, StorePath]:
        """By lower-case name."""
        found = (path for folder in reversed(self.folders) for path in _memory_files(folder))
        return {path.name.lower(): path for path in found}

    @property
    def index(self) -> StorePath:
        return index_path(self.folders[0])

    def path_of(self, slug: str) -> StorePath:
        """Where it is written."""
        return in_any_case(self.folders[0], f"{slug}.md")

    def copies(self, name: str) -> list[StorePath]:
        return [path for folder in self.folders if (path := in_any_case(folder, name)).exists()]

    def entry_id(self, path: StorePath) -> str:
        return content_id(self.entry_scope, "memory", path.name.lower())

    def listed(self) -> list[Listed]:
        """Newest first. Of several lines for one file, the last counts."""
        found: dict[str, Listed] = {}
        for folder in self.folders:
            for line in reversed(_indexes.get_or(index_path(folder), ())):  # `problems` names a bad one
                if path := self.files.get(line.file.lower()):
                    found.setdefault(path.name.lower(), Listed(path, line.description))
        return list(found.values())

    def read_entries(self, path: StorePath) -> list[Entry]:
        if path.name.lower() == INDEX_NAME.lower() or not (memory := read_memory(path)):
            return []
        newer = self.folders[: [folder.location for folder in self.folders].index(os.path.dirname(path))]
        if any(in_any_case(folder, path.name).exists() for folder in newer):
            return []
        return [
            Entry(
                id=self.entry_id(path),
                kind="memory",
                title=memory.name or path.stem,
                body=memory.text,
                date=file_date(path),
                path=path.location,
                line=1,
                scope=self.entry_scope,
                trust=Trust.APPROVED,
                categories=(memory.type,) * bool(memory.type),
                tags=memory.triggers,
            )
        ]

    def save(self, transaction: Transaction, path: StorePath, memory: Memory) -> None:
        """The entry and its index line, which the writer applies together or not at all."""

        def edit(text: str) -> str:
            if is_private_file(text):
                raise unreadable(self.index, "is private as a whole", "Remove `private: true` from it.")
            require_closed(self.index, unclosed_line(text))
            title = "kon memory index" if self.read_by_kon else "Memory index"
            opening = "" if text.strip() else f"# {title} ({self.label})\n\n"
            return with_index_line(opening or text, path.name, memory)

        transaction.edit_text(path, lambda _: render_memory(memory))
        transaction.edit_text(self.index, edit)

    def remove(self, transaction: Transaction, name: str) -> None:
        for path in self.copies(name):
            transaction.delete(path)
        for folder in self.folders:
            transaction.edit_text(index_path(folder), partial(with_index_line, file=name, memory=None))

    def problems(self) -> Iterator[Problem]:
        for folder in self.folders:
            index = index_path(folder)
            try:
                named = [line.file.lower() for line in _indexes.get(index)]
            except KeepdError as error:
                yield Problem(error.message, error.remedy)
                continue
            for name in dict.fromkeys(named):
                if name not in self.files:
                    yield Problem(f"{index} lists {name}, which does not exist.", "Remove that line.")
                elif named.count(name) > 1:
                    yield Problem(f"{index} lists {name} more than once.", "Keep one line.")
            for path in _memory_files(folder):
                yield from _file_problems(path, path.name.lower() in named, index)


def memory_folders(project: Project) -> list[MemoryFolder]:
    return [MemoryFolder(project, scope) for scope in SCOPES]


def read_memory(path: StorePath) -> Memory | None:
    """None for one that is missing or wholly private. Raises KeepdError."""
    return _memories.get(path)


def index_path(folder: StorePath) -> StorePath:
    return in_any_case(folder, INDEX_NAME)


def _file_problems(path: StorePath, listed: bool, index: StorePath) -> Iterator[Problem]:
    try:
        memory, markup = read_memory(path), read_document(path).warning
    except KeepdError as error:
        yield Problem(error.message, error.remedy)
        return
    if warning := markup or (memory and memory.warning):
        yield Problem(f"{path}: {warning}.")
    if memory and not listed:
        remedy = f"Add `- [Name]({path.name}) — description` there."
        yield Problem(f"{path} is not in {index}, so briefings leave it out.", remedy)


def _memory_files(folder: StorePath) -> Iterator[StorePath]:
    return (path for path in walk_files(folder, depth=0) if path.name.lower() != INDEX_NAME.lower())


def _load_memory(path: StorePath) -> Memory | None:
    public = read_document(path).text
    return parse_memory(public) if public.strip() else None


_memories = FileCache(_load_memory)
_indexes = FileCache(lambda path: list(index_lines(read_document(path).text)))
