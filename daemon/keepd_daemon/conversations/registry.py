"""The conversations in memory, each with its lock, and their files in the state directory."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct, field

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, signature
from keepd_daemon.disk.state import format_state, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError

LIVE_SECONDS = 2 * 3600
MAX_IN_MEMORY = 300
MAX_ON_DISK = 2000
KEPT_SECONDS = 60 * 24 * 3600

log = logging.getLogger(__name__)


class _Slot(Struct):
    conversation: Conversation
    lock: threading.RLock = field(default_factory=threading.RLock)
    saved: int = 0  # a hash of what its file holds
    savable: bool = True
    checkpoint: bytes = b""  # its JSON as of the last consistent state, for a save while the lock is held


class Registry:
    """The latest conversations stay in memory. An older one is read again when it is named."""

    def __init__(self, folder: StorePath) -> None:
        self._folder = folder
        self._slots: dict[str, _Slot] = {}
        self._touched: set[str] = set()
        self._lock = threading.Lock()
        for _, path in self._files_by_age()[-MAX_IN_MEMORY:]:
            with contextlib.suppress(KeepdError):
                if conversation := read_state(path, Conversation):
                    self._slots[conversation.id] = _Slot(conversation)

    @contextlib.contextmanager
    def hold(
        self, conversation_id: str, create: Callable[[], Conversation] | None = None
    ) -> Iterator[Conversation | None]:
        """The conversation, locked for change. None if it is unknown and `create` is not given."""
        slot = self._slot(conversation_id, create)
        if slot is None:
            yield None
            return
        with slot.lock:
            try:
                yield slot.conversation
            finally:
                self.checkpoint(conversation_id)
                self.touch(conversation_id)

    def checkpoint(self, conversation_id: str) -> None:
        """Make the current state visible to `save`. Call it before waiting for a commit inside `hold`."""
        if slot := self._slots.get(conversation_id):
            with slot.lock:
                slot.checkpoint = msgspec.json.encode(slot.conversation)

    def touch(self, conversation_id: str) -> None:
        """Have it saved with the next batch."""
        with self._lock:
            self._touched.add(conversation_id)

    def peek(self, conversation_id: str) -> Conversation | None:
        slot = self._slot(conversation_id, None)
        return slot.conversation if slot else None

    def recent(self, project: Project | None = None) -> list[Conversation]:
        """Most recently active first."""
        every = [slot.conversation for slot in list(self._slots.values())]
        wanted = (found for found in every if project is None or found.project_id == project.id)
        return sorted(wanted, key=lambda conversation: conversation.last_event_at, reverse=True)

    def list_stored(self, modified_since: float = 0) -> list[Conversation]:
        """Those in memory, and those on disk only whose file was modified since `modified_since`."""
        conversations = self.recent()
        loaded_paths = {self.path(conversation.id) for conversation in conversations}
        for modified, path in self._files_by_age():
            if modified >= modified_since and path not in loaded_paths:
                with contextlib.suppress(KeepdError):
                    conversations += filter(None, [read_state(path, Conversation)])
        return conversations

    def live(self, project: Project | None = None) -> list[Conversation]:
        since = time.time() - LIVE_SECONDS
        return [found for found in self.recent(project) if not found.ended and found.last_event_at > since]

    def save(self, transaction: Transaction, conversation_id: str) -> None:
        """Never waits for the conversation's lock, whose holder may be waiting for the writer."""
        slot = self._slots.get(conversation_id)
        if slot is None or not slot.savable:
            return
        if slot.lock.acquire(blocking=False):
            try:
                self.checkpoint(conversation_id)
            finally:
                slot.lock.release()
        if (checkpoint := slot.checkpoint) and hash(checkpoint) != slot.saved:
            transaction.write(self.path(conversation_id), format_state(checkpoint))
            transaction.on_commit(lambda: setattr(slot, "saved", hash(checkpoint)))

    def take_touched(self) -> set[str]:
        with self._lock:
            touched, self._touched = self._touched, set()
        return touched

    def prune(self, transaction: Transaction) -> None:
        transaction.on_commit(self._evict_oldest)
        files = self._files_by_age()
        for index, (modified, path) in enumerate(files):
            if index < len(files) - MAX_ON_DISK or modified < time.time() - KEPT_SECONDS:
                transaction.delete(path)

    def _evict_oldest(self) -> None:
        with self._lock:
            for conversation in self.recent()[MAX_IN_MEMORY:]:
                slot = self._slots[conversation.id]
                if conversation.id not in self._touched and slot.lock.acquire(blocking=False):
                    del self._slots[conversation.id]
                    slot.lock.release()

    def _slot(self, conversation_id: str, create: Callable[[], Conversation] | None) -> _Slot | None:
        with self._lock:
            if conversation_id not in self._slots:
                savable = True
                try:
                    conversation = read_state(self.path(conversation_id), Conversation)
                except KeepdError as error:
                    log.warning("%s", error.message)
                    conversation, savable = None, False
                conversation = conversation or (create() if create else None)
                if conversation is None:
                    return None
                self._slots[conversation_id] = _Slot(conversation, savable=savable)
            return self._slots[conversation_id]

    def path(self, conversation_id: str) -> StorePath:
        return self._folder / f"{content_id(conversation_id)}.json"

    def _files_by_age(self) -> list[tuple[float, StorePath]]:
        paths = (self._folder / name for name in list_names(self._folder) if name.endswith(".json"))
        dated = [(found.modified_ns / 1e9, path) for path in paths if (found := signature(path))]
        return sorted(dated, key=lambda item: item[0])
