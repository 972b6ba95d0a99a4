"""Hearing of outside changes below the folders that are indexed."""

import logging
import os
import stat
import threading
from collections.abc import Callable, Iterable

_TICK_MS = 250
_QUIET_MS = 150  # the thread wakes this often, even when nothing happens
_RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Watcher:
    """One thread and one set of watches for all projects. Whatever it does not cover is scanned instead."""

    def __init__(self, on_change: Callable[[Iterable[str]], None], on_gap: Callable[[], None]) -> None:
        self._on_change = on_change
        self._on_gap = on_gap  # events may have been missed
        self._wanted: frozenset[str] = frozenset()
        self._covered: dict[str, int | None] = {}  # each root's identity when the watches were set
        self._rearm = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="watcher", daemon=True)

    def covers(self, roots: Iterable[str]) -> bool:
        """A root that appears or is replaced sends no event. It is noticed here, so that nothing polls."""
        covered = self._covered
        for root in roots:
            if root not in covered:
                return False
            if _identity(root) != covered[root]:
                if self._covered is covered:
                    self._rearm.set()
                return False
        return True

    def watch(self, roots: Iterable[str]) -> None:
        """These folders from now on, whether they exist yet or not. One caller at a time."""
        if (wanted := frozenset(roots)) != self._wanted:
            self._wanted = wanted
            self._rearm.set()
            if not self._thread.ident:
                self._thread.start()

    def close(self) -> None:
        self._stopping = True
        self._rearm.set()
        if self._thread.ident:
            self._thread.join(1)

    def _serve(self) -> None:
        warned = False
        while not self._stopping:
            self._rearm.clear()
            try:
                self._follow(self._wanted)
            except (OSError, RuntimeError) as error:
                self._covered = {}
                if isinstance(error, FileNotFoundError):  # it went while the watches were being set
                    self._rearm.wait(_TICK_MS / 1000)
                    continue
                if not warned:
                    log.warning("Folders cannot be watched, so queries scan them: %s", error)
                warned = True
                self._rearm.wait(_RETRY_SECONDS)
            self._covered = {}

    def _follow(self, roots: frozenset[str]) -> None:
        """Until the roots change, one of them goes, or `covers` finds one that is new."""
        identities = {root: _identity(root) for root in roots}
        present = [root for root, identity in identities.items() if identity is not None]
        if not present:
            self._rearm.wait(_RETRY_SECONDS if roots else None)
            return
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        for changes in watchfiles.watch(
            *present,
            watch_filter=None,
            debounce=_TICK_MS,
            step=_QUIET_MS,
            stop_event=self._rearm,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=False,
        ):
            paths = {path for _, path in changes}
            if not self._covered:
                self._on_gap()
                self._covered = identities
            if paths:
                self._on_change(paths)
            # A folder made again at once can have its old inode, but its deletion is reported.
            deleted = (path for change, path in changes if change is watchfiles.Change.deleted)
            if not roots.isdisjoint(deleted):
                return


def _identity(root: str) -> int | None:
    try:
        status = os.stat(root)
    except OSError:
        return None
    return status.st_ino if stat.S_ISDIR(status.st_mode) else None
