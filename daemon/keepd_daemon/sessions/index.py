"""What is known of each session in one repository's folder, so that no request reads them all.

Other programs write here too. Before each answer the index looks at whatever they are likely to have
touched: new names, open and damaged sessions, and the RECENT latest. `sweep` looks at the rest.
"""

import bisect
import heapq
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, list_names, signature
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.sessions.ids import is_id
from keepd_daemon.sessions.session import FILE_NAME, Place, Session
from keepd_daemon.text.dates import moment
from keepd_protocol.errors import KeepdError

RECENT = 100
# A first reading of more than this many is too slow for a hook to wait for.
QUICK_TO_LOAD = 500
UNUSED_SWEEP_SECONDS = 60


class Head(Struct, frozen=True, gc=False):
    id: str
    repo: StorePath
    project_path: str
    modified_ns: int
    started: float
    is_open: bool
    is_blocked: bool
    interactive: bool
    waiting_since: float | None  # at a gate

    @property
    def place(self) -> Place:
        return Place(self.repo, self.id)


def by_change(head: Head) -> tuple[int, str]:
    return head.modified_ns, head.id


class FolderIndex:
    def __init__(self, repo: StorePath) -> None:
        self.repo = repo
        self.loaded = False
        self._folder = repo / "sessions"
        self._listed: Signature | None = None
        self._signatures: dict[str, Signature | None] = {}
        self._heads: dict[str, Head] = {}
        self._by_path: dict[str, list[Head]] = {}  # each in the order of change
        self._open: dict[str, Head] = {}
        self._blocked: dict[str, Head] = {}
        self._unsettled: dict[str, str] = {}  # what is wrong with it; empty if it has no file yet
        self._written: set[str] = set()
        self._used = False
        self._swept_at = time.monotonic()
        self._lock = threading.RLock()

    @property
    def is_quick(self) -> bool:
        return self.loaded or len(list_names(self._folder)) <= QUICK_TO_LOAD

    def refresh(self) -> None:
        with self._lock:
            self._used = True
            written = {self._written.pop() for _ in range(len(self._written))}
            suspects = {*written, *self._open, *self._unsettled}
            suspects.update(head.id for head in itertools.islice(self._newest(self._by_path), RECENT))
            if len(self._signatures) <= RECENT or signature(self._folder) != self._listed:
                suspects |= self._list() ^ self._signatures.keys()
            # Newest first, so that a hook that cannot wait for a first reading still finds the open one.
            for session_id in sorted(suspects, reverse=True):
                self._check(session_id)
            self.loaded = True

    def sweep(self) -> None:
        """Look at every session, without holding up a request."""
        if len(self._signatures) <= RECENT or not self.loaded:
            return
        if not self._used and time.monotonic() - self._swept_at < UNUSED_SWEEP_SECONDS:
            return
        self._used, self._swept_at = False, time.monotonic()
        for session_id in self._names().union(self._signatures.copy()):
            if self._signature(session_id) != self._signatures.get(session_id):
                with self._lock:
                    self._check(session_id)

    def expect_write(self, transaction: Transaction, session_id: str) -> None:
        """keepd's own write changes the folder too, which must not cause a listing of all of it."""
        before = signature(self._folder)

        def note() -> None:  # takes no lock, so the writer never waits for a first reading
            self._written.add(session_id)
            if self.loaded and self._listed == before:
                self._listed = signature(self._folder)

        transaction.on_commit(note)

    def head(self, session_id: str) -> Head | None:
        with self._lock:
            return self._heads.get(session_id)

    def open_heads(self) -> list[Head]:
        with self._lock:  # a session that is being read again is in no table
            return self.open_heads_so_far()

    def open_heads_so_far(self) -> list[Head]:
        """Does not wait for a first reading, and so may miss some."""
        return list(self._open.values())

    def blocked_heads(self) -> list[Head]:
        with self._lock:
            return list(self._blocked.values())

    def problems(self) -> list[str]:
        with self._lock:
            return sorted(filter(None, self._unsettled.values()))

    def project_paths(self) -> list[str]:
        with self._lock:
            return list(self._by_path)

    def count(self, paths: Iterable[str]) -> int:
        with self._lock:
            return sum(len(self._by_path.get(path, ())) for path in paths)

    def page(self, paths: Iterable[str], wanted: Callable[[Head], bool], stop: int) -> list[Head]:
        """The first `stop` of these projects' sessions, latest change first."""
        with self._lock:
            return list(itertools.islice(filter(wanted, self._newest(paths)), stop))

    def _newest(self, paths: Iterable[str]) -> Iterator[Head]:
        runs = [reversed(self._by_path.get(path, [])) for path in paths]
        return iter(heapq.merge(*runs, key=by_change, reverse=True))

    def _list(self) -> set[str]:
        self._listed = signature(self._folder)
        return self._names()

    def _names(self) -> set[str]:
        return set(filter(is_id, (name.removesuffix(".json") for name in list_names(self._folder))))

    def _signature(self, session_id: str) -> Signature | None:
        base = f"{self._folder.location}/{session_id}"
        return signature(f"{base}/{FILE_NAME}") or signature(f"{base}.json")

    def _check(self, session_id: str) -> None:
        current = self._signature(session_id)
        if current and current == self._signatures.get(session_id):
            return
        self._forget(session_id)
        place = Place(self.repo, session_id)
        if current is None and not place.folder.is_dir():
            return
        self._signatures[session_id] = current
        try:
            session = Session.read(place)
        except KeepdError as error:
            self._unsettled[session_id] = str(error)
            return
        if session and current:
            self._add(_head(session, current))
        else:
            self._unsettled[session_id] = ""

    def _add(self, head: Head) -> None:
        self._heads[head.id] = head
        bisect.insort(self._by_path.setdefault(head.project_path, []), head, key=by_change)
        if head.is_open:
            self._open[head.id] = head
        if head.is_blocked:
            self._blocked[head.id] = head

    def _forget(self, session_id: str) -> None:
        for table in (self._signatures, self._open, self._blocked, self._unsettled):
            table.pop(session_id, None)
        if head := self._heads.pop(session_id, None):
            run = self._by_path[head.project_path]
            del run[bisect.bisect_left(run, by_change(head), key=by_change)]
            if not run:
                del self._by_path[head.project_path]


class SessionIndexes:
    def __init__(self) -> None:
        self._by_folder: dict[str, FolderIndex] = {}

    def of(self, repo: StorePath) -> FolderIndex:
        known = self._by_folder.get(repo.location)
        return known or self._by_folder.setdefault(repo.location, FolderIndex(repo))

    def fresh(self, repos: Iterable[StorePath]) -> list[FolderIndex]:
        indexes = [self.of(repo) for repo in repos]
        for index in indexes:
            index.refresh()
        return indexes

    def sweep(self) -> None:
        for index in list(self._by_folder.values()):
            index.sweep()


def _head(session: Session, current: Signature) -> Head:
    gate = session.gate
    return Head(
        id=session.id,
        repo=session.place.repo,
        project_path=session.loaded.project_path,
        modified_ns=current.modified_ns,
        started=moment(session.loaded.started_at),
        is_open=session.is_open,
        is_blocked=session.status == "blocked",
        interactive=session.interactive,
        waiting_since=moment(gate.ts) if gate and gate.ts else None,
    )
