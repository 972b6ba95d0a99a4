"""Search by meaning, with the semantic extra. Each turn's vector is in the catalog, and is erased with it."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from keepd_daemon.history.archive import file_name
from keepd_daemon.history.catalog import array
from keepd_daemon.history.service import History
from keepd_daemon.hook_priority import give_way
from keepd_daemon.projects.settings import Settings
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import USERS_KINDS

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache
    from keepd_daemon.history.index import Hit

# A search embeds this many new turns itself. The rest count by their words until they are done.
TURNS_PER_BATCH = 32
MAX_COMPARED_TURNS = 20_000
# Unrelated texts come to about this. What is above it is added to a best word score of 1.
LEAST_LIKENESS, LIKENESS_WEIGHT = 0.25, 2
_GIST_CHARACTERS = 500
_MARK_BYTES = 8  # of the model's fingerprint, before each vector
_TURNS_WITH_VECTORS = "turns LEFT JOIN contents ON content_id = vector"
_OF_CONVERSATIONS = "turns.number IN (SELECT value FROM json_each(?))"


class Embedder(Protocol):
    fingerprint: bytes

    def embed(self, text: str) -> Any:
        """A unit vector, as numpy's array."""


class _Gist(NamedTuple):
    conversation: int
    turn: int
    end: int  # in the file; a turn that has grown is embedded again
    text: str


class HistoryMeaning:
    def __init__(self, history: History, model_for: Callable[[Settings], Embedder | None]) -> None:
        self._history, self.model_for = history, model_for
        self._pool = ThreadPoolExecutor(1, "history-embedding")
        self._job: Future[None] | None = None

    def blend(
        self,
        cache: Cache,
        model: Embedder,
        query: str,
        among: list[int],
        hits: list[Hit],
        but: tuple[int, int] | None,
    ) -> list[Hit]:
        """The hits by words, joined and reordered by each conversation's most alike turn."""
        from keepd_daemon.history.index import Hit

        self._embed_new(cache, model, among)
        alike = _most_alike(cache, model, query, among, but)
        best = max((hit.score for hit in hits), default=1) or 1
        found = {
            hit.conversation: Hit(hit.conversation, hit.turn, hit.passage, hit.score / best) for hit in hits
        }
        for conversation, (likeness, turn) in alike.items():
            hit = found.get(conversation) or Hit(conversation, turn, "", 0)
            gain = LIKENESS_WEIGHT * (likeness - LEAST_LIKENESS)
            found[conversation] = Hit(conversation, hit.turn, hit.passage, hit.score + gain)
        return sorted(found.values(), key=lambda hit: -hit.score)

    def _embed_new(self, cache: Cache, model: Embedder, among: list[int]) -> None:
        if self._job and not self._job.done():
            return
        gists = _waiting(model, among, cache)
        _store(cache, _embedded(model, gists), cache)
        if len(gists) == TURNS_PER_BATCH:
            self._job = self._pool.submit(self._embed_the_rest, cache, model, among)

    def _embed_the_rest(self, first: Cache, model: Embedder, among: list[int]) -> None:
        """A cache that was built anew numbers its conversations afresh, which ends this."""
        with contextlib.suppress(KeepdError):
            while gists := self._history.use(
                lambda cache: _waiting(model, among, cache) if cache is first else []
            ):
                self._history.check_running()
                self._history.use(partial(_store, first, _embedded(model, gists)))

    def close(self) -> None:
        self._pool.shutdown()


def gist_of(cache: Cache, conversation: int, turn: int) -> str:
    """What was asked, and how it ended."""
    (record,) = cache.catalog.records("number = ?", conversation)
    rows = list(cache.rows(record, file_name(record.header.conversation), turn, turn))
    asked = " ".join(row.text[:_GIST_CHARACTERS] for row in rows if row.kind in (*USERS_KINDS, "plan"))
    replies = [row.text[:_GIST_CHARACTERS] for row in rows if row.kind == "reply"]
    return "\n".join([asked[:_GIST_CHARACTERS], *replies[-1:]])


def _waiting(model: Embedder, among: list[int], cache: Cache) -> list[_Gist]:
    asked = (
        f"SELECT turns.number, turn, end FROM {_TURNS_WITH_VECTORS} WHERE {_OF_CONVERSATIONS}"
        f" AND (vector IS NULL OR substr(value, 1, {_MARK_BYTES}) != ?) LIMIT {TURNS_PER_BATCH}"
    )
    turns = cache.catalog.rows(asked, array(among), model.fingerprint[:_MARK_BYTES])
    return [_Gist(number, turn, end, gist_of(cache, number, turn)) for number, turn, end in turns]


def _embedded(model: Embedder, gists: list[_Gist]) -> dict[_Gist, bytes]:
    vectors = {}
    for gist in gists:
        give_way()
        vectors[gist] = model.fingerprint[:_MARK_BYTES] + model.embed(gist.text).astype("<f2").tobytes()
    return vectors


def _store(origin: Cache, vectors: dict[_Gist, bytes], cache: Cache) -> None:
    if vectors and cache is origin:
        for gist, vector in vectors.items():
            condition = "(number, turn, end) = (?, ?, ?)"
            if cache.catalog.rows(
                f"SELECT 1 FROM turns WHERE {condition}", *gist[:3]
            ):  # not erased meanwhile
                content_id = cache.catalog.add_content(gist.conversation, "vector", vector)
                cache.catalog.rows(f"UPDATE turns SET vector = ? WHERE {condition}", content_id, *gist[:3])
        cache.commit(anyway=True)


def _most_alike(
    cache: Cache, model: Embedder, query: str, among: list[int], but: tuple[int, int] | None
) -> dict[int, tuple[float, int]]:
    import numpy

    asked = (
        f"SELECT turns.number, turn, substr(value, {_MARK_BYTES + 1}) FROM {_TURNS_WITH_VECTORS}"
        f" WHERE {_OF_CONVERSATIONS} AND substr(value, 1, {_MARK_BYTES}) = ?"
        f" ORDER BY turns.number DESC LIMIT {MAX_COMPARED_TURNS}"
    )
    turns = cache.catalog.rows(asked, array(among), model.fingerprint[:_MARK_BYTES])
    wanted = model.embed(query)
    matrix = numpy.frombuffer(b"".join(turn[2] for turn in turns), "<f2").reshape(-1, len(wanted))
    alike: dict[int, tuple[float, int]] = {}
    for (number, turn, _), likeness in zip(
        turns, numpy.einsum("ij,j->i", matrix, wanted).tolist(), strict=True
    ):
        if likeness > LEAST_LIKENESS and (number, turn) != but:
            alike[number] = max(alike.get(number, (0, 0)), (likeness, turn))
    return alike
