"""What git says has left a worktree: files, symbols and scripts. Each commit is read once."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from keepd_daemon.disk.git import git, try_git
from keepd_daemon.drift.patches import removed_names
from keepd_daemon.projects.project import CONTROL_PLANE, DEFAULT_MEMORY, OLDER_MEMORY
from keepd_protocol.errors import KeepdError

MAX_COMMITS = 5000
MAX_PATCHES = 1000
UNCOMMITTED = 2**62  # the time of a change that is only in the worktree
MEMORY_FOLDERS = (DEFAULT_MEMORY, OLDER_MEMORY, CONTROL_PLANE)
# A changelog or the memory itself goes on naming a symbol long after it has gone.
_NOT_CODE = (
    "*.md",
    "*.mdx",
    "*.rst",
    "*.txt",
    "*.adoc",
    "CHANGE*",
    "*.lock",
    "*-lock.*",
    "*.min.js",
    "*.map",
)
CODE = ("--", ".", *(f":(exclude){pattern}" for pattern in (*_NOT_CODE, *MEMORY_FOLDERS)))
# A partial clone must not fetch what it lacks.
GIT_ENV = {"GIT_LITERAL_PATHSPECS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}

_COMMITS_PER_CALL = 200
_ADDED = "/"  # in place of a new name
_MOVES = ("-r", "-z", "-M", "-l3000", "--diff-filter=ADR")
_PATCH = ("-r", "-p", "-U0", "-M100%", "--diff-filter=DM")
_EMPTY_FILE = ("e69de29bb2d1d643", "473a0f4c3be8a936")  # in SHA-1 and SHA-256
_COMMIT_LINE = re.compile(r"^([0-9a-f]{40,64})$", re.M)


class Commit(NamedTuple):
    time: int
    id: str
    parents: list[str]


class Departure(Struct):
    """The last time that a name left."""

    new: str  # empty unless it was renamed
    time: int
    times: int = 1


class Commits:
    """For one thread at a time."""

    def __init__(self, worktree: Path) -> None:
        self._worktree = worktree
        self._commits: list[Commit] = []
        self._moves: dict[str, dict[str, str]] = {}
        self._names: dict[str, dict[str, str]] = {}
        self._visits: list[tuple[int, int]] = []
        self.partial = False  # the clone lacks some of its history

    def catch_up(self) -> bool:
        options = (f"-{MAX_COMMITS}", "--date-order", "--timestamp", "--parents", "--ignore-missing")
        rows = map(str.split, git(self._worktree, "rev-list", *options, "HEAD", "--").splitlines())
        self._commits = [Commit(int(time), commit, parents) for time, commit, *parents in rows]
        if not self._commits:
            return False
        self.partial = git(self._worktree, "rev-parse", "--is-shallow-repository").strip() == "true"
        reflog = try_git(
            self._worktree, "log", "-g", "-1000", "--date=unix", "--format=%gd %ct", "HEAD", "--"
        )
        self._visits = [(int(at), int(made)) for at, made in re.findall(r"\{(\d+)\} (\d+)", reflog or "")]
        return True

    def horizon(self, moment: float) -> float:
        """Commits before this were part of the code by then. A checkout may be far behind the calendar."""
        since = [made for at, made in self._visits if at >= moment]
        then = [made for at, made in self._visits if at < moment][:1]
        return min([moment, *(made + 1 for made in since + then)])

    def departed_files(self) -> dict[str, Departure]:
        self._moves = self._read(self._commits, self._moves, _MOVES, _moves_by_commit)
        return self._departures(self._moves, _moves(self._uncommitted(_MOVES).split("\0")).get("", {}))

    def departed_names(self, since: float) -> dict[str, Departure]:
        recent = [commit for commit in self._commits if commit.time >= since][:MAX_PATCHES]
        self._names = self._read(recent, self._names, (*_PATCH, *CODE), _names_by_commit)
        return self._departures(self._names, removed_names("\n" + self._uncommitted(_PATCH, CODE)))

    def _uncommitted(self, options: tuple[str, ...], paths: tuple[str, ...] = ("--",)) -> str:
        return try_git(self._worktree, "diff-index", *options, "HEAD", *paths, env=GIT_ENV) or ""

    def _read(
        self,
        commits: list[Commit],
        known: dict[str, dict[str, str]],
        options: tuple[str, ...],
        parse: Callable[[str], dict[str, dict[str, str]]],
    ) -> dict[str, dict[str, str]]:
        found = {commit.id: known[commit.id] for commit in commits if commit.id in known}
        unread = [commit for commit in commits if commit.parents and commit.id not in known]
        for start in range(0, len(unread), _COMMITS_PER_CALL):
            batch = unread[start : start + _COMMITS_PER_CALL]
            pairs = "".join(f"{commit.id} {commit.parents[0]}\n" for commit in batch).encode()
            try:
                output = git(self._worktree, "diff-tree", "--stdin", *options, stdin=pairs, env=GIT_ENV)
            except KeepdError:
                self.partial = True
                break
            found |= {commit.id: {} for commit in batch} | parse(output)
        return found

    def _departures(
        self, left: dict[str, dict[str, str]], uncommitted: dict[str, str]
    ) -> dict[str, Departure]:
        """A merge repeats what its branch did, and two branches may each take one file away."""
        found = {name: Departure(new, UNCOMMITTED) for name, new in uncommitted.items() if new != _ADDED}
        came_back: set[str] = set()
        for commit in self._commits:
            for name, new in left.get(commit.id, {}).items():
                if new == _ADDED:
                    if name in found and len(commit.parents) == 1:
                        came_back.add(name)
                elif name not in found:
                    found[name] = Departure(new, commit.time)
                elif name in came_back:
                    came_back.discard(name)
                    found[name].times += 1
                elif found[name].times == 1:
                    found[name].new = found[name].new or new
        return found


def _moves_by_commit(output: str) -> dict[str, dict[str, str]]:
    return _moves(output.split("\0"))


def _moves(fields: Iterable[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    commit = ""
    rest: Iterator[str] = iter(fields)
    for field in rest:
        if not field.startswith(":"):
            commit = field
            continue
        _, _, blob, _, status = field.split()
        old, new = next(rest), next(rest) if status.startswith("R") else _ADDED * (status == "A")
        # git pairs any two empty files.
        unrelated = blob.startswith(_EMPTY_FILE) and old.rpartition("/")[2] != new.rpartition("/")[2]
        if not old.startswith(MEMORY_FOLDERS):
            found.setdefault(commit, {})[old] = "" if unrelated else new
    return {commit: _with_new_endings(moves) for commit, moves in found.items()}


def _with_new_endings(moves: dict[str, str]) -> dict[str, str]:
    """README that gives way to README.md, or app.js to app.ts, is the same file however much it changed."""
    added: dict[str, list[str]] = {}
    for path in (path for path, new in moves.items() if new == _ADDED):
        added.setdefault(os.path.splitext(path)[0], []).append(path)
    heirs = ((path, added.get(os.path.splitext(path)[0], [])) for path, new in moves.items() if not new)
    return moves | {path: found[0] for path, found in heirs if len(found) == 1}


def _names_by_commit(output: str) -> dict[str, dict[str, str]]:
    parts = _COMMIT_LINE.split(output)
    return {commit: removed_names(patch) for commit, patch in zip(parts[1::2], parts[2::2], strict=True)}
