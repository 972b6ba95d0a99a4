"""Committing some of a workspace's changes, and nothing else that its user has staged or edited."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.git import USUAL_SECONDS, git, git_bytes, try_git, user_variables
from keepd_protocol.errors import ErrorCode, KeepdError

COMMIT_SECONDS = 600  # hooks and signing run within it
INDEX_LOCK_SECONDS = 2.0
_ABANDONED_INDEX_SECONDS = 24 * 3600
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_MARKS_IN_REFTABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")

# Given git's version of a file, that version with keepd's changes; None if that is the file on disk.
Share = Callable[[bytes | None], bytes | None]
_Entries = dict[str, tuple[str, str]]  # path, to mode and object id


class Repository:
    """Paths are relative to the workspace."""

    def __init__(self, workspace: Workspace, caller_env: Mapping[str, str]) -> None:
        self._env = user_variables(caller_env)
        try:
            questions = ("--show-toplevel", "--absolute-git-dir", "--show-prefix")
            found = git(str(workspace), "rev-parse", *questions, env=self._env)
        except KeepdError as error:
            remedy = error.remedy or f"If it is not in a git repository, run `{workspace.command('init')}`."
            raise KeepdError(error.code, error.message, remedy) from None
        self._top, git_dir, self._prefix = found.split("\n")[:3]
        self._git_dir = Path(git_dir)

    def check_calm(self) -> None:
        """A commit now would conclude the user's merge, or land in the middle of their rebase."""
        unfinished = [work for name, work in _UNFINISHED.items() if self._has_mark(name)]
        if unfinished or self._git("ls-files", "--unmerged"):
            work = unfinished[0] if unfinished else "merge"
            message = f"A {work} is in progress in {self._top}."
            raise KeepdError(ErrorCode.CONFLICT, message, f"Finish or abort the {work}.")

    def committed(self, path: str) -> bytes | None:
        return self._read(self._in_head([self._prefix + path]), self._prefix + path)

    def ignored(self, paths: Iterable[str]) -> list[str]:
        options = ("-z", "--others", "--ignored", "--exclude-standard")
        listed = self._git("ls-files", *options, "--", *(self._prefix + path for path in paths))
        return [path.removeprefix(self._prefix) for path in listed.split("\0") if path]

    def commit(self, message: str, paths: Collection[str], shares: Mapping[str, Share] | None = None) -> str:
        """The new commit's id, or nothing if there was no change. Files that git ignores are left out."""
        ignored = self.ignored(paths)
        wanted = {self._prefix + path: (shares or {}).get(path) for path in paths if path not in ignored}
        while wanted:
            head = self._head()
            try:
                return self._commit_on(head, message, wanted)
            except KeepdError:
                # A commit begun by a daemon that was then killed may have landed meanwhile.
                if self._head() == head:
                    raise
        return ""

    def _git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        timeout: float = USUAL_SECONDS,
    ) -> str:
        return git(self._top, *arguments, stdin=stdin, env=self._env | (env or {}), timeout=timeout)

    def _has_mark(self, name: str) -> bool:
        """A reftable holds some of the marks that are otherwise files."""
        in_table = name in _MARKS_IN_REFTABLE and (self._git_dir / "reftable").is_dir()
        return bool(self._resolve(name)) if in_table else (self._git_dir / name).exists()

    def _commit_on(self, head: str, message: str, paths: dict[str, Share | None]) -> str:
        """The commit is made from an index of its own, as `git commit --only` does."""
        self.check_calm()
        self._await_index()
        self._remove_abandoned_indexes()
        index = self._git_dir / f"keepd-index-{os.urandom(6).hex()}"
        env = {"GIT_INDEX_FILE": str(index)}
        try:
            if head:
                self._git("read-tree", "--reset", f"--index-output={index}", head)
            self._stage(paths, self._in_head(paths), env)
            if head and not self._git("diff-index", "--cached", "--name-only", head, env=env):
                return ""
            self._check_identity()
            staged = self._entries("ls-files", "--stage", "-z", "--", *paths)
            # Staged first, so that a crash right after the commit leaves the user's index in step with it.
            self._stage(paths, staged, {})
            try:
                self._run_commit(head, message, env)
            except KeepdError:
                if self._head() == head:
                    self._set_entries({path: staged.get(path) for path in paths}, {})
                raise
            return self._head()
        finally:
            with contextlib.suppress(OSError):  # the commit stands, and a later one removes what is left
                index.unlink()

    def _run_commit(self, head: str, message: str, env: dict[str, str]) -> None:
        if self._head() != head:
            raise KeepdError(ErrorCode.CONFLICT, f"Another commit was made in {self._top} meanwhile.")
        try:
            self._git("commit", "--quiet", "--message", message, env=env, timeout=COMMIT_SECONDS)
        except KeepdError as error:
            remedy = error.remedy or "If a commit hook or signing failed, put right what it objects to."
            raise KeepdError(error.code, error.message.rstrip(), remedy) from None

    def _stage(self, paths: dict[str, Share | None], bases: _Entries, env: dict[str, str]) -> None:
        partial: dict[str, tuple[str, str] | None] = {}
        for path, share in paths.items():
            if share and (data := share(self._read(bases, path))) is not None:
                blob = self._git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data).strip()
                partial[path] = (bases[path][0] if path in bases else "100644", blob)
        whole = "".join(f"{path}\0" for path in paths if path not in partial)
        self._git("update-index", "--add", "--remove", "-z", "--stdin", stdin=whole.encode(), env=env)
        self._set_entries(partial, env)

    def _set_entries(self, entries: Mapping[str, tuple[str, str] | None], env: dict[str, str]) -> None:
        if lines := "".join(f"{entry[0]} {entry[1]}\t{path}\0" for path, entry in entries.items() if entry):
            self._git("update-index", "-z", "--index-info", stdin=lines.encode(), env=env)
        if absent := "".join(f"{path}\0" for path, entry in entries.items() if entry is None):
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=absent.encode(), env=env)

    def _in_head(self, paths: Iterable[str]) -> _Entries:
        return self._entries("ls-tree", "-z", "HEAD", "--", *paths) if self._head() else {}

    def _entries(self, *command: str) -> _Entries:
        """`ls-tree` gives mode, type and id; `ls-files --stage` gives mode, id and stage."""
        rows = (row.partition("\t") for row in self._git(*command).split("\0") if row)
        return {path: (about.split()[0], max(about.split(), key=len)) for about, _, path in rows}

    def _read(self, entries: _Entries, path: str) -> bytes | None:
        if path not in entries:
            return None
        return git_bytes(
            self._top, "cat-file", "--filters", f"--path={path}", entries[path][1], env=self._env
        )

    def _head(self) -> str:
        return self._resolve("HEAD")

    def _resolve(self, name: str) -> str:
        return (try_git(self._top, "rev-parse", "--quiet", "--verify", name, env=self._env) or "").strip()

    def _check_identity(self) -> None:
        try:
            for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
                self._git("var", role)
        except KeepdError:
            raise KeepdError(
                ErrorCode.GIT_FAILED,
                f"git has no identity to commit with in {self._top}.",
                "Run `git config --global user.name NAME` and `git config --global user.email EMAIL`.",
            ) from None

    def _await_index(self) -> None:
        """Editors take the lock for a moment, many times a minute."""
        lock = self._git_dir / "index.lock"
        give_up_at = time.monotonic() + INDEX_LOCK_SECONDS
        while lock.exists():
            if time.monotonic() > give_up_at:
                raise KeepdError(
                    ErrorCode.BUSY,
                    f"{lock} exists: another git command is running, or one crashed.",
                    "Let it finish, or delete that file if none is running.",
                )
            time.sleep(0.02)

    def _remove_abandoned_indexes(self) -> None:
        """Not a recent one: the git that a killed daemon started may still be committing from it."""
        for index in self._git_dir.glob("keepd-index-*"):
            with contextlib.suppress(OSError):
                if time.time() - index.stat().st_mtime > _ABANDONED_INDEX_SECONDS:
                    index.unlink()
