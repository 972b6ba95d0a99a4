"""Whether `git stash --all` has taken a file that git ignores."""

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.reading import signature
from keepd_daemon.projects.repository import HOOK_WAIT, Repository

_STASHES_LOOKED_AT = 10

_answers: Lookups[bool] = Lookups()


def is_stashed(repository: Repository, path: str) -> bool:
    """`path` is relative to the worktree. Until git has answered, any stash may hold it."""
    version = [
        signature(repository.common_dir / name) for name in ("logs/refs/stash", "reftable/tables.list")
    ]
    if not any(version):
        return False

    def ask() -> bool:
        stashes = try_git(repository.worktree, "stash", "list", f"-{_STASHES_LOOKED_AT}", "--format=%P") or ""
        # The third parent holds the untracked files.
        untracked = (parent for line in stashes.splitlines() for parent in line.split()[2:])
        return any(try_git(repository.worktree, "cat-file", "-t", f"{tree}:{path}") for tree in untracked)

    return _answers.get((repository.common_dir, path, *version), None, ask, HOOK_WAIT) is not False
