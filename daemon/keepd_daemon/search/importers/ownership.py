"""Which rows belong to a project. Other tools key rows by project name, which two repositories can share."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.paths import is_within
from keepd_daemon.projects.project import Project, find_project
from keepd_daemon.search.importers.rows import Candidate
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError


class Ownership:
    """The project's names and directories. Lookups are cached for one import."""

    def __init__(self, project: Project) -> None:
        self.project = project
        url = (try_git(project.worktree, "remote", "get-url", "origin") or "").strip()
        path = unquote(re.sub(r"^(?:[\w+.-]+://[^/]*|[^/]*:)", "", url)).rstrip("/").removesuffix(".git")
        segments = [segment for segment in path.split("/") if segment not in ("", "_git")]
        self.origin_slug = normalize_name("/".join(segments[-2:]))  # owner/name
        names = (project.base.name, project.worktree.name, *segments[-1:])
        self.names = {normalize_name(name) for name in names if name}
        self._owners: dict[str, Project | None] = {}

    def is_own_directory(self, directory: str) -> bool:
        owner = self._find_owner(directory)
        return owner.base == self.project.base if owner else is_within(Path(directory), self.project.base)

    def flag_namesake_rows(self, candidates: Sequence[Candidate]) -> list[bool]:
        """Return, for each candidate, whether it was recorded in another project of the same name.

        A missing directory counts as a previous location of this project if no row names the current one.
        Otherwise it needs the candidate's `may_have_moved`, and no existing namesake in the database.
        """
        directories = {candidate.directory for candidate in candidates} - {""}
        own = set(filter(self.is_own_directory, directories))
        foreign = {directory for directory in directories - own if self._find_owner(directory)}
        missing = directories - own - foreign

        def is_foreign(candidate: Candidate) -> bool:
            if own and candidate.directory in missing:
                return bool(foreign) or not candidate.may_have_moved
            return candidate.directory in foreign

        return list(map(is_foreign, candidates))

    def _find_owner(self, directory: str) -> Project | None:
        """Return the project at `directory` or, if it is missing, the repository that contained it."""
        if directory not in self._owners:
            path = Path(directory)
            existing = next(filter(os.path.isdir, (path, *path.parents)), path)
            try:
                owner = find_project(self.project.home, Caller(str(existing)))
                self._owners[directory] = owner if existing == path or owner.repository else None
            except KeepdError:
                self._owners[directory] = None
        return self._owners[directory]


def normalize_name(name: str) -> str:
    return re.sub(r"([-_])\1+", r"\1", unicodedata.normalize("NFC", name).strip().lower())
