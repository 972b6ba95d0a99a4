"""What a daemon does to workspaces. Runs on one workspace take turns."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from keepd_daemon.canon import creating
from keepd_daemon.canon.applying import Applier
from keepd_daemon.canon.verifying import verify
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.writer import Writer
from keepd_protocol.canon import CanonApplied, CanonVerified
from keepd_protocol.errors import ErrorCode, KeepdError

VERIFY_WAIT_SECONDS = 10

Progress = Callable[[str], None]


class Canon:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._turns: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)

    def create(self, workspace: Workspace, env: Mapping[str, str]) -> tuple[list[str], str]:
        """The files that were missing, and the commit."""
        with self._turns[str(workspace)]:
            created = self._writer.commit(partial(creating.create_files, workspace=workspace))
            try:
                return created, creating.commit_files(workspace, env)
            except KeepdError as error:
                remedy = f"{error.remedy} The files are in place: `{workspace.command('init')}` commits them."
                raise KeepdError(error.code, error.message, remedy.strip()) from None

    def apply(
        self, workspace: Workspace, only: str, env: Mapping[str, str], progress: Progress
    ) -> CanonApplied:
        with self._turns[str(workspace)]:
            self._prepare(workspace, env)
            return Applier(workspace, only, progress).apply(self._writer, env)

    def preview(self, workspace: Workspace, only: str, progress: Progress) -> CanonApplied:
        with self._turns[str(workspace)]:
            return Applier(workspace.require(), only, progress).preview()

    def verify(self, workspace: Workspace, env: Mapping[str, str], progress: Progress) -> CanonVerified:
        turn = self._turns[str(workspace)]
        # The caller may be a git hook of the very run that it would wait for.
        if not turn.acquire(timeout=VERIFY_WAIT_SECONDS):
            raise KeepdError(
                ErrorCode.BUSY, f"keepd is at work in {workspace}.", "Verify when it has finished."
            )
        try:
            self._prepare(workspace, env)
            return verify(workspace, self._writer, env, progress)
        finally:
            turn.release()

    def _prepare(self, workspace: Workspace, env: Mapping[str, str]) -> None:
        """The first claim makes the default workspace, but not its repository: a hook has no time for git."""
        if workspace.require().is_default and not (workspace.root / ".git").exists():
            self.create(workspace, env)
