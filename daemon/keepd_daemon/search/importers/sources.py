"""From what a person names after `keepd import` to the notes that it holds."""

import os

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import read_text
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.memory.notes.reading import SUFFIXES
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_daemon.search.importers.databases import database_path, is_database, read_database
from keepd_daemon.search.importers.folders import read_notes
from keepd_daemon.search.importers.notes import Source, read_export
from keepd_daemon.text.encoding import TextFile
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hosts import HOSTS_WITH_MEMORY
from keepd_protocol.recall import DATABASES, NAMED_SOURCES, Import


def read_source(project: Project, roots: MemoryRoots, request: Import) -> Source:
    name = request.source
    if name == "-":
        return read_export(request.text, "stdin")
    if name in HOSTS_WITH_MEMORY:
        return read_notes(project, HOSTS[name].memory_folders(project), personal=True)
    if name in DATABASES:
        return read_database(project, database_path(project, name, request.data_folders), name)
    if not (os.path.isabs(name) and os.path.exists(name)):
        named = ", ".join(f"`{known}`" for known in NAMED_SOURCES)
        remedy = f"Give {named}, a folder of Markdown notes, or a file that `keepd export` wrote."
        raise KeepdError(ErrorCode.NOT_FOUND, f"{name} does not exist.", remedy)
    path = StorePath.at(name)
    if any(is_within(path.location, root.location) for root in roots.knowledge_roots) and path.is_dir():
        raise KeepdError(
            ErrorCode.INVALID, f"{name} is part of this memory already.", "Search finds it as it is."
        )
    if path.is_dir() or name.lower().endswith(SUFFIXES):
        return read_notes(project, [path])
    if is_database(path.location):
        return read_database(project, path.location)
    return read_export((read_text(path) or TextFile()).text, name)
