"""Which project a directory belongs to, and where that project's memory is. Nothing is created."""

import contextlib
import os
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import ProjectId, resolve_project_id
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.links import RootLink, TrustedLink, trusted_links
from keepd_daemon.projects.location import CONTROL_PLANE as CONTROL_PLANE
from keepd_daemon.projects.location import DEFAULT_MEMORY as DEFAULT_MEMORY
from keepd_daemon.projects.location import OLDER_MEMORY as OLDER_MEMORY
from keepd_daemon.projects.location import get_base, has_memory, list_ancestors, locate_project
from keepd_daemon.projects.private import choice_in, is_everywhere, own_store, unique_name
from keepd_daemon.projects.repository import UNKNOWN_BRANCH, Repository, repository_at
from keepd_daemon.projects.stashes import is_stashed
from keepd_daemon.projects.store_directory import find_store_directory
from keepd_daemon.text.entry import Scope
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

CONFIG_NAME = ".memory-config.md"
MARK_NAME = ".last-sync"
TEAM_NAME = "team.json"
TEAM_RULES = "team-rules"

_BY_CALLER = ("caller", "stores", "superproject")


class Layout(StrEnum):
    PLAIN = "plain"  # in the main worktree, a file for each kind
    PRIVATE = "private"  # the same files, in the user's data folder
    TEAM = "team"  # in each worktree, a file for each entry; the working files are personal


class MemoryRoots:
    """The memory below one folder, a project's or HOME. Resolved afresh for each request."""

    def __init__(self, base: Path, scope: Scope, home: Home) -> None:
        self.base = base
        self.scope = scope
        self.home = home

    @cached_property
    def enabled(self) -> bool:
        return has_memory(str(self.base))

    @cached_property
    def layout(self) -> Layout:
        return Layout.PLAIN

    @cached_property
    def checkout(self) -> Path:
        """The folder whose memory is read."""
        return self.base

    @cached_property
    def own_folder(self) -> StorePath:
        """In the user's data folder. It need not exist."""
        return own_store(self.home) / "global"

    @cached_property
    def personal(self) -> StorePath:
        """What never reaches git or a push. Every worktree has the same."""
        return _as_root(self.own_folder / "personal")

    @cached_property
    def private(self) -> StorePath:
        """The memory, for as long as it is private."""
        return _as_root(self.own_folder / "memory")

    @cached_property
    def memory(self) -> StorePath:
        return self.private if self.layout is Layout.PRIVATE else self.memory_in_tree

    @cached_property
    def memory_in_tree(self) -> StorePath:
        return self.inside(self._memory_name())

    @property
    def config(self) -> StorePath:
        return self.memory / CONFIG_NAME

    @cached_property
    def knowledge_roots(self) -> list[StorePath]:
        """The folders that hold `project/`, `agents/` and `sessions/`. The first is written; all are read."""
        in_use = self.working_files_are_personal or self.personal.is_dir()
        return [*self.shared_roots, *([self.personal] if in_use else [])]

    @cached_property
    def shared_roots(self) -> list[StorePath]:
        """Those of them that are not personal."""
        if self.layout is Layout.PRIVATE:
            return [self.private, *(self._roots_in_tree if has_memory(str(self.base)) else [])]
        return [*self._roots_in_tree, *([self.private] if self.private.is_dir() else [])]

    @cached_property
    def _roots_in_tree(self) -> list[StorePath]:
        memory = self.memory_in_tree
        if not self._exists(CONTROL_PLANE):
            return [memory]
        older = self.inside(f"{CONTROL_PLANE}/memory")
        in_use = self.layout is Layout.TEAM or (memory / "project").is_dir()
        if in_use or (memory.is_dir() and not older.is_dir()):
            return [memory, older]
        return [older, memory]

    @property
    def knowledge(self) -> StorePath:
        return self.shared_roots[0]

    @property
    def working(self) -> StorePath:
        """Where a sync keeps focus, progress and summaries."""
        return self.personal if self.working_files_are_personal else self.memory

    @cached_property
    def working_files_are_personal(self) -> bool:
        return False

    @cached_property
    def captures_are_personal(self) -> bool:
        return False

    @property
    def snapshots(self) -> StorePath:
        return self.personal if self.captures_are_personal else self.knowledge

    @property
    def logs(self) -> StorePath:
        """Where hooks record. They never create project memory, so a CKS project keeps its logs in place."""
        if self.captures_are_personal:
            return self.personal
        if self.knowledge == self.memory or (self.memory / MARK_NAME).exists():
            return self.memory
        # Once begun there they stay, or the first sync would put the queued corrections out of sight.
        return (
            self.knowledge
            if (self.knowledge / MARK_NAME).exists() or not self.memory.is_dir()
            else self.memory
        )

    def inside(self, relative: str) -> StorePath:
        """A store in this folder. It may be a symlink, but to somewhere outside only if that is trusted."""
        link = RootLink.on_the_way(self.checkout, relative)
        if link:
            link.check(self.trusted_links if link.needs_trust else frozenset())
        location = link.store if link else f"{self.checkout}/{relative}"
        return StorePath(location, location)

    @cached_property
    def trusted_links(self) -> frozenset[TrustedLink]:
        return trusted_links(self.home)

    def links_that_need_trust(self) -> list[RootLink]:
        older = (CONTROL_PLANE, f"{CONTROL_PLANE}/memory") if self._exists(CONTROL_PLANE) else ()
        links = (RootLink.on_the_way(self.checkout, name) for name in (self._memory_name(), *older))
        return [link for link in links if link and link.needs_trust]

    def doubled_roots(self) -> Iterator[Problem]:
        if self._exists(DEFAULT_MEMORY) and self._exists(OLDER_MEMORY):
            older = true_path(self.checkout / OLDER_MEMORY)
            if older != self.memory_in_tree.root:
                yield Problem(
                    f"Both {self.memory_in_tree} and {older} exist; only the first is used.",
                    "Move what you need into the first, then remove the second.",
                )
        filled = [root for root in self.shared_roots if (root / "project").is_dir()]
        if len(filled) > 1 and self.layout is not Layout.PRIVATE:
            yield both_read(*filled[:2])

    def _memory_name(self) -> str:
        older = not self._exists(DEFAULT_MEMORY) and self._exists(OLDER_MEMORY)
        return OLDER_MEMORY if older else DEFAULT_MEMORY

    def _exists(self, relative: str) -> bool:
        return os.path.isdir(f"{self.checkout}/{relative}")


