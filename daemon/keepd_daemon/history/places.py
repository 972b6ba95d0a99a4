"""Which project a conversation belongs to, and what that project allows history to keep."""

import os
import re
import time
from functools import cached_property

from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.identity import list_project_paths, translate_path
from keepd_daemon.projects.lookup import find_enclosing_project
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings

# Hosts make worktrees inside the repository, and remove them when the work is merged.
_REMOVED_WORKTREE = re.compile(r"(?:\.[\w-]+/worktrees|\.?worktrees)/[^/]+/")


class Place:
    """A project, as long as one request or one look at a transcript lasts."""

    def __init__(self, project: Project, settings: Settings | None = None) -> None:
        """`settings` replaces the configuration of a project that has moved to an unknown path."""
        self.project = project
        if settings:
            self.settings = settings
        self._roots: dict[str, str] = {}

    @cached_property
    def settings(self) -> Settings:
        return load_config(self.project, REQUEST_WAIT).settings

    @cached_property
    def excluded_folders(self) -> list[str]:
        own = load_config(self.project, REQUEST_WAIT, global_only=True).settings.history_exclude
        written = {*own, *self.settings.history_exclude}
        directories = [true_path(self.project.home.path / os.path.expanduser(path)) for path in written]
        # An exclusion of the project, or of a directory in it, follows the project through a move.
        return list(dict.fromkeys([*directories, *map(self._translate_former_path, directories)]))

    @cached_property
    def _former_paths(self) -> list[str]:
        return list_project_paths(self.project)[:-1][::-1]

    def _translate_former_path(self, path: str) -> str:
        base = self.project.base
        for former_path in self._former_paths:
            if is_within(path, former_path) and not (is_within(path, base) and is_within(base, former_path)):
                return translate_path(path, former_path, base)
        return path

    def allows(self, cwd: str = "") -> bool:
        folders = [str(self.project.base), str(self.project.worktree)]
        if os.path.isabs(cwd):
            folders += [true_path(cwd), self._translate_former_path(true_path(cwd))]
        return self.settings.history and not any(
            is_within(folder, excluded) for excluded in self.excluded_folders for folder in folders
        )

    @property
    def expired_before(self) -> float:
        days = self.settings.history_retention_days
        return time.time() - days * 86_400 if days else 0

    def relative(self, path: str, cwd: str) -> str:
        """A file's name in whichever of the project's worktrees it is, so that all of them agree."""
        if not os.path.isabs(path):
            return path
        folder, name = os.path.split(path)
        if folder not in self._roots:
            self._roots[folder] = self._within_worktree(folder, cwd)
        return self._roots[folder] + name

    def _within_worktree(self, folder: str, cwd: str) -> str:
        folder = self._translate_former_path(folder)
        real, owner = true_path(folder), find_enclosing_project(self.project, folder)
        if owner.base == self.project.base:
            roots = [str(owner.worktree)]
        else:
            removed = os.path.isabs(cwd) and not os.path.isdir(cwd)
            roots = [str(self.project.base), *[true_path(cwd)] * removed]
        for root in (root for root in roots if is_within(real, root)):
            inner = f"{real}/"[len(root.rstrip("/")) + 1 :]
            gone = None if os.path.isdir(real) else _REMOVED_WORKTREE.match(inner)
            return inner[gone.end() :] if gone else inner
        return folder.rstrip("/") + "/"
