"""Pushing unasked: once when a conversation ends or goes quiet, and again after a failure.

A hook only notes that its project has a remote. What is due follows from the conversations' saved state,
so a push that was owed when the daemon stopped is made by the next one.
"""

import logging
import threading
import time
from pathlib import Path

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.pause import is_paused
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.queue import PushState
from keepd_daemon.remote.service import Remotes
from keepd_daemon.remote.table import RemoteError
from keepd_daemon.remote.target import has_remote
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import ErrorCode, KeepdError

MAX_RUNNING = 8
# The last snapshot is written in the background, and should be part of the push.
_SNAPSHOT_SECONDS = 5.0

log = logging.getLogger(__name__)


class Pusher:
    def __init__(self, home: Home, registry: Registry, remotes: Remotes) -> None:
        self._home, self._registry, self._remotes = home, registry, remotes
        self._queue = remotes.queue
        self._environments: dict[str, dict[str, str]] = {}  # they can hold a key, so they are never saved
        self._running: set[str] = set()

    def react(self, hook: HookCall) -> None:
        if has_remote(hook.project, hook.config):
            project = hook.project.id
            self.remember(project, hook.project.caller)
            self._queue.watch(project, hook.settings.push_quiet_seconds, hook.conversation.last_event_at)

    def remember(self, project: str, caller: Caller) -> None:
        """A key given in one caller's environment outlasts later callers that give none."""
        self._environments[project] = self._environments.get(project, {}) | caller.env

    def start_due(self) -> None:
        """On a timer. Each push gets a thread that nothing waits for, not even the daemon's exit."""
        projects, now = self._queue.projects, time.time()
        due = {name for name, found in projects.items() if found.queued and found.queued.next_attempt <= now}
        for conversation in self._registry.recent() if projects else []:
            state = projects.get(conversation.project_id)
            if state and _owes_push(conversation, state, now):
                due.add(conversation.project_id)
        ready = (name for name in due - self._running if not self._is_paused(name))
        for project in sorted(ready)[: MAX_RUNNING - len(self._running)]:
            self._running.add(project)
            threading.Thread(target=self._run, args=[project], name="push", daemon=True).start()

    def _is_paused(self, name: str) -> bool:
        project = self._find_project(name)
        return project is not None and is_paused(project)

    def _find_project(self, project_id: str) -> Project | None:
        caller = Caller("/", self._environments.get(project_id, {}), "hook")
        return find_project_by_id(Project(self._home, caller, Path("/"), None), ProjectId(project_id))

    def _run(self, name: str) -> None:
        started_at = time.time()
        try:
            if not self._push(name):
                self._queue.drop(name)
                self._environments.pop(name, None)
        except RemoteError as error:
            log.warning("A push failed: %s", error.message)
        except KeepdError as error:
            self._queue.failed(name, started_at, error)
        except Exception as error:
            log.exception("A push failed")
            fault = KeepdError(ErrorCode.INTERNAL, f"keepd failed unexpectedly ({type(error).__name__}).")
            self._queue.failed(name, started_at, fault)
        finally:
            self._running.discard(name)

    def _push(self, name: str) -> bool:
        """False if the project is gone or has no remote any more."""
        project = self._find_project(name)
        if project is None:
            return False
        config = load_config(project, REQUEST_WAIT)
        if not has_remote(project, config):
            return False
        self._remotes.push(project, config, progress=lambda _: None)
        return True


def _owes_push(conversation: Conversation, state: PushState, now: float) -> bool:
    if conversation.last_event_at < state.covered or now < state.not_before:
        return False
    patience = _SNAPSHOT_SECONDS * conversation.unsaved_work if conversation.ended else state.quiet_seconds
    return now - conversation.last_event_at >= patience
