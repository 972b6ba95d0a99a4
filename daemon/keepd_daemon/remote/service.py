"""Running pushes and pulls, one at a time for each project, and saying how the remote stands."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from keepd_daemon.disk.writer import Writer
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.cks_queue import queue_paths, queue_problems
from keepd_daemon.remote.connect import open_table
from keepd_daemon.remote.pull import Pull
from keepd_daemon.remote.push import Push
from keepd_daemon.remote.queue import Queue
from keepd_daemon.remote.table import RemoteError
from keepd_daemon.remote.target import find_target, has_remote
from keepd_daemon.text.credentials.own_patterns import masking_also
from keepd_daemon.text.dates import clock
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem
from keepd_protocol.remote import Pulled, Pushed, RemoteStatus

MAX_WAIT_FOR_TURN = 120
MAX_NAMED_ENTRIES = 5


class Remotes:
    """`push` and `pull` wait on the network, so they are for threads that nothing else waits for."""

    def __init__(self, home: Home, writer: Writer) -> None:
        self.queue = Queue(home.state / "remote" / "queue.json", writer)
        self._writer = writer
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def push(self, project: Project, config: Config, progress: Callable[[str], None]) -> Pushed:
        """A failure of the remote queues the push."""
        target = find_target(project, config)
        name = project.id
        with self._turn(project), masking_also(lambda: config.settings.secret_patterns):
            started_at = time.time()
            self.queue.watch(name, config.settings.push_quiet_seconds, started_at)
            try:
                with open_table(target) as table:
                    pushed = Push(project, target, table, self._writer, progress).run()
                self.queue.succeeded(name, started_at, pushed.withheld.credentials)
                pushed.warnings = _credential_warnings(pushed.withheld.credentials)
                return pushed
            except RemoteError as error:
                self.queue.failed(name, started_at, error, error.retry_after)
                raise RemoteError(error.message, f"{error.remedy} The push is queued.") from None
            finally:
                self.queue.flush()

    def pull(self, project: Project, config: Config, progress: Callable[[str], None]) -> Pulled:
        target = find_target(project, config)
        with self._turn(project), open_table(target) as table:
            return Pull(project, target, table, self._writer, progress).run()

    def status(self, project: Project, config: Config) -> RemoteStatus:
        """Quick enough for a briefing. What waits for trust is among the configuration's own problems."""
        target = state = None
        problems = []
        if has_remote(project, config):
            state = self.queue.projects.get(project.id)
            problems += self.queue.problems
            try:
                target = find_target(project, config)
            except KeepdError as error:
                problems.append(Problem(f"Nothing can be pushed. {error.message}", error.remedy))
        queued = state.queued if state else None
        if queued:
            since = clock(queued.since)
            message = f"A push to the remote is queued, and has failed since {since}. {queued.error.message}"
            remedy = f"{queued.error.remedy} keepd keeps trying; `keepd remote push` tries now."
            problems.append(Problem(message, remedy))
        if state:
            problems += _credential_warnings(state.held_back)
        uploads = queue_paths(project)
        problems += queue_problems(uploads, target)
        return RemoteStatus(
            kind=target.kind if target else None,
            remote=target.shown if target else None,
            org_id=config.settings.org_id,
            project_id=config.settings.project_id,
            key_source=target.key_source if target else None,
            last_push=state.last_push if state else None,
            queued=queued,
            cks_queue=len(uploads),
            problems=problems,
        )

    @contextlib.contextmanager
    def _turn(self, project: Project) -> Iterator[None]:
        lock = self._turns[project.id]
        if not lock.acquire(timeout=MAX_WAIT_FOR_TURN):
            raise KeepdError(ErrorCode.BUSY, "Another push or pull of this project is running.", "Try again.")
        try:
            yield
        finally:
            lock.release()


def _credential_warnings(ids: Sequence[str]) -> list[Problem]:
    named = ", ".join(ids[:MAX_NAMED_ENTRIES]) + " and more" * (len(ids) > MAX_NAMED_ENTRIES)
    message = f"Entries that hold a credential are not pushed: {named}."
    remedy = "Find each with `keepd show ID`, remove the credential or tag it private, then push again."
    return [Problem(message, remedy)] if ids else []
