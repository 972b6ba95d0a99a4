"""Every project's indexes: loaded on first use, kept current, and dropped when idle."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import NamedTuple, cast

from msgspec import Struct

from keepd_daemon.allocator import return_free_memory
from keepd_daemon.disk.cache import IDLE_SECONDS
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.store import Collection
from keepd_daemon.projects.project import Project
from keepd_daemon.search.cache import Caches
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.mirror import BRIEF_WORK_SECONDS, File, Mirror, Progress
from keepd_daemon.search.selection import Selection
from keepd_daemon.search.watcher import Watcher
from keepd_daemon.text.entry import Scope

# Finding a project's stores costs more than a lookup. A write through keepd ends this at once.
_COLLECTIONS_SECONDS = 0.25
# The system may lose events, so an index that is in use has its folders scanned this often.
_SCAN_SECONDS = 60
# A small index is built again in a moment, so only those last used are kept.
MAX_SMALL_INDEXES = 16

log = logging.getLogger(__name__)


class Part(NamedTuple):
    """The collections that are searched together. Each part has indexes of its own."""

    global_memory: bool = False
    history: bool = False


class Source(Struct, frozen=True):
    """One index, as one query sees it."""

    index: EntryIndex
    selection: Selection
    project: str = ""  # if it is not the caller's


class _Key(NamedTuple):
    kind: type[Mirror]
    part: Part
    owner: tuple[str, ...]


class SearchIndexes:
    def __init__(self, catalog: Catalog, caches: Caches) -> None:
        self.catalog = catalog
        self._caches = caches
        self._mirrors: dict[_Key, Mirror] = {}  # replaced and never changed, so it is read without the lock
        self._lock = threading.Lock()
        self._watcher = Watcher(self._on_outside_change, self._scan_all)
        self._pool = futures.ThreadPoolExecutor(4, "indexing")
        self._queued: dict[_Key, futures.Future[None]] = {}
        self._collections: dict[object, tuple[float, list[Collection]]] = {}

    def collections(self, project: Project) -> list[Collection]:
        known, now = self._collections, time.monotonic()
        key = (project.worktree, *project.caller.env.items())
        if key not in known or known[key][0] < now - _COLLECTIONS_SECONDS:
            known[key] = now, self.catalog.collections(project)
        return known[key][1]

    def current[MirrorT: Mirror](
        self,
        kind: type[MirrorT],
        project: Project,
        part: Part,
        collections: list[Collection],
        progress: Progress | None = None,
    ) -> MirrorT:
        """Up to date, however long that takes. `collections` are all of the project's."""
        mirror = self._mirror(_key(kind, project, part))
        self._refresh(mirror, [found for found in collections if part_of(found) == part], progress)
        return cast(MirrorT, mirror)

    def ready(self, project: Project, parts: Iterable[Part]) -> list[EntryIndex]:
        """For a hook: those that are up to date. The others catch up in the background, for the next one."""
        indexes = {part: cast(EntryIndex, self._mirror(_key(EntryIndex, project, part))) for part in parts}
        behind = {part: index for part, index in indexes.items() if self._is_behind(index)}
        quick = [part for part, index in behind.items() if not index.in_long_work]
        jobs = {part: self._prepare(project, part) for part in quick}
        futures.wait(jobs.values(), BRIEF_WORK_SECONDS)
        return [
            index
            for part, index in indexes.items()
            if part not in behind or (part in jobs and jobs[part].done())
        ]

    def warm(self, project: Project, parts: Iterable[Part]) -> None:
        for part in parts:
            if not self._mirror(_key(EntryIndex, project, part)).in_long_work:
                self._prepare(project, part)

    def locate(self, project: Project, entry_id: str) -> list[File]:
        """The files that held this entry when last indexed. Loads nothing, and waits for nothing."""
        files = []
        for key, index in self._mirrors.items():
            own = key == _key(EntryIndex, project, key.part)
            if own and isinstance(index, EntryIndex) and index.lock.acquire(blocking=False):
                try:
                    number = index.number_of(entry_id)
                    files += [index.file_of(number)] if number else []
                finally:
                    index.lock.release()
        return files

    def hint(self, path: str) -> None:
        self._collections = {}
        for mirror in self._mirrors.values():
            mirror.hint(path)

    def update_forgotten(self) -> None:
        for mirror in self._mirrors.values():
            if isinstance(mirror, EntryIndex):
                mirror.update_forgotten()

    def tidy(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Drop what is idle, and scan what is in use. The rest is scanned at its next use."""
        with self._lock:
            used_since = time.monotonic() - idle_seconds
            self._mirrors = {
                key: mirror for key, mirror in self._mirrors.items() if mirror.used_at > used_since
            }
            self._queued = {key: future for key, future in self._queued.items() if not future.done()}
            self._collections = {}
        self._watch()
        for mirror in self._mirrors.values():
            if mirror.used_at > time.monotonic() - _SCAN_SECONDS:
                mirror.want_scan()
        self._catch_up()
        return_free_memory()

    def drop_all(self) -> None:
        with self._lock:
            self._mirrors = {}

    def close(self) -> None:
        self._watcher.close()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _mirror(self, key: _Key) -> Mirror:
        with self._lock:
            if key not in self._mirrors:
                self._mirrors = {**self._worth_keeping(), key: key.kind(self._caches.named(repr(key)))}
            self._mirrors[key].used_at = time.monotonic()
            return self._mirrors[key]

    def _worth_keeping(self) -> dict[_Key, Mirror]:
        small = [mirror for mirror in self._mirrors.values() if mirror.is_small]
        surplus = sorted(small, key=lambda mirror: -mirror.used_at)[MAX_SMALL_INDEXES - 1 :]
        return {key: mirror for key, mirror in self._mirrors.items() if mirror not in surplus}

    def _prepare(self, project: Project, part: Part) -> futures.Future[None]:
        def load() -> None:
            self.current(EntryIndex, project, part, self.collections(project))

        return self._in_background(_key(EntryIndex, project, part), load)

    def _refresh(self, mirror: Mirror, collections: list[Collection], progress: Progress | None) -> None:
        watched = self._watcher.covers(collection.root.location for collection in collections)
        mirror.want_scan(unless_within=2 * _SCAN_SECONDS)
        mirror.refresh(collections, watched, progress)
        if not watched:
            self._watch()

    def _watch(self) -> None:
        with self._lock:
            self._watcher.watch(root for mirror in self._mirrors.values() for root in mirror.roots)

    def _is_behind(self, mirror: Mirror) -> bool:
        return mirror.is_behind(self._watcher.covers(mirror.roots))

    def _on_outside_change(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.hint(path)
        self._catch_up()

    def _scan_all(self) -> None:
        for mirror in self._mirrors.values():
            mirror.want_scan()
        self._catch_up()

    def _catch_up(self) -> None:
        """What hooks use is kept current. The rest waits for its next query."""
        for key, mirror in self._mirrors.items():
            is_for_hooks = key.kind is EntryIndex and not key.part.history
            if is_for_hooks and mirror.loaded and mirror.is_behind(watched=True):
                self._in_background(key, mirror.catch_up)

    def _in_background(self, key: _Key, work: Callable[[], None]) -> futures.Future[None]:
        """At most one job for each index waits in the queue."""
        with self._lock:
            future = self._queued.get(key)
            if future is None or future.running() or future.done():
                future = self._queued[key] = self._pool.submit(work)
                future.add_done_callback(_log_failure)
            return future


def part_of(collection: Collection) -> Part:
    """Only the global memory folder is set apart. The user's reviewed stores are always searched."""
    return Part(collection.memory_folder and collection.scope is Scope.GLOBAL, collection.history)


def _key(kind: type[Mirror], project: Project, part: Part) -> _Key:
    owner = () if part.global_memory else (str(project.checkout), project.caller.env.get("KON_DATA_DIR", ""))
    return _Key(kind, part, owner)


def _log_failure(future: futures.Future[None]) -> None:
    if not future.cancelled() and (error := future.exception()):
        log.error("Indexing failed", exc_info=error)
