"""Finding a project from what was stored about it: an id, or a path and a time."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from pathlib import Path

from msgspec.structs import replace

from keepd_daemon.disk.spelling import true_path
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.identity import ProjectId, build_index_entry, find_renamed_directory, index_project
from keepd_daemon.projects.index import IndexEntry, Location, read_index, write_index_entry
from keepd_daemon.projects.project import Project, find_project
from keepd_daemon.projects.repository import Repository
from keepd_protocol.errors import KeepdError


def find_project_by_id(asker: Project, project_id: ProjectId, *directory_hints: str) -> Project | None:
    """Return None if the project was deleted, or has left its parent directory and sent no request since.

    `directory_hints` are tried before the indexed path, for example to select a worktree.
    """
    for directory in chain(directory_hints, _list_candidate_directories(asker, project_id)):
        with contextlib.suppress(KeepdError):
            project = _open_bare_repository(asker, directory) or find_project(
                asker.home, replace(asker.caller, cwd=directory)
            )
            if project.id == project_id:
                return project
    return None


def get_project_path(asker: Project, project_id: ProjectId, stored_path: str) -> str:
    """The last known path of a project, for display."""
    if project_id == asker.id:
        return str(asker.base)
    entry = read_index(asker.home).projects.get(project_id)
    return entry.path if entry else stored_path


def find_occupant(
    asker: Project, enclosing: Project, directory: str, get_time: Callable[[], float]
) -> ProjectId:
    """Return the project that contained `directory` at `get_time()`. `enclosing` contains it now.

    `get_time` is called only if the index has another project at that path.
    """
    index = read_index(asker.home)
    is_project_root = enclosing.repository is not None or enclosing.enabled
    start = Path(true_path(directory)) if os.path.isabs(directory) else enclosing.base
    for ancestor in (start, *start.parents):
        path, is_enclosing_root = str(ancestor), is_project_root and ancestor == enclosing.worktree
        entries = {key: index.projects[key] for _, key in index.arrivals_by_path.get(path, [])}
        if asker.id not in index.projects and asker.repository:
            entries[asker.id] = build_index_entry(asker, index)  # its marker may have a former path
        if ancestor != start:  # a directory without git or memory does not own its subdirectories
            entries = {
                key: entry for key, entry in entries.items() if entry.is_repository or entry.is_enabled
            }
        if entries.keys() - {enclosing.id}:
            is_occupied = ancestor == enclosing.base and ancestor.is_dir()
            if is_occupied:
                entries[enclosing.id] = build_index_entry(enclosing, index)
            if occupant := _select_occupant(entries, path, get_time):
                return occupant
        if is_enclosing_root or ancestor == asker.home.path:
            break
    return enclosing.id


def _select_occupant(
    entries: dict[ProjectId, IndexEntry], path: str, get_time: Callable[[], float]
) -> ProjectId | None:
    """The last project to arrive at `path` before the time, else the first. None if it had left by then."""
    intervals = sorted(
        (location.since, successor.since if successor else math.inf, project_id)
        for project_id, entry in entries.items()
        for location, successor in zip_longest(entry.locations, entry.locations[1:])
        if location.path == path
    )
    if not intervals:
        return None
    timestamp = get_time()
    _, until, project_id = max(
        (interval for interval in intervals if interval[0] <= timestamp), default=intervals[0]
    )
    return project_id if timestamp < until else None


def _list_candidate_directories(asker: Project, project_id: ProjectId) -> Iterator[str]:
    if asker.id == project_id:
        yield str(asker.worktree)
    if entry := read_index(asker.home).projects.get(project_id):
        yield entry.path
        if renamed := find_renamed_directory(entry):
            yield renamed


def _open_bare_repository(asker: Project, directory: str) -> Project | None:
    """The worktrees of a bare repository have the repository itself as their base."""
    path = Path(directory)
    if path.is_absolute() and os.path.isfile(path / "HEAD") and os.path.isdir(path / "worktrees"):
        return Project(asker.home, asker.caller, path, Repository(path, path, path, path))
    return None


def find_enclosing_project(asker: Project, directory: str) -> Project:
    """A missing `directory` belongs to the project around it, and is otherwise a project of its own."""
    base = Path(true_path(directory) if os.path.isabs(directory) else "/")
    if not os.path.isdir(base):
        index = read_index(asker.home)
        for _, project_id in reversed(index.arrivals_by_path.get(str(base), [])):
            if index.projects[project_id].path == str(base):
                return create_missing_project(asker, project_id, str(base))
    ancestor = directory
    while os.path.isabs(ancestor) and not os.path.isdir(ancestor):
        ancestor = os.path.dirname(ancestor)
    with contextlib.suppress(KeepdError):
        project = find_project(asker.home, replace(asker.caller, cwd=ancestor))
        if ancestor == directory or project.repository or project.enabled:
            return project
    return Project(asker.home, asker.caller, base, None)


def create_missing_project(asker: Project, project_id: ProjectId, stored_path: str) -> Project:
    """For a project that cannot be found. It is not enabled, so nothing is written to its last path."""
    project = Project(
        asker.home, asker.caller, Path(get_project_path(asker, project_id, stored_path) or "/"), None
    )
    project.id, project.enabled = project_id, False
    return project


def migrate_project_key(transaction: Transaction, asker: Project, path: str, token: str = "") -> ProjectId:
    """For migrations: index and return the id of state that was stored under `path` and a marker `token`."""
    project = find_enclosing_project(asker, path)
    project_id = ProjectId(token) or project.id
    if project_id == project.id:
        index_project(transaction, project)
        return project_id
    entry = read_index(asker.home, transaction).projects.get(project_id) or IndexEntry(
        (), is_repository=True, is_enabled=True
    )
    if all(location.path != path for location in entry.locations):
        entry = replace(entry, locations=(Location(path, 0), *entry.locations))
        transaction.attempt(lambda _: write_index_entry(transaction, asker.home, project_id, entry), [])
    return project_id
