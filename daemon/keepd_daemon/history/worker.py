"""History's own thread: it opens the index at the start, follows live conversations, and expires old ones."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib import import_module

from keepd_daemon.disk.transaction import Change
from keepd_daemon.history.deletion import ConversationDeleter
from keepd_daemon.history.hooks import Live
from keepd_daemon.history.service import History
from keepd_daemon.projects.project import CONFIG_NAME, Project
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError

EXPIRY_SECONDS = 6 * 3600

log = logging.getLogger(__name__)


class HistoryWorker:
    def __init__(
        self, history: History, live: Live, deleter: ConversationDeleter, migrate: Callable[[], None]
    ) -> None:
        self._migrate = migrate
        self._history, self._live, self._deleter = history, live, deleter
        self._anywhere = Project(history.home, Caller("/"), history.home.path, None)
        self._pool = ThreadPoolExecutor(1, "history")
        self._job: Future[None] | None = None
        self._expires_at = 0.0
        self._closed = False
        if history.exists:
            import_module("keepd_daemon.history.cache")  # or the first search would wait for the engine

    def start_due(self) -> None:
        if self._closed or (self._job and not self._job.done()):
            return
        if self._expires_at < time.time():
            self._job = self._pool.submit(_logging, self._tidy)
        elif self._live.is_due:
            self._job = self._pool.submit(_logging, partial(self._live.catch_up, only_due=True))
        elif self._history.awaits_rebuild:
            self._job = self._pool.submit(_logging, self._history.warm_up)

    def on_change(self, change: Change) -> None:
        """A retention that was just set takes effect at once."""
        if change.path.endswith(CONFIG_NAME):
            self._expires_at = 0.1

    def _tidy(self) -> None:
        is_first, self._expires_at = not self._expires_at, time.time() + EXPIRY_SECONDS
        self._migrate()
        if self._history.exists:
            self._history.warm_up()
            if is_first:
                self._live.resume_watching(self._anywhere)
        self._deleter.expire_conversations(self._anywhere)

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown()
        _logging(self._live.close)
        self._history.close()


def _logging(work: Callable[[], object]) -> None:
    try:
        work()
    except KeepdError as error:
        log.warning("History was not brought up to date: %s", error.message)
    except Exception:
        log.exception("History's worker failed")
