"""The projects that have a remote, and the pushes that failed and wait to be tried again.

The files are what is sent, so a project waits at most once, and the queue holds no text and no key.
"""

import contextlib
import threading
import time

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem
from keepd_protocol.remote import QueuedPush

MAX_PROJECTS = 500
FIRST_RETRY_SECONDS = 5
LONGEST_RETRY_SECONDS = 3600


class PushState(Struct, frozen=True):
    quiet_seconds: int
    covered: float  # conversations that last spoke before this have had their push, or its first attempt
    last_push: float | None = None
    queued: QueuedPush | None = None
    not_before: float = 0  # the server's Retry-After
    held_back: tuple[str, ...] = ()  # the entries in which the last push found a credential


class SavedQueue(State):
    projects: dict[str, PushState] = {}  # by project id


class Queue:
    def __init__(self, path: StorePath, writer: Writer) -> None:
        self._path, self._writer = path, writer
        self._lock = threading.Lock()
        # Replaced and never changed, so that readers need no lock.
        self.projects: dict[str, PushState] = {}
        self.problems: list[Problem] = []
        try:
            self.projects = (read_state(path, SavedQueue) or SavedQueue()).projects
        except KeepdError as error:
            self.problems.append(Problem(error.message, f"{error.remedy} Then run `keepd daemon stop`."))

    def watch(self, project: str, quiet_seconds: int, since: float) -> None:
        with self._lock:
            state = self.projects.get(project) or PushState(quiet_seconds, since)
            self._set(project, replace(state, quiet_seconds=quiet_seconds))

    def drop(self, project: str) -> None:
        with self._lock:
            self._set(project, None)

    def succeeded(self, project: str, started_at: float, held_back: list[str]) -> None:
        with self._lock:
            if state := self.projects.get(project):
                pushed = PushState(state.quiet_seconds, started_at, time.time(), held_back=tuple(held_back))
                self._set(project, pushed)

    def failed(self, project: str, started_at: float, error: KeepdError, retry_after: float = 0) -> None:
        now = time.time()
        with self._lock:
            if state := self.projects.get(project):
                since, attempts = (state.queued.since, state.queued.attempts) if state.queued else (now, 0)
                not_before = now + min(retry_after, LONGEST_RETRY_SECONDS)
                due = max(now + backoff(attempts + 1), not_before)
                queued = QueuedPush(since, attempts + 1, due, Problem(error.message, error.remedy))
                self._set(project, replace(state, covered=started_at, queued=queued, not_before=not_before))

    def flush(self) -> None:
        """Return once the queue is on disk. A failure is the writer's to report."""
        with contextlib.suppress(KeepdError):
            self._writer.commit(self._save)

    def _set(self, project: str, state: PushState | None) -> None:
        if self.projects.get(project) == state:
            return
        others = [item for item in self.projects.items() if item[0] != project]
        # Past the limit, the longest unused goes first, and one that waits last.
        others.sort(key=lambda item: (item[1].queued is not None, item[1].covered))
        self.projects = dict(others[1 - MAX_PROJECTS :]) | ({project: state} if state else {})
        with contextlib.suppress(KeepdError):  # stopping
            self._writer.submit(self._save)

    def _save(self, transaction: Transaction) -> None:
        if not self.problems:
            write_state(transaction, self._path, SavedQueue(self.projects))


def backoff(attempts: int) -> float:
    return float(min(FIRST_RETRY_SECONDS * 2 ** min(attempts - 1, 20), LONGEST_RETRY_SECONDS))
