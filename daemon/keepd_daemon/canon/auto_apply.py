"""`canon_auto_apply`: applying a batch once every claim in it has a decision, whoever made it."""

import logging
import math
import os
import threading
import time
from collections.abc import Mapping

from msgspec import Struct

from keepd_daemon.canon.batch import Batch
from keepd_daemon.canon.checkpoint import check_lock
from keepd_daemon.canon.claims.inbox import ClaimProposals
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.service import Canon
from keepd_daemon.canon.workspace import CHECKPOINT, Workspace, configured_workspace
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.disk.failures import Failures
from keepd_daemon.disk.git import user_variables
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.disk.transaction import Change, Transaction
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import CONFIG_NAME, find_project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError

RETRY_SECONDS = 300.0

log = logging.getLogger(__name__)


class _Seen(Struct):
    signature: Signature | None
    due: float = 0.0


class AutoApply:
    def __init__(self, canon: Canon, home: Home, failures: Failures) -> None:
        self._canon = canon
        self._home = home
        self._failures = failures
        self._folders: set[str] = set()
        self._seen: dict[str, _Seen] = {}
        self._variables: dict[str, dict[str, str]] = {}
        self._worker: threading.Thread | None = None

    def watch(self, folder: str) -> None:
        """A project whose own settings may ask for it. The global ones are always looked at."""
        self._folders.add(folder)

    def note_caller(self, workspace: Workspace, env: Mapping[str, str]) -> None:
        """Nobody asks for this commit, so it is made as by whoever last worked with the workspace."""
        if variables := user_variables(env):
            self._variables[str(workspace)] = variables

    def watch_conversation(self, hook: HookCall) -> None:
        if hook.settings.canon_auto_apply:
            self.watch(str(hook.project.base))

    def watch_settings(self, change: Change) -> None:
        folder, name = os.path.split(change.path)
        if name == CONFIG_NAME:
            self.watch(folder)

    def proposals(self, context: ReviewContext) -> ClaimProposals:
        """The inbox's claims. A decision there may lead to a commit, which is then made as this caller."""
        settings = context.config.settings
        if settings.canon_auto_apply and (workspace := configured_workspace(context.project, settings)):
            self.note_caller(workspace, context.project.caller.env)
        return ClaimProposals(context)

    def poll(self) -> None:
        """On a timer, so git's work is left to another thread."""
        if self._worker and self._worker.is_alive():
            return
        for workspace in self._workspaces():
            for path in [workspace.path(CHECKPOINT), *workspace.pending_files()]:
                if self._is_due(path):
                    self._worker = threading.Thread(
                        target=self._apply, args=(workspace, path), name="canon", daemon=True
                    )
                    self._worker.start()
                    return

    def _workspaces(self) -> list[Workspace]:
        found: dict[str, Workspace] = {}
        for folder in [str(self._home.path), *self._folders]:
            try:
                project = find_project(self._home, Caller(folder))
            except KeepdError:
                self._folders.discard(folder)
                continue
            settings = load_config(project, HOOK_WAIT).settings
            if not settings.canon_auto_apply:
                self._folders.discard(folder)
            elif workspace := configured_workspace(project, settings):
                found[str(workspace)] = workspace
        return list(found.values())

    def _is_due(self, path: StorePath) -> bool:
        """A file must look the same twice, since its author may be halfway through."""
        now, seen = signature(path), self._seen.get(path.location)
        if seen is None or seen.signature != now:
            self._seen[path.location] = _Seen(now)
            return False
        return now is not None and seen.due <= time.monotonic()

    def _apply(self, workspace: Workspace, path: StorePath) -> None:
        seen = self._seen[path.location]
        seen.due = math.inf
        try:
            if workspace.path(CHECKPOINT).exists() and not check_lock(Transaction(), workspace):
                self._wait_before_retrying(workspace)  # another applier is at work, and took no lock
            elif path.relative == CHECKPOINT or _is_fully_curated(path):
                self._canon.apply(
                    workspace, path.name, self._variables.get(str(workspace), {}), lambda _: None
                )
        except KeepdError as error:
            # Filed under keepd's own folder, so that the next briefing of any project tells of it.
            self._failures.record(
                str(self._home.state / "canon"), f"Canon was not applied by itself: {error}"
            )
            self._wait_before_retrying(workspace)
        except Exception:
            log.exception("Applying canon failed")
            self._wait_before_retrying(workspace)

    def _wait_before_retrying(self, workspace: Workspace) -> None:
        for path in [workspace.path(CHECKPOINT), *workspace.pending_files()]:
            self._seen[path.location] = _Seen(signature(path), time.monotonic() + RETRY_SECONDS)


def _is_fully_curated(path: StorePath) -> bool:
    sections = Batch(Document(path).file.text).sections
    # A private or unreadable claim never reaches the inbox, so nobody is about to decide on it.
    return all(
        section.claim.curated or section.claim.private or section.claim.read_error for section in sections
    )
