"""Finding a git repository from its files alone, since a hook has no time to run git."""

import contextlib
import os
import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.git import git
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.disk.spelling import true_path

UNKNOWN_BRANCH = "unknown"
# The longest that a hook waits for git.
HOOK_WAIT = 0.3

_MAX_POINTER_BYTES = 4096
_MAX_CONFIG_BYTES = 1024 * 1024
# All that HEAD holds when the references are in a reftable, whose binary format is left to git.
_REFTABLE_HEAD = "ref: refs/heads/.invalid"
_REFLOG_LINE = re.compile(r"[0-9a-f]{40,64} ([0-9a-f]{12})")

_reftable_branches: Lookups[str] = Lookups()


class Repository(Struct, frozen=True):
    worktree: Path
    main_worktree: Path
    git_dir: Path  # this worktree's
    common_dir: Path  # shared by all worktrees

    def head_version(self) -> tuple[str | Signature | None, ...]:
        """Differs after a commit or a checkout."""
        head = _first_line(f"{self.git_dir}/HEAD")
        shared = (head.removeprefix("ref: "), "packed-refs", "reftable/tables.list")
        files = (*(f"{self.common_dir}/{name}" for name in shared), f"{self.git_dir}/reftable/tables.list")
        return (head, *map(signature, files))

    def branch(self) -> str:
        """Empty when detached."""
        head = _first_line(f"{self.git_dir}/HEAD")
        if head != _REFTABLE_HEAD:
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""
        # The version is part of the key, so that a slow git never leaves the former branch standing.
        key = (self.worktree, self.head_version())
        branch = _reftable_branches.get(key, None, self._ask_for_branch, HOOK_WAIT)
        return UNKNOWN_BRANCH if branch is None else branch

    def has_commit(self) -> bool:
        head, *references = self.head_version()
        return not str(head).startswith("ref: ") or any(references)

    def own_commit(self, branch: str) -> str:
        """The branch's last commit, from its reflog. Empty if that is still the one that it started from."""
        last = ""
        with (
            contextlib.suppress(OSError, ValueError),
            open(self.common_dir / "logs/refs/heads" / branch, "rb") as log,
        ):
            log.seek(max(0, log.seek(0, os.SEEK_END) - _MAX_POINTER_BYTES))
            last = os.fsdecode(log.read()).rstrip("\n").rpartition("\n")[2]
        found = _REFLOG_LINE.match(last)
        is_new = "\tbranch: Created from " in last and not last.endswith(f"/{branch}")
        return found[1] if found and not is_new else ""

    def has_submodule(self, folder: Path) -> bool:
        return any(self.worktree / path == folder for path in _values(f"{self.worktree}/.gitmodules", "path"))

    def _ask_for_branch(self) -> str:
        return git(self.worktree, "branch", "--show-current").strip()


def repository_at(directory: str) -> Repository | None:
    """The repository whose top level is exactly this directory."""
    if os.path.isfile(f"{directory}/.git/HEAD"):
        return _ordinary_repository(directory)
    worktree = Path(directory)
    git_dir = _linked_git_dir(worktree)
    if git_dir is None:
        return None
    shared = _first_line(f"{git_dir}/commondir")
    common_dir = Path(true_path(git_dir / shared)) if shared else git_dir
    if git_dir.parent != common_dir / "worktrees":  # a submodule, which is a project of its own
        return Repository(worktree, worktree, git_dir, git_dir)
    return Repository(worktree, _main_worktree(common_dir) or worktree, git_dir, common_dir)


def _main_worktree(common_dir: Path) -> Path | None:
    """None if git keeps no record of it, as after `git init --separate-git-dir`."""
    if common_dir.name in (".git", ".bare"):
        return common_dir.parent
    configs = [f"{common_dir}/{name}" for name in ("config.worktree", "config")]
    for written in (value for config in configs for value in _values(config, "worktree")):
        main = Path(true_path(common_dir / written))  # a submodule's checkout
        if _linked_git_dir(main) == common_dir:
            return main
    # The worktrees of a bare repository have no main one, and meet in the repository itself.
    return common_dir if any("true" in _values(config, "bare") for config in configs) else None


def _linked_git_dir(worktree: Path) -> Path | None:
    pointer = _first_line(f"{worktree}/.git")
    if not pointer.startswith("gitdir:") or "\0" in pointer:
        return None
    return Path(true_path(worktree / pointer.removeprefix("gitdir:").strip()))


@lru_cache(maxsize=256)  # every hook asks, and paths are slow to make
def _ordinary_repository(directory: str) -> Repository:
    top, git_dir = Path(directory), Path(directory, ".git")
    return Repository(top, top, git_dir, git_dir)


def _values(config: str, key: str) -> list[str]:
    """Those of one key, in any section of a file in git's configuration format."""
    lines = re.findall(
        rf'^[ \t]*+{key}[ \t]*+=[ \t]*+"?([^"\n\0]+)', _start(config, _MAX_CONFIG_BYTES), re.M | re.I
    )
    return [value.strip() for value in lines]


def _first_line(path: str) -> str:
    return _start(path, _MAX_POINTER_BYTES).partition("\n")[0].strip()


def _start(path: str, size: int) -> str:
    if not os.path.isfile(path):  # opening a named pipe would wait for ever
        return ""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(size))
    except OSError:
        return ""
