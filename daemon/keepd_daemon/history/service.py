"""The way in to history. The catalog and the index are opened at their first use."""

import contextlib
import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.history.archive import archive_folder
from keepd_daemon.projects.home import Home
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache


STATUS_TIMEOUT_SECONDS = 0.3

log = logging.getLogger(__name__)


def silent(text: str) -> None:
    """For work whose progress nobody watches."""


class _DeadlineExceeded(Exception):
    pass


class History:
    """One lock orders every use of the cache and every change to the archive."""

    def __init__(self, home: Home, stopping: threading.Event) -> None:
        self.home = home
        self.archive = archive_folder(home)
        self._folder = (home.state / "history-index").location
        self._stopping = stopping
        self._lock = threading.RLock()
        self._cache: Cache | None = None
        self.awaits_rebuild = False

    @property
    def exists(self) -> bool:
        """Until something is kept, nothing is created or loaded."""
        return self.archive.is_dir() or os.path.isdir(self._folder)

    def use[T](self, work: Callable[[Cache], T], progress: Callable[[str], None] = silent) -> T:
        """Runs the work on a cache that is up to date. If that proves damaged, again on a new one."""

        def report(text: str) -> None:
            self.check_running()
            progress(text)

        with self._lock:
            for _ in range(3):
                try:
                    self._cache = self._cache or self._open()
                    self._cache.scan(report)
                    return work(self._cache)
                except BaseException as error:
                    if not _is_fault_of_cache(error):
                        raise
                    cause = str(error)[:200]
                    log.info("Building the index of history anew: %s", cause)
                    self.drop_cache()
        message = f"The index of history in {self._folder} cannot be built: {cause}."
        raise KeepdError(ErrorCode.WRITE_FAILED, message, "Check free space and permissions, then try again.")

    def try_use[T](self, work: Callable[[Cache], T]) -> T | None:
        """Like `use`, but return None unless the cache is ready within STATUS_TIMEOUT_SECONDS."""
        deadline = time.monotonic() + STATUS_TIMEOUT_SECONDS

        def check_deadline(text: str) -> None:
            if time.monotonic() > deadline:
                raise _DeadlineExceeded

        if not self._lock.acquire(timeout=STATUS_TIMEOUT_SECONDS):
            return None
        try:
            return self.use(work, check_deadline)
        except _DeadlineExceeded:
            self.awaits_rebuild = True
            return None
        finally:
            self._lock.release()

    def if_ready[T](self, work: Callable[[Cache], T]) -> T | None:
        """For a hook. None if the cache is closed, busy or damaged."""
        if not self._lock.acquire(timeout=0.005):
            return None
        try:
            return work(self._cache) if self._cache else None
        except BaseException as error:
            if not _is_fault_of_cache(error):
                raise
            return None
        finally:
            self._lock.release()

    def drop_cache(self) -> None:
        with self._lock:
            self.close()
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextlib.contextmanager
    def rewrite_files(self, names: Collection[str]) -> Iterator[None]:
        """Wrap a change that removes text from the archive files `names`.

        Their text leaves the cache first, so that a crash after the change leaves none of it.
        """
        if not names:
            yield
            return
        with self._lock:
            if self.exists:
                self.use(lambda cache: cache.remove_files(names))
            self.awaits_rebuild = True  # in case the change fails
            yield
            if cache := self._cache:
                cache.own_change()
                self.use(partial(_follow_files, names))

    def warm_up(self) -> None:
        self.awaits_rebuild = False
        self.use(lambda cache: cache.commit())

    def check_running(self) -> None:
        if self._stopping.is_set():
            raise KeepdError(ErrorCode.STOPPING, "The daemon is stopping.", "Try again.")

    def close(self) -> None:
        with self._lock:
            cache, self._cache = self._cache, None
            if cache:
                with contextlib.suppress(OSError, ValueError, sqlite3.Error):
                    cache.close()

    def _open(self) -> Cache:
        from keepd_daemon.history.cache import Cache

        return Cache(self.archive, self._folder)


def _follow_files(names: Collection[str], cache: Cache) -> None:
    for name in names:
        cache.follow(name)
    cache.commit()


def _is_fault_of_cache(error: BaseException) -> bool:
    """On damaged files tantivy raises ValueError, or panics, with a class that cannot be imported."""
    return isinstance(error, OSError | ValueError | sqlite3.Error) or type(error).__name__ == "PanicException"
