"""Loading the model, embedding entries in the background, and comparing a query with them."""

import logging
import threading
import time
from concurrent import futures
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from keepd_daemon.disk.cache import IDLE_SECONDS
from keepd_daemon.disk.reading import signature
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.ranking import Likeness
from keepd_daemon.search.semantic.location import locate
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.search.semantic.cache import VectorCache
    from keepd_daemon.search.semantic.model import Model
    from keepd_daemon.search.semantic.vectors import Vectors

# A query waits for a few new entries. For more, it answers by words alone and says so.
FEW_ENTRIES = 64
FEW_ENTRIES_SECONDS = 3

log = logging.getLogger(__name__)


class Meaning:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._models: dict[object, VectorCache | KeepdError] = {}
        self._vectors: WeakKeyDictionary[EntryIndex, Vectors] = WeakKeyDictionary()
        self._jobs: WeakKeyDictionary[Vectors, futures.Future[None]] = WeakKeyDictionary()
        self._pool = futures.ThreadPoolExecutor(2, "embedding")
        self._used_at = 0.0
        self._stopping = False

    def compare(
        self, settings: Settings, query: str, indexes: list[EntryIndex]
    ) -> dict[EntryIndex, Likeness]:
        """Raises KeepdError with the reason why meaning cannot be used now."""
        cache = self._model(*locate(self._home, settings).files())
        vectors = {index: self._vectors_of(index, cache) for index in indexes}
        jobs = [self._embed(found) for found in vectors.values() if found.waiting]
        if jobs and sum(found.waiting for found in vectors.values()) <= FEW_ENTRIES:
            futures.wait(jobs, FEW_ENTRIES_SECONDS)
        if waiting := sum(found.waiting for found in vectors.values()):
            raise KeepdError(ErrorCode.BUSY, f"{waiting:,} entries are still being embedded.")
        asked = cache.model.embed(query)
        return {index: found.likeness(asked) for index, found in vectors.items()}

    def model(self, settings: Settings) -> Model:
        """Raises KeepdError with the reason why there is none."""
        return self._model(*locate(self._home, settings).files()).model

    def tidy(self) -> None:
        with self._lock:
            if self._used_at < time.monotonic() - IDLE_SECONDS:
                self._models.clear()
                self._vectors.clear()

    def close(self) -> None:
        self._stopping = True
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _model(self, weights: Path, vocabulary: Path) -> VectorCache:
        key = (weights, signature(weights), signature(vocabulary))
        with self._lock:
            self._used_at = time.monotonic()
            if key not in self._models:
                self._models[key] = self._load(weights, vocabulary)
            loaded = self._models[key]
        if isinstance(loaded, KeepdError):
            raise KeepdError(*loaded.args)
        return loaded

    def _load(self, weights: Path, vocabulary: Path) -> VectorCache | KeepdError:
        try:
            from keepd_daemon.search.semantic.cache import VectorCache
            from keepd_daemon.search.semantic.model import Model

            return VectorCache(self._home.state.location, Model(weights, vocabulary))
        except Exception as error:  # neither library has a base class for its errors
            message = f"{weights} is not a sentence model that keepd can run ({type(error).__name__})."
            return KeepdError(ErrorCode.UNREADABLE, message, "Replace or delete its folder.")

    def _vectors_of(self, index: EntryIndex, cache: VectorCache) -> Vectors:
        from keepd_daemon.search.semantic.vectors import Vectors

        with self._lock:
            vectors = self._vectors.get(index)
            if vectors is None or vectors.cache is not cache:
                vectors = self._vectors[index] = Vectors(cache)
        vectors.follow(index)
        return vectors

    def _embed(self, vectors: Vectors) -> futures.Future[None]:
        def work() -> None:
            try:
                while vectors.waiting and not self._stopping:
                    vectors.embed_some()
            except Exception:
                log.exception("Embedding failed")

        with self._lock:
            if vectors not in self._jobs or self._jobs[vectors].done():
                self._jobs[vectors] = self._pool.submit(work)
            return self._jobs[vectors]
