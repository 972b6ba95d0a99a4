"""The name that git would put on the caller's commits."""

import time

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.git import try_git, user_variables
from keepd_daemon.disk.reading import signature
from keepd_daemon.projects.project import Project

# For a change in a configuration file that is not looked at.
_REMEMBERED_SECONDS = 60

_names: Lookups[str] = Lookups()


def author(project: Project, wait: float) -> str:
    """Empty if git has no name for them."""
    env = user_variables(project.caller.env)
    if name := env.get("GIT_AUTHOR_NAME"):
        return name

    def ask() -> str:
        return (try_git(project.worktree, "config", "user.name", env=env) or "").strip()

    return _names.get((project.worktree, *env.items()), _get_version(project), ask, wait) or ""


def is_author_cached(project: Project) -> bool:
    """Whether `author` would return without running git."""
    env = user_variables(project.caller.env)
    key = (project.worktree, *env.items())
    return bool(env.get("GIT_AUTHOR_NAME")) or _names.is_ready(key, _get_version(project))


def _get_version(project: Project) -> tuple[object, ...]:
    own = [project.repository.common_dir / "config"] if project.repository else []
    files = [*own, project.home.path / ".gitconfig"]
    return (*map(signature, files), time.monotonic() // _REMEMBERED_SECONDS)
