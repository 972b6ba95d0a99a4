"""For `keepd init`: the memory that a project has already, and that keepd does not read yet."""

import os
import shlex
from collections.abc import Iterator
from itertools import islice

import msgspec

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.notes import bank
from keepd_daemon.memory.notes.reading import SUFFIXES, Form, neighbours, read_note
from keepd_daemon.memory.notes.sources import file_of, source_name
from keepd_daemon.memory.notes.store import live_folders
from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers.sources import read_source
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import NAMED_SOURCES, Import, Offer, Survey

_DEPTH = 4
_MAX_FOLDERS = 3000
_MAX_FILES_READ = 500
_NOT_THE_PROJECTS = frozenset(
    [
        "node_modules",
        "vendor",
        "third_party",
        "target",
        "build",
        "dist",
        "venv",
        "test",
        "tests",
        "fixtures",
        "testdata",
        "examples",
        "templates",
    ]
)
_AGENTS_FOLDERS = (".cline", ".clinerules", ".roo", ".kilocode")


def offers(project: Project, request: Survey, folders: list[str]) -> list[Offer]:
    """`folders` is the setting as it stands."""
    known = {
        file_of(entry.source) or entry.source
        for file in KnowledgeBase(project).files
        for entry in list(file.entries.values())
    }
    found = [offer for name in NAMED_SOURCES for offer in _importable(project, name, request, known)]
    live = list(_readable(project, known))
    # One command sets them all, so that running one of these never undoes another.
    value = msgspec.json.encode([*folders, *(name for _, name in live)]).decode()
    command = f"keepd config set memory_folders {shlex.quote(value)}"
    return found + [Offer(what, command, folder=name) for what, name in live]


def _importable(project: Project, name: str, request: Survey, known: set[str]) -> Iterator[Offer]:
    title = HOSTS[name].title if name in HOSTS else name
    try:
        source = read_source(project, project, Import(name, data_folders=request.data_folders))
    except KeepdError as error:
        if error.code != ErrorCode.NOT_FOUND:
            yield Offer(f"{error.message} {error.remedy}", "")
        return
    if count := len({source_name(found.file) or found.note.source for found in source.found} - known):
        yield Offer(
            f"{count:,} note{'s' * (count != 1)} in {title}'s memory", f"keepd import {name}", source=name
        )


def _readable(project: Project, known: set[str]) -> Iterator[tuple[str, str]]:
    covered = [root.location for root in (*live_folders(project), *project.knowledge_roots)]
    for folder in islice(_folders(str(project.worktree)), _MAX_FOLDERS):
        paths = list(islice(walk_files(StorePath(folder, folder), SUFFIXES, depth=0), _MAX_FILES_READ))
        if not paths or any(is_within(folder, root) for root in covered):
            continue
        around, name = neighbours(paths[0]), project.display(folder)
        if any(project.display(path) in known for path in paths):
            continue  # it was imported
        if sum(bank.is_bank_file(path.name, around.names) for path in paths) > 1:
            covered.append(folder)
            yield f"a memory bank in {name}", name
        elif around.holds_records and (count := sum(map(_is_record, paths))):
            covered.append(folder)
            yield f"{count:,} decision record{'s' * (count != 1)} in {name}", name


def _is_record(path: StorePath) -> bool:
    try:
        reading = read_note(path)
    except KeepdError:
        return False
    return reading.form is Form.RECORD and bool(reading.parts)


def _folders(top: str) -> Iterator[str]:
    """The shallowest first. Another repository inside this one is another project."""
    level = [top]
    for _ in range(_DEPTH):
        below = []
        for folder in level:
            for name in sorted(next(os.walk(folder), ("", [], []))[1]):
                path = f"{folder}/{name}"
                skipped = name in _NOT_THE_PROJECTS or (name.startswith(".") and name not in _AGENTS_FOLDERS)
                if not (
                    skipped
                    or not name.isprintable()
                    or os.path.islink(path)
                    or os.path.lexists(f"{path}/.git")
                ):
                    below.append(path)
                    yield path
        level = below
