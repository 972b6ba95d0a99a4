"""What git knows about a worktree, cached. A caller says how long it can wait, and gets the latest known."""

import time
from collections.abc import Hashable
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.git import try_git
from keepd_daemon.projects.project import OLDER_MEMORY, Project
from keepd_daemon.projects.repository import HOOK_WAIT as HOOK_WAIT

REQUEST_WAIT = 5.0
RECENT_COMMITS = 1000
MAX_CHANGED_FILES = 200
_OWN_FOLDERS = (".ai/memory", OLDER_MEMORY, ".cks/control-plane/memory", ".kon")


class Commit(Struct, frozen=True):
    short_hash: str
    time: int
    subject: str


class History(Struct, frozen=True):
    total: int = 0
    recent: tuple[Commit, ...] = ()  # newest first

    def since(self, moment: float) -> list[Commit]:
        return [commit for commit in self.recent if commit.time > moment]


class Changes(Struct, frozen=True):
    total: int = 0
    lines: tuple[str, ...] = ()  # as in `git status --short`, without keepd's own files


_histories: Lookups[History] = Lookups()
_changed: Lookups[Changes] = Lookups()
_new: Lookups[Changes] = Lookups()


def history(project: Project, wait: float) -> History:
    repository = project.repository
    if repository is None:
        return History()
    worktree, version = repository.worktree, repository.head_version()
    return _histories.get(worktree, version, lambda: _read_history(worktree), wait) or History()


def changes(project: Project, wait: float, asker: Hashable = None) -> Changes:
    """No file says when these change, so each call asks again, unless the last had the same `asker`."""
    if project.repository is None:
        return Changes()
    worktree, version = project.worktree, asker or time.monotonic()
    # Asked apart and at once: one `git status` would search a team memory's thousands of files for new ones.
    _changed.get(worktree, version, lambda: _read_changed(worktree), wait=0)
    give_up_at = time.monotonic() + wait
    new = _new.get(worktree, version, lambda: _read_new(worktree), wait) or Changes()
    changed = _changed.get(worktree, version, lambda: _read_changed(worktree), give_up_at - time.monotonic())
    changed = changed or Changes()
    return Changes(changed.total + new.total, (*changed.lines, *new.lines)[:MAX_CHANGED_FILES])


def history_and_changes(project: Project, wait: float) -> tuple[History, Changes]:
    """Both are asked for at once, and share the wait."""
    give_up_at = time.monotonic() + wait
    history(project, wait=0)
    changed = changes(project, wait)
    return history(project, give_up_at - time.monotonic()), changed


def _read_history(worktree: Path) -> History:
    log = try_git(worktree, "log", f"-{RECENT_COMMITS}", "-z", "--format=%h %ct %s", "HEAD", "--") or ""
    rows = (row.split(" ", 2) for row in log.split("\0") if row)
    recent = tuple(Commit(short_hash, int(moment), subject) for short_hash, moment, subject in rows)
    if len(recent) < RECENT_COMMITS:
        return History(len(recent), recent)
    return History(int(try_git(worktree, "rev-list", "--count", "HEAD", "--") or 0), recent)


def _read_changed(worktree: Path) -> Changes:
    others = (f":!{folder}" for folder in _OWN_FOLDERS)
    lines = (try_git(worktree, "status", "--porcelain", "--untracked-files=no", *others) or "").splitlines()
    return Changes(len(lines), tuple(lines[:MAX_CHANGED_FILES]))


def _read_new(worktree: Path) -> Changes:
    options = ("--others", "--directory", "--no-empty-directory", "--exclude-standard")
    others = (f"--exclude=/{folder}" for folder in _OWN_FOLDERS)
    names = (try_git(worktree, "ls-files", *options, *others) or "").splitlines()
    if names and try_git(worktree, "config", "status.showUntrackedFiles") in ("no\n", "false\n"):
        return Changes()
    return Changes(len(names), tuple(f"?? {name}" for name in names[:MAX_CHANGED_FILES]))
