"""A project's id. Reading it has no side effects, and assigning it does not change it.

The id is the token in the git directory's marker. Without a marker, it is found in the project index by the
directory's fingerprint (inode and birth time), or else derived from that fingerprint.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from keepd_daemon.disk.birth import read_birth
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.index import IndexEntry, Location, ProjectIndex, read_index, write_index_entry
from keepd_daemon.projects.index import ProjectId as ProjectId
from keepd_daemon.projects.repository import Repository, repository_at
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError
from keepd_protocol.permissions import is_protected

_MAX_SIBLINGS = 1000


class ProjectRoot(Protocol):
    """The part of `Project` that determines its identity."""

    home: Home
    base: Path
    repository: Repository | None

    @property
    def id(self) -> ProjectId: ...

    @property
    def enabled(self) -> bool: ...

    @property
    def is_team(self) -> bool: ...


class Marker(State):
    """`keepd.json` in the git directory. It moves with the repository, and no clone has it."""

    token: ProjectId
    path: str
    folders: list[str]  # the project's directory names in the stores
    fingerprint: str = ""  # of the git directory in which it was first written


def resolve_project_id(project: ProjectRoot, transaction: Transaction | None = None) -> ProjectId:
    """Read the id from the disk. `Project.id` caches the result."""
    with contextlib.suppress(KeepdError):  # `status` reports a damaged marker
        if marker := read_marker(project, transaction):
            return marker.token
    index, fingerprint = read_index(project.home, transaction), _get_project_fingerprint(project)
    if project.repository and _get_marker_path(project.repository).exists():
        # A copy. A file system snapshot even has the fingerprint of its original.
        indexed_id = index.ids_by_fingerprint.get(fingerprint)
        if indexed_id and index.projects[indexed_id].path == str(project.base):
            return indexed_id
        return derive_project_id(fingerprint, str(project.base))
    return _find_indexed_id(project, index, fingerprint) or derive_project_id(
        fingerprint or str(project.base)
    )


def derive_project_id(*parts: str) -> ProjectId:
    return ProjectId(content_id("project", *parts))


def assign_project_id(transaction: Transaction, project: ProjectRoot, store_name: str = "") -> ProjectId:
    """Persist and return `project.id`. Call it in each transaction that stores state under the id.

    It stages nothing if the marker and the index are current, and skips whichever is unwritable.
    `store_name` is added to the marker's directory names.
    """

    def write_marker(transaction: Transaction) -> None:
        repository = project.repository
        if repository and os.access(repository.common_dir, os.W_OK):
            previous = read_marker(project, transaction) or Marker(project.id, "", [])
            names = sorted({*previous.folders, store_name} - {""})
            fingerprint = previous.fingerprint or _get_project_fingerprint(project)
            if (marker := Marker(project.id, str(project.base), names, fingerprint)) != previous:
                write_state(transaction, _get_marker_path(repository), marker)

    if index_project(transaction, project, store_name):
        transaction.attempt(write_marker, [])
    return project.id


def index_project(transaction: Transaction, project: ProjectRoot, store_name: str = "") -> bool:
    """Record `project` in the index only. Return False if it has left `project.base` since it was found."""
    if project.id != resolve_project_id(project, transaction):
        return False
    index = read_index(project.home, transaction)
    entry = build_index_entry(project, index)
    entry = replace(entry, store_names=tuple(sorted({*entry.store_names, store_name} - {""})))
    if entry != index.projects.get(project.id):
        transaction.attempt(lambda _: write_index_entry(transaction, project.home, project.id, entry), [])
    return True


def build_index_entry(project: ProjectRoot, index: ProjectIndex) -> IndexEntry:
    """The entry of `project` as it is now, including a move that `index` does not have yet."""
    entry, path = index.projects.get(project.id), str(project.base)
    locations = entry.locations if entry else ()
    if not locations:
        with contextlib.suppress(KeepdError):
            if (marker := read_marker(project)) and marker.path != path:
                locations = (Location(marker.path, _get_birth_time(project)),)
    if not locations or _has_left(project, locations[-1].path):
        locations += (Location(path, _estimate_arrival_time(project, index, has_moved=bool(locations))),)
    return IndexEntry(
        locations,
        is_repository=project.repository is not None,
        is_enabled=project.enabled or bool(entry and entry.is_enabled),
        was_team=project.is_team or bool(entry and entry.was_team),
        store_names=entry.store_names if entry else (),
        fingerprint=_get_project_fingerprint(project),
        home_fingerprint=_get_fingerprint(project.home.path),
    )


def is_assigned(project: ProjectRoot) -> bool:
    """Whether the index entry of `project` is current."""
    index = read_index(project.home)
    return project.id in index.projects and index.projects[project.id] == build_index_entry(project, index)


def has_unrecorded_move(project: ProjectRoot) -> bool:
    entry = read_index(project.home).projects.get(project.id)
    return entry is not None and _has_left(project, entry.path)


def translate_path(path: str, former_base: str, base: str | Path) -> str:
    """Return `path` as it is after a move from `former_base` to `base`. A path outside it is unchanged."""
    return f"{base}{path[len(former_base) :]}" if is_within(path, former_base) else path


def list_project_paths(project: ProjectRoot) -> list[str]:
    """Every path that `project` has had, the current one last."""
    return [location.path for location in build_index_entry(project, read_index(project.home)).locations]


def find_renamed_directory(entry: IndexEntry) -> str | None:
    """Look for a project beside its last known path, since most moves are renames."""
    parent = Path(entry.path).parent
    with contextlib.suppress(OSError):
        for name in os.listdir(parent)[:_MAX_SIBLINGS] if entry.fingerprint else ():
            sibling = parent / name
            if is_protected(sibling):  # macOS would ask the user for access
                continue
            if _get_fingerprint(sibling / ".git" if entry.is_repository else sibling) == entry.fingerprint:
                return str(sibling)
    return None


def find_index_entry(home: Home, directory: Path) -> IndexEntry | None:
    """The entry of the project without git whose base is `directory`."""
    index = read_index(home)
    project_id = index.ids_by_fingerprint.get(_get_fingerprint(directory))
    return index.projects[project_id] if project_id else None


def read_marker(project: ProjectRoot, transaction: Transaction | None = None) -> Marker | None:
    """Return None also for a copy whose original exists. Raise KeepdError if the marker is damaged."""
    marker = _load_marker(project.repository, transaction) if project.repository else None
    if marker is None:
        return None
    entry = read_index(project.home, transaction).projects.get(marker.token)
    own_fingerprint, paths = _get_project_fingerprint(project), {marker.path}
    if entry:
        paths.add(entry.path)
        if entry.fingerprint != own_fingerprint and (renamed := find_renamed_directory(entry)):
            paths.add(renamed)
    for path in paths - {str(project.base)}:
        other = repository_at(true_path(path))
        if other is None or _shares_git_directory(project, other):
            continue
        other_marker = _load_marker(other, transaction)
        is_original = marker.fingerprint == own_fingerprint != _get_fingerprint(other.common_dir)
        if other_marker and other_marker.token == marker.token and not is_original:
            return None
    return marker


def _has_left(project: ProjectRoot, path: str) -> bool:
    """With `--separate-git-dir`, the worktrees of one repository have different bases."""
    if path == str(project.base):
        return False
    other = repository_at(path)
    return other is None or not _shares_git_directory(project, other)


def _shares_git_directory(project: ProjectRoot, other: Repository) -> bool:
    return project.repository is not None and project.repository.common_dir == other.common_dir


def _find_indexed_id(project: ProjectRoot, index: ProjectIndex, fingerprint: str) -> ProjectId | None:
    if project_id := index.ids_by_fingerprint.get(fingerprint):
        return project_id
    # `git init` in a directory that was already a project.
    if project.repository and (project_id := index.ids_by_fingerprint.get(_get_fingerprint(project.base))):
        return project_id
    path = str(project.base)
    for since, project_id in reversed(index.arrivals_by_path.get(path, [])):
        entry = index.projects[project_id]
        if entry.path != path:
            continue
        if entry.fingerprint:
            was_restored = entry.home_fingerprint != _get_fingerprint(project.home.path)
            if was_restored and entry.is_repository == (project.repository is not None):
                return project_id
        elif not entry.is_repository and _get_birth_time(project) < since:
            return project_id  # it was missing, for example unmounted, when it was indexed
    return None


def _estimate_arrival_time(project: ProjectRoot, index: ProjectIndex, has_moved: bool) -> float:
    """The birth time of a directory that was created in place, else its ctime, which a rename updates."""
    previous_arrival = max(
        (since for since, _ in index.arrivals_by_path.get(str(project.base), [])), default=0
    )
    birth_time = _get_birth_time(project)
    if not has_moved and birth_time > previous_arrival:
        return birth_time
    try:
        return max(os.stat(project.base).st_ctime, previous_arrival + 0.001)
    except OSError, ValueError:
        return time.time()


def _get_identifying_directory(project: ProjectRoot) -> Path:
    return project.repository.common_dir if project.repository else project.base


def _get_birth_time(project: ProjectRoot) -> float:
    birth = read_birth(_get_identifying_directory(project))
    return birth.time_ns / 1e9 if birth else 0


def _get_project_fingerprint(project: ProjectRoot) -> str:
    return _get_fingerprint(_get_identifying_directory(project))


def _get_fingerprint(directory: Path) -> str:
    """Empty if `directory` is missing. Inodes are reused, so without a birth time the path is included."""
    birth = read_birth(directory)
    return content_id(str(birth.inode), str(birth.time_ns or directory)) if birth else ""


def _load_marker(repository: Repository, transaction: Transaction | None) -> Marker | None:
    path = _get_marker_path(repository)
    if transaction and transaction.pending(path):
        return read_state(path, Marker, transaction)
    return _marker_cache.get(path)


def _get_marker_path(repository: Repository) -> StorePath:
    return StorePath.at(repository.common_dir) / "keepd.json"


_marker_cache = FileCache(lambda path: read_state(path, Marker))
