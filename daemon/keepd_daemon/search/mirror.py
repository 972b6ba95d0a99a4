"""Keeping something in memory in step with the files of some collections."""

import contextlib
import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.allocator import return_free_memory
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.entries.store import Collection
from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.paths import is_entry_file
from keepd_daemon.search.cache import IndexCache, ReadFile
from keepd_protocol.errors import KeepdError

Progress = Callable[[str], None]

UNWATCHED_SCAN_SECONDS = 0.5
# A hook waits this long for an entry that was added a moment ago. Longer work goes on without it.
BRIEF_WORK_SECONDS = 0.05
SMALL_BYTES = 64 * 1024  # indexed within that time
_PROGRESS_SECONDS = 0.2

log = logging.getLogger(__name__)


class File(Struct, frozen=True):
    path: StorePath
    collection: Collection
    signature: Signature | None


class Mirror(ABC):
    """Events are hints and the disk is the truth: a hint only says which signature to look at."""

    def __init__(self, cache: IndexCache | None = None) -> None:
        self.lock = threading.RLock()  # held to change the mirror, and to read it
        self.collections: list[Collection] = []
        self.roots: tuple[str, ...] = ()  # of the collections
        self.files: dict[str, File] = {}
        self.unreadable: dict[str, str] = {}  # path to cause
        self.closed_folders: list[KeepdError] = []
        self.loaded = False
        self.is_small = False  # not known until it is loaded
        self.used_at = time.monotonic()
        self._cache = cache
        self._busy_since = 0.0
        self._hints: set[str] = set()
        self._scan_wanted = True
        self._scanned_at = 0.0
        self._status = ""
        self._reported_at = 0.0
        self._progress: Progress | None = None

    @abstractmethod
    def _read(self, file: File) -> None:
        """Take in a new or changed file. Raises KeepdError."""

    @abstractmethod
    def _drop(self, path: str) -> None: ...

    @abstractmethod
    def _commit(self, files: list[ReadFile], read_at: float) -> Iterable[str]:
        """Returns the paths of those that could not be indexed whole."""

    def hint(self, path: str) -> None:
        """Something happened at this path. Takes no lock, since the writer calls it."""
        if not path.startswith(self.roots):  # every write is told to every project's mirrors
            return
        if path in self.files or any(_may_hold(collection, path) for collection in self.collections):
            self._hints.add(path)

    def get_signature(self, path: str) -> Signature | None:
        """Return the signature that the file at `path` had when it was last read."""
        file = self.files.get(path)
        return file.signature if file else None

    def want_scan(self, unless_within: float = 0.0) -> None:
        """Unless the last was that many seconds ago, or fewer."""
        if time.monotonic() - self._scanned_at >= unless_within:
            self._scan_wanted = True

    def is_behind(self, watched: bool) -> bool:
        if self._busy_since or self._hints or self._scan_is_due(watched):
            return True
        return self._cache is not None and self._cache.is_disturbed()

    @property
    def in_long_work(self) -> bool:
        return 0 < self._busy_since < time.monotonic() - BRIEF_WORK_SECONDS

    @contextlib.contextmanager
    def held(self, progress: Progress | None = None) -> Iterator[None]:
        """The lock, with word of whoever is loading meanwhile."""
        while not self.lock.acquire(timeout=_PROGRESS_SECONDS):
            if progress:
                progress(self._status)
        try:
            yield
        finally:
            self.lock.release()

    def refresh(self, collections: list[Collection], watched: bool, progress: Progress | None = None) -> None:
        with self.held(progress):
            if list(map(_shape, collections)) != list(map(_shape, self.collections)):
                self.want_scan()
            self.collections = collections
            self.roots = tuple(collection.root.location for collection in collections)
            if not self.is_behind(watched):
                return
            self._busy_since = self._reported_at = time.monotonic()
            self._progress = progress
            try:
                self._apply(self._changes(watched))
                self.loaded = True
                if self.in_long_work:
                    return_free_memory()
            except BaseException:
                self.want_scan()
                raise
            finally:
                self._busy_since, self._progress = 0.0, None

    def catch_up(self) -> None:
        with self.lock:
            self.refresh(self.collections, watched=True)

    def _read_again(self, path: str) -> None:
        """For a file that a query finds changed. It is left out until the next refresh."""
        self.files[path] = replace(self.files[path], signature=None)
        self.unreadable[path] = f"{path} changed while it was searched, and was left out. Ask again."
        self._hints.add(path)

    def _report(self, status: str) -> None:
        """Call this every few milliseconds."""
        self._status = status
        if self.in_long_work:
            give_way()
        if self._progress and time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self._progress(status)

    def _scan_is_due(self, watched: bool) -> bool:
        return self._scan_wanted or (
            not watched and time.monotonic() - self._scanned_at > UNWATCHED_SCAN_SECONDS
        )

    def _new_entry_file(self, path: str) -> File | None:
        """Each `add` to a team memory makes one, which is not worth a look at thousands of others."""
        for collection in self.collections:
            file = replace(collection.root, location=path)
            if collection.memory_folder and _may_hold(collection, path) and is_entry_file(file):
                return File(file, collection, None)
        return None

    def _changes(self, watched: bool) -> dict[str, File | None]:
        hints = [self._hints.pop() for _ in range(len(self._hints))]
        found: dict[str, File] = {}
        hinted = [self.files.get(path) or self._new_entry_file(path) for path in hints]
        if self._scan_is_due(watched) or not all(file and os.path.isfile(file.path) for file in hinted):
            self._scan_wanted, self._scanned_at = False, time.monotonic()
            closed: list[KeepdError] = []
            for collection in self.collections:
                for path in collection.files(closed.append):
                    found.setdefault(path.location, File(path, collection, signature(path)))
            self.closed_folders = closed
            gone = self.files.keys() - found.keys()
        else:
            current = {_shape(collection): collection for collection in self.collections}
            for known in filter(None, hinted):
                collection = current[_shape(known.collection)]
                found[known.path.location] = File(known.path, collection, signature(known.path))
            gone = set()
        changed = {path: file for path, file in found.items() if not _same(file, self.files.get(path))}
        # A file may hide its namesake in an older location of the same store.
        names = {_namesake(self.files[path]) for path in gone}
        names.update(
            _namesake(file) for path, file in changed.items() if path not in self.files and self.files
        )
        namesakes = {path: file for path, file in found.items() if names and _namesake(file) in names}
        return {**dict.fromkeys(gone), **namesakes, **changed}

    def _apply(self, changes: dict[str, File | None]) -> None:
        for done, (path, file) in enumerate(changes.items(), 1):
            self._report(f"Indexing file {done:,} of {len(changes):,}")
            self.unreadable.pop(path, None)
            if file is None:
                del self.files[path]
                self._drop(path)
                continue
            try:
                self._read(file)
            except KeepdError as error:
                self.unreadable[path] = error.message
                self._drop(path)
            except Exception:  # one file must not take search away from all the others
                log.exception("%s could not be indexed", path)
                self.unreadable[path] = _not_indexed(path)
                self._drop(path)
            self.files[path] = file
        self.is_small = (
            sum(file.signature.size for file in self.files.values() if file.signature) < SMALL_BYTES
        )
        failed = self._commit([(file.path, file.signature) for file in self.files.values()], self._busy_since)
        self.unreadable.update((path, _not_indexed(path)) for path in failed)


def _not_indexed(path: str) -> str:
    return f"{path} could not be indexed; the daemon's log has the details."


def _shape(collection: Collection) -> tuple[object, ...]:
    """All but `read`, which is made anew for each request."""
    return (
        collection.root,
        collection.scope,
        collection.kinds,
        collection.suffixes,
        collection.depth,
        collection.skip,
    )


def _namesake(file: File) -> tuple[object, ...]:
    """Equal for files that bear on how each other reads, as a decision record's name does on the rest."""
    name = file.path.location.removeprefix(file.collection.root.location).lower()
    return file.collection.kinds, "/decisions/" if name.startswith("/decisions/") else name


def _same(file: File, known: File | None) -> bool:
    return (
        known is not None
        and file.signature == known.signature
        and _shape(file.collection) == _shape(known.collection)
    )


def _may_hold(collection: Collection, path: str) -> bool:
    root = collection.root.location
    if not path.startswith(f"{root}/"):
        return path == root
    names = path[len(root) + 1 :].split("/")
    return names[0] not in collection.skip and not any(name.startswith(".") for name in names)
