"""Personal notes that an import has left where git carries them."""

import contextlib
import os
import re
from collections.abc import Iterator

from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.notes.reading import read_note
from keepd_daemon.memory.notes.sources import file_of, ignored_by_git, location_of
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import KeepdError
from keepd_protocol.hosts import HOSTS_WITH_MEMORY
from keepd_protocol.project import Problem

SHARED_TAG = "for/team"  # on a personal note that was imported for the team on purpose
HOSTS_FOLDER = re.compile(r"/projects/-[^/]*/memory/")

_IDS_SHOWN = 10
_REMEDY = (
    "Cut them out of that file and import again, which saves them for you alone."
    " Whatever was committed stays in git's history."
)


def exposed_entries(project: Project) -> Iterator[Problem]:
    if project.repository is None:
        return
    imported = [
        (repository.path, entry.id, location_of(project, file))
        for repository in KnowledgeBase(project).repositories
        if not repository.path.private
        for entry in list(repository.contents.entries.values())
        if entry.source and SHARED_TAG not in entry.tags and (file := file_of(entry.source))
    ]
    personal = _personal(project, {location for _, _, location in imported}) if imported else set()
    by_file: dict[StorePath, list[str]] = {}
    for path, entry_id, location in imported:
        if location in personal:
            by_file.setdefault(path, []).append(entry_id)
    for path, ids in by_file.items():
        folder = os.path.dirname(path)
        if path.location not in ignored_by_git(folder, [path.location]):
            state = (
                "is tracked by git" if try_git(folder, "ls-files", "--", path.name) else "would be committed"
            )
            listed = ", ".join(ids[:_IDS_SHOWN]) + f" and {len(ids) - _IDS_SHOWN} more" * (
                len(ids) > _IDS_SHOWN
            )
            yield Problem(f"{path} {state}, and holds personal notes from an import: {listed}.", _REMEDY)


def _personal(project: Project, locations: set[str]) -> set[str]:
    inside = [location for location in locations if is_within(os.path.normpath(location), project.worktree)]
    found = ignored_by_git(str(project.worktree), inside)
    hosts: list[StorePath] = []
    for name in HOSTS_WITH_MEMORY:
        with contextlib.suppress(KeepdError):
            hosts += HOSTS[name].memory_folders(project)
    for location in locations - found:
        with contextlib.suppress(KeepdError):
            if (
                HOSTS_FOLDER.search(location)
                or any(is_within(location, folder.location) for folder in hosts)
                or read_note(StorePath.at(location)).personal
            ):
                found.add(location)
    return found
