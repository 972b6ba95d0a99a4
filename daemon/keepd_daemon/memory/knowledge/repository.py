"""The interface of the two layouts in which knowledge entries are stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge.drafts import Draft
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.paths import kind_and_agent
from keepd_daemon.projects.project import MemoryRoots
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError

if TYPE_CHECKING:
    from keepd_daemon.memory.knowledge.base import KnowledgeBase


class KnowledgeRepository(ABC):
    """The entries of one kind, or one agent's notes, in one memory directory. A view for one request."""

    names_files_by_title: ClassVar[bool]
    import_batch_size: ClassVar[int]  # entries for each commit, so that other writes do not wait long

    def __init__(self, roots: MemoryRoots, path: StorePath, cache: KnowledgeFileCache) -> None:
        """`path` is the repository's file or directory. It need not exist."""
        self.path = path
        self._roots, self._cache = roots, cache

    def holds(self, kind: str, agent: str = "") -> bool:
        own_kind, own_agent = kind_and_agent(self.path)
        return own_kind == kind and (not agent or own_agent.lower() == agent.lower())

    @property
    @abstractmethod
    def contents(self) -> KnowledgeFile:
        """All entries and records, as one file. Raises KeepdError if `path` is unreadable."""

    @abstractmethod
    def list_files(self, entry_id: str = "") -> Iterator[tuple[StorePath, KnowledgeFile]]:
        """Yield every file on disk, or those that hold `entry_id`."""

    @abstractmethod
    def list_conflicts(self) -> Iterable[tuple[StorePath, int]]:
        """Return each file that has an unresolved merge conflict, with the conflict's line."""

    def list_errors(self) -> Iterable[tuple[StorePath, KeepdError]]:
        """Return the unreadable files that `contents` leaves out."""
        return ()

    def refresh_entry(self, entry: Entry) -> Entry | None:
        """Return `entry` as it is on disk now, or None. An entry of another repository is not checked."""
        return entry

    @abstractmethod
    def is_prepared(self) -> bool:
        """Whether `prepare` would return at once."""

    @abstractmethod
    def prepare(self) -> None:
        """Do the slow part of `append` before the transaction, where it delays no other write."""

    @abstractmethod
    def append(
        self, transaction: Transaction, draft: Draft, load_base: Callable[[], KnowledgeBase]
    ) -> tuple[StorePath, bool]:
        """Return the entry's file, and False if it was there already. Safe in a groupable plan."""

    @abstractmethod
    def import_entries(self, transaction: Transaction, entries: Iterable[tuple[str, Entry]]) -> None:
        """Store entries from another copy. Each pair is an entry's Markdown and its parsed form."""

    @abstractmethod
    def forget(self, transaction: Transaction, ids: list[str], toggle_count: int, note: str = "") -> None:
        """`ids` are all the ids of one entry. `toggle_count` is its highest in any repository.

        `note` follows the id in each record.
        """

    @abstractmethod
    def restore(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        """Undo `forget`."""

    @abstractmethod
    def remove(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        """Delete the text of the entry `ids[0]`, and leave a record, so that no other copy revives it."""
