"""Which stored sessions are a project's, and which of those are its present worktree's.

kon names a folder after the checkout, so namesakes share one and a worktree has its own. A session is
therefore judged by its `project_path`, which may be a subdirectory or a place the project has left.
"""

import os
from functools import cached_property

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import (
    RepoFolder,
    find_repo_folder,
    folder_name,
    owner_paths,
    project_at,
)


class SessionScope:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._projects: dict[tuple[str, str], Project | None] = {}

    @cached_property
    def own(self) -> dict[StorePath, RepoFolder]:
        found = (find_repo_folder(self.project, store) for store in self.project.stores)
        return {folder.path: folder for folder in found}

    @cached_property
    def folders(self) -> list[StorePath]:
        """Its own, whether or not they exist, then others that kon's script would write to."""
        names = dict.fromkeys(folder_name(path) for path in (self.project.base, self.project.worktree))
        shared = (store / "projects" / name for store in self.project.stores for name in names)
        return [*self.own, *(repo for repo in shared if repo not in self.own and repo.is_dir())]

    def in_project(self, repo: StorePath, project_path: str) -> bool:
        found = self.project_of(repo, project_path)
        # In its own folder, a place that is gone was one of its worktrees.
        return found.base == self.project.base if found else repo in self.own

    def in_worktree(self, repo: StorePath, project_path: str) -> bool:
        found = self.project_of(repo, project_path)
        return found is not None and found.worktree == self.project.worktree

    def project_of(self, repo: StorePath, project_path: str) -> Project | None:
        """The project that a session in this folder belongs to today."""
        key = (repo.location, project_path)
        if key not in self._projects:
            self._projects[key] = project_at(self.project, self._present_path(repo, project_path))
        return self._projects[key]

    def _present_path(self, repo: StorePath, path: str) -> str:
        if repo in self.own:
            *former, present = [*self.own[repo].former_paths, str(self.project.base)]
            path = path or present
        else:
            *former, present = owner_paths(repo) or [""]
            if present == str(self.project.base):  # another repository was here, and has gone
                return "" if is_within(path, present) else path
        left = (
            None if is_within(path, present) else next((old for old in former if is_within(path, old)), None)
        )
        return os.path.normpath(present + path[len(left) :]) if left else path