class Project(MemoryRoots):
    def __init__(self, home: Home, caller: Caller, base: Path, repository: Repository | None) -> None:
        super().__init__(base, Scope.PROJECT, home)
        self.caller = caller
        self.repository = repository
        self.worktree = repository.worktree if repository else base

    @cached_property
    def id(self) -> ProjectId:
        """The key of all per-project state. Call `assign_project_id` before storing anything under it."""
        return resolve_project_id(self)

    @cached_property
    def enabled(self) -> bool:
        # HOME's memory is the global one, and does not make HOME a project.
        return self.base != self.home.path and (has_memory(str(self.base)) or self.layout is not Layout.PLAIN)

    @cached_property
    def layout(self) -> Layout:
        choice = choice_in(self.own_folder) if self._uses_data_folder else None
        if choice == "private":
            return Layout.PRIVATE
        if self.is_team:
            return Layout.TEAM
        bare = choice == "" and self.repository and not has_memory(str(self.base))
        return Layout.PRIVATE if bare and is_everywhere(self.home) else Layout.PLAIN

    @cached_property
    def is_team(self) -> bool:
        """The main worktree speaks for one whose branch is older than `init --team`."""
        folders = {self.worktree, self.base} - {self.home.path}
        names = (DEFAULT_MEMORY, OLDER_MEMORY)
        return any(os.path.isfile(f"{folder}/{name}/{TEAM_NAME}") for folder in folders for name in names)

    @cached_property
    def checkout(self) -> Path:
        return self.worktree if self.worktree != self.base and self.is_team else self.base

    @cached_property
    def working_files_are_personal(self) -> bool:
        """Also on a branch that is older than `init --team`, where the layout is plain."""
        if self.layout is not Layout.PLAIN:
            return self.layout is Layout.TEAM
        entry = read_index(self.home).projects.get(self.id)
        return entry is not None and entry.was_team

    @cached_property
    def captures_are_personal(self) -> bool:
        """While a stash holds them, new files of the same names would keep it from being applied."""
        if self.working_files_are_personal or self.layout is not Layout.PLAIN or self.repository is None:
            return self.working_files_are_personal
        ignores = self.knowledge / ".gitignore"
        return not ignores.exists() and is_stashed(self.repository, os.path.relpath(ignores, self.base))

    @cached_property
    def own_folder(self) -> StorePath:
        if self.base == self.home.path:
            return self.user.own_folder
        if self._uses_data_folder:
            with contextlib.suppress(KeepdError):  # a damaged marker, which `status` names
                return find_store_directory(self, own_store(self.home)).path
        return own_store(self.home) / "projects" / unique_name(self.base)

    def for_caller(self, caller: Caller) -> Project:
        """For another caller in the same folder, with all that is known and does not depend on who asks."""
        if caller == self.caller:
            return self
        project = Project(self.home, caller, self.base, self.repository)
        known = {name: value for name, value in vars(self).copy().items() if name not in _BY_CALLER}
        vars(project).update(known)
        return project

    def with_layout(self, layout: Layout) -> Project:
        """As it will be after `init`."""
        project = Project(self.home, self.caller, self.base, self.repository)
        project.layout, project.is_team = layout, self.is_team or layout is Layout.TEAM
        project.enabled = True
        return project

    @cached_property
    def _uses_data_folder(self) -> bool:
        """Spares the search for those who have nothing there."""
        return own_store(self.home).is_dir()

    @cached_property
    def user(self) -> MemoryRoots:
        """The global memory, which every project reads."""
        return MemoryRoots(self.home.path, Scope.GLOBAL, self.home)

    @cached_property
    def stores(self) -> list[StorePath]:
        """The user's stores in kon's layout. The first is written; all are read."""
        return self.home.stores(self.caller.env, self.caller.cwd)

    @property
    def has_kon_store(self) -> bool:
        return any(store.location != f"{self.home.data}/store" for store in self.stores)

    @property
    def scopes(self) -> list[MemoryRoots]:
        return [self.user] if self.base == self.home.path else [self, self.user]

    @cached_property
    def control_plane(self) -> StorePath | None:
        """CKS's folder, with its `config.yaml` and `sync-queue/`."""
        return self.inside(CONTROL_PLANE) if self._exists(CONTROL_PLANE) else None

    @cached_property
    def superproject(self) -> Project | None:
        """For a submodule, the nearest repository around it that has a memory."""
        inner = self.base
        for folder in list_ancestors(str(inner.parent), str(self.home.path)) if self.repository else ():
            if repository := repository_at(folder):
                if not repository.has_submodule(inner):
                    return None
                outer, inner = (
                    Project(self.home, self.caller, get_base(repository), repository),
                    repository.worktree,
                )
                if outer.enabled:
                    return outer
        return None

    def has_moved(self) -> bool:
        """Whether `base` has stopped being this project since `id` was read."""
        return self.id != resolve_project_id(self)

    def require_memory(self) -> None:
        """For a hook's delayed write, which must not recreate a deleted memory or reach another project's."""
        if self.layout is Layout.PLAIN and (not has_memory(str(self.base)) or self.has_moved()):
            raise KeepdError(ErrorCode.NOT_FOUND, f"{self.base} has no project memory.", "Run `keepd init`.")

    def branch(self) -> str:
        return self.repository.branch() if self.repository else UNKNOWN_BRANCH

    def display(self, path: str | StorePath) -> str:
        """A path as someone working in this project would write it."""
        for folder, prefix in ((self.worktree, ""), (self.home.path, "~/")):
            if is_within(str(path), folder):
                return prefix + os.path.relpath(path, folder)
        return str(path)


def find_project(home: Home, caller: Caller) -> Project:
    root = locate_project(home, caller.cwd)
    return Project(home, caller, root.base, root.repository)


def create_home_project(home: Home) -> Project:
    """For work that no request started."""
    return Project(home, Caller("/"), home.path, None)


def both_read(written: StorePath, older: StorePath) -> Problem:
    return Problem(f"Both {written} and {older} exist. Both are read, and the first is written.")


def _as_root(folder: StorePath) -> StorePath:
    return StorePath(folder.location, folder.location, private=True)
