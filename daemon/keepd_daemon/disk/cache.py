"""Parsed files, kept for as long as they are unchanged and in use."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.disk.transaction import Change
from keepd_protocol.errors import KeepdError

IDLE_SECONDS = 15 * 60


class Cached[T](Struct):
    signature: Signature | None
    value: T | KeepdError
    used_at: float


class Growth[T](Struct, frozen=True):
    """For a value that can follow an outside append."""

    find: Callable[[StorePath, T], bytes | None]  # the new bytes, if nothing else has changed
    extend: Callable[[T, bytes], None]


class FileCache[T]:
    """Every `get` costs one stat, so an outside edit shows at once. `load` also handles a missing file."""

    def __init__(self, load: Callable[[StorePath], T], growth: Growth[T] | None = None) -> None:
        self._load = load
        self._growth = growth
        self._files: dict[str, Cached[T]] = {}
        self._lock = threading.Lock()
        _caches.append(self._drop_idle)

    def get(self, path: StorePath) -> T:
        return self.get_signed(path)[0]

    def get_or[Default](self, path: StorePath, default: Default) -> T | Default:
        """For a caller that passes over a file it cannot read, because another names it."""
        try:
            return self.get(path)
        except KeepdError:
            return default

    def get_signed(self, path: StorePath) -> tuple[T, Signature | None]:
        cached = self._if_current(path) or self._after_commit(path) or self._grown(path) or self._reload(path)
        cached.used_at = time.monotonic()
        if isinstance(cached.value, KeepdError):
            raise KeepdError(*cached.value.args)
        return cached.value, cached.signature

    def earlier(self, path: StorePath) -> T | None:
        """The last value, however stale: for a `load` that can reuse parts of it."""
        cached = self._files.get(path.location)
        return None if cached is None or isinstance(cached.value, KeepdError) else cached.value

    def warm(self, path: StorePath) -> None:
        """Do a first load now, so that a plan does not do it on the writer's thread."""
        if path.location not in self._files:
            self.get(path)

    def discard(self, path: StorePath) -> None:
        with self._lock:
            self._files.pop(path.location, None)

    def follow(self, change: Change, extend: Callable[[T, bytes], None]) -> None:
        """Keep up with a commit: extend the value after a pure append, else forget it."""
        with self._lock:
            cached = self._files.get(change.path)
            if cached is None or cached.signature == change.after:
                return
            if (
                change.appended
                and cached.signature == change.before
                and not isinstance(cached.value, KeepdError)
            ):
                extend(cached.value, change.appended)
                cached.signature = change.after
            else:
                del self._files[change.path]

    def _if_current(self, path: StorePath) -> Cached[T] | None:
        cached = self._files.get(path.location)
        return cached if cached and signature(path) == cached.signature else None

    def _after_commit(self, path: StorePath) -> Cached[T] | None:
        """If the writer is changing the file, `follow` is about to spare reading all of it again."""
        with _commit_lock if path.location in _changing else contextlib.nullcontext():
            return self._if_current(path)

    def _grown(self, path: StorePath) -> Cached[T] | None:
        cached = self._files.get(path.location)
        if self._growth is None or cached is None or isinstance(cached.value, KeepdError):
            return None
        known, now = cached.signature, signature(path)
        appended = self._growth.find(path, cached.value)
        with self._lock:
            undisturbed = (
                cached.signature == known and signature(path) == now and path.location not in _changing
            )
            if appended and undisturbed:
                self._growth.extend(cached.value, appended)
                cached.signature = now
        return self._after_commit(path)

    def _reload(self, path: StorePath) -> Cached[T]:
        before = signature(path)
        cached: Cached[T]
        try:
            cached = Cached(before, self._load(path), 0.0)
        except KeepdError as error:
            cached = Cached(before, error, 0.0)
        with self._lock:
            if signature(path) == before:
                self._files[path.location] = cached
        return cached

    def _drop_idle(self, unused_since: float) -> None:
        with self._lock:
            self._files = {path: file for path, file in self._files.items() if file.used_at > unused_since}


_caches: list[Callable[[float], None]] = []
_commit_lock = threading.RLock()
_changing: set[str] = set()


@contextlib.contextmanager
def changing(paths: Iterable[str]) -> Iterator[None]:
    """For the writer: while it commits and tells the caches, readers of these files wait."""
    with _commit_lock:
        _changing.update(paths)
        try:
            yield
        finally:
            _changing.clear()


def drop_idle_files(idle_seconds: float = IDLE_SECONDS) -> None:
    for drop_idle in _caches:
        drop_idle(time.monotonic() - idle_seconds)
