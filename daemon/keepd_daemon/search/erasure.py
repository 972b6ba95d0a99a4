"""The search caches hold the words of entries and snapshots, so an erasure deletes them."""

from pathlib import Path

from keepd_daemon.erasure.participant import (
    ConversationErasure,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.projects.home import Home
from keepd_daemon.search.cache import Caches


class IndexCacheErasure(ErasureParticipant):
    def __init__(self, caches: Caches, home: Home) -> None:
        self._caches = caches
        self._state_directory = Path(home.state)

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if isinstance(request, ConversationErasure) and request.expired:
            delete_caches = self._caches.clear  # expiry is routine, and unused vectors expire by themselves
        else:
            delete_caches = self._delete_caches
        # Also before the commit, so that a crash just after it leaves no cache.
        return ErasurePlan(before_commit=delete_caches, after_commit=delete_caches)

    def _delete_caches(self) -> None:
        self._caches.clear()
        # A vector's key needs the model that made it, and a vector reveals much of its text.
        for path in self._state_directory.glob("vectors-*.sqlite3*"):
            path.unlink(missing_ok=True)
