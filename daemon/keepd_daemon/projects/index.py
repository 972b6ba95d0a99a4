"""`projects.json`: every project that has been assigned an id, with its current and former paths."""

import contextlib
from collections import defaultdict
from functools import cached_property
from typing import NewType

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem

ProjectId = NewType("ProjectId", str)


class Location(Struct, frozen=True):
    path: str
    since: float  # when the project arrived at `path`


class IndexEntry(Struct, frozen=True):
    locations: tuple[Location, ...]  # oldest first
    is_repository: bool = False
    is_enabled: bool = False  # it had a project memory
    was_team: bool = False  # some checkout of it had a team memory
    store_names: tuple[str, ...] = ()  # the names of its directories in the stores
    fingerprint: str = ""  # of the git directory, else of the project directory; empty if it was missing
    home_fingerprint: str = ""  # differs after HOME is restored, which invalidates `fingerprint`

    @property
    def path(self) -> str:
        return self.locations[-1].path


class ProjectIndex(State, dict=True):
    projects: dict[ProjectId, IndexEntry] = {}

    @cached_property
    def ids_by_fingerprint(self) -> dict[str, ProjectId]:
        return {entry.fingerprint: key for key, entry in self.projects.items() if entry.fingerprint}

    @cached_property
    def arrivals_by_path(self) -> dict[str, list[tuple[float, ProjectId]]]:
        """For each path, the projects that have been there with their arrival times, oldest first."""
        arrivals = defaultdict(list)
        for project_id, entry in self.projects.items():
            for location in entry.locations:
                arrivals[location.path].append((location.since, project_id))
        return {path: sorted(pairs) for path, pairs in arrivals.items()}


def get_index_path(home: Home) -> StorePath:
    return home.data / "projects.json"


def read_index(home: Home, transaction: Transaction | None = None) -> ProjectIndex:
    """An unreadable index is treated as empty. `write_index_entry` refuses to overwrite it."""
    path = get_index_path(home)
    with contextlib.suppress(KeepdError):
        if transaction and transaction.pending(path):
            return _load_index(path, transaction)
        return _index_cache.get(path)
    return ProjectIndex()


def list_index_problems(home: Home) -> list[Problem]:
    try:
        _index_cache.get(get_index_path(home))
    except KeepdError as error:
        return [Problem(error.message, error.remedy)]
    return []


def write_index_entry(transaction: Transaction, home: Home, project_id: ProjectId, entry: IndexEntry) -> None:
    path = get_index_path(home)
    write_state(
        transaction, path, ProjectIndex(_load_index(path, transaction).projects | {project_id: entry})
    )


def _load_index(path: StorePath, transaction: Transaction | None = None) -> ProjectIndex:
    return read_state(path, ProjectIndex, transaction) or ProjectIndex()


_index_cache = FileCache(_load_index)
