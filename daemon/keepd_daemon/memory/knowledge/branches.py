"""Which entries come from a branch that is not merged into this one."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.git import git, try_git
from keepd_daemon.disk.reading import signature
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.project import CONTROL_PLANE, DEFAULT_MEMORY, OLDER_MEMORY, Project
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError

_SHORT = 7
_MAX_FILES_COMPARED = 200

_committed: Lookups[frozenset[str]] = Lookups()
_states: Lookups[str] = Lookups()


def branch_notes(project: Project, entries: Iterable[Entry], wait: float) -> dict[str, str]:
    """By id, what to say of each entry that may not hold here. `wait` is for each of git's answers."""
    repository, here = project.repository, project.branch()
    others = [entry for entry in entries if entry.branch not in ("", here)]
    if repository is None or not others:
        return {}
    recent = {commit.short_hash[:_SHORT] for commit in git_facts.history(project, wait).recent}
    others = [entry for entry in others if entry.origin.commit[:_SHORT] not in recent]
    worktree, head = repository.worktree, repository.head_version()
    if not all(entry.origin.apart for entry in others):  # one that came with a commit came with its branch
        ids = _committed.get((worktree, head), None, lambda: _committed_ids(worktree), wait) or frozenset()
        others = [entry for entry in others if entry.origin.apart or entry.origin.id not in ids]

    def state(branch: str, commit: str, wait: float) -> str | None:
        key = (worktree, head, branch, commit, signature(repository.common_dir / "refs/heads" / branch))
        return _states.get(key, None, lambda: _state(worktree, branch, commit), wait)

    notes: dict[tuple[str, str], str] = {}
    for branch, commit in dict.fromkeys((entry.branch, entry.origin.commit) for entry in others):
        if (found := state(branch, commit, wait)) is None:
            wait = 0  # git is slow, and the rest will be known at the next briefing
        notes[branch, commit] = (
            "" if found == "" else f"from branch {branch[:80]}, {found or 'maybe not merged here'}"
        )
    return {entry.id: note for entry in others if (note := notes[entry.branch, entry.origin.commit])}


def _committed_ids(worktree: Path) -> frozenset[str]:
    pattern, folders = "^<!-- keepd: end [0-9a-f]* on", (DEFAULT_MEMORY, OLDER_MEMORY, CONTROL_PLANE)
    found = try_git(
        worktree, "grep", "--no-color", "--no-line-number", "-hoG", pattern, "HEAD", "--", *folders
    )
    return frozenset(line.split()[-2] for line in (found or "").splitlines())


def _state(worktree: Path, branch: str, commit: str) -> str:
    """Empty if it is merged."""
    names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    tip = next(filter(None, (_commit_of(worktree, name) for name in names)), "")
    commit = commit and _commit_of(worktree, commit)
    if tip and not commit and _is_unstarted(worktree, branch):
        return "not merged here"
    if (commit or tip) and (_is_in(worktree, commit or tip) or _is_squashed(worktree, tip or commit)):
        return ""
    if tip:
        return "not merged here"
    return (
        ""
        if not commit and _was_merged(worktree, branch)
        else "which is gone and not known to be merged here"
    )


def _commit_of(worktree: Path, name: str) -> str:
    return (try_git(worktree, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}") or "").strip()


def _is_unstarted(worktree: Path, branch: str) -> bool:
    """A branch with no commit yet looks merged, though its work is only beginning."""
    last = try_git(worktree, "log", "-g", "-1", "--format=%gs", f"refs/heads/{branch}", "--") or ""
    return last.startswith("branch: Created from ") and not last.strip().endswith(f"/{branch}")


def _is_in(worktree: Path, commit: str) -> bool:
    """As it is, or rebased."""
    missing = try_git(worktree, "cherry", "HEAD", commit)
    return missing is not None and "+" not in missing


def _is_squashed(worktree: Path, tip: str) -> bool:
    """Whether one commit here makes the same change as the whole branch."""
    with contextlib.suppress(KeepdError):
        start, plain = (
            git(worktree, "merge-base", "HEAD", tip).strip(),
            ("--no-ext-diff", "--no-textconv", "--no-color"),
        )
        files = git(worktree, "diff", "--name-only", "-z", start, tip).split("\0")[:-1][:_MAX_FILES_COMPARED]
        whole = git(worktree, "diff", *plain, start, tip, "--", *files)
        since = git(
            worktree, "log", "-p", "-100", *plain, "--format=commit %H", f"{start}..HEAD", "--", *files
        )
        own, theirs = (
            git(worktree, "patch-id", "--stable", stdin=text.encode()).split() for text in (whole, since)
        )
        return bool(own) and own[0] in theirs
    return False


def _was_merged(worktree: Path, branch: str) -> bool:
    """By what is left of a deleted branch: a merge's subject, or this branch's reflog."""
    subjects = try_git(worktree, "log", "--merges", "-1000", "--format=%s", "HEAD", "--") or ""
    here = (try_git(worktree, "symbolic-ref", "-q", "HEAD") or "HEAD").strip()
    moves = try_git(worktree, "log", "-g", "-1000", "--format=%gs", here, "--") or ""
    return f"branch '{branch}'" in subjects or f"/{branch}\n" in subjects or f"merge {branch}: " in moves
