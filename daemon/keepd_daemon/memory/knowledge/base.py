"""The knowledge base of one project, or of the global memory, across all its repositories."""

import heapq
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import closed_folder
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge import paths
from keepd_daemon.memory.knowledge.append_log import AppendLogRepository
from keepd_daemon.memory.knowledge.drafts import Draft
from keepd_daemon.memory.knowledge.erased_entries import lift_tombstones, resolve_visibility
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.file_per_entry import FilePerEntryRepository
from keepd_daemon.memory.knowledge.format import KnowledgeFile, resolve_id
from keepd_daemon.memory.knowledge.repository import KnowledgeRepository
from keepd_daemon.memory.knowledge.syntax import render_replacement_note
from keepd_daemon.projects.project import Layout, MemoryRoots
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem


def open_repository(
    roots: MemoryRoots, kind: str, agent: str = "", for_me: bool = False
) -> KnowledgeRepository:
    """Return the repository that receives new entries of `kind`. Both layouts are always read."""
    cache = get_file_cache(roots.home)
    if roots.layout is Layout.TEAM and not for_me:
        return FilePerEntryRepository(roots, paths.get_entry_directory(roots.memory, kind, agent), cache)
    root = roots.personal if for_me else roots.knowledge
    return AppendLogRepository(roots, paths.get_log_path(root, kind, agent), cache)


def append_entry(transaction: Transaction, roots: MemoryRoots, draft: Draft) -> tuple[StorePath, bool]:
    """Return the entry's file, and False if it was there already. Safe in a groupable plan."""
    lift_tombstones(transaction, roots, draft)
    repository = open_repository(roots, draft.kind, draft.agent, draft.for_me)
    return repository.append(transaction, draft, partial(KnowledgeBase, roots))


class KnowledgeBase:
    """A view for one request. Parsed files are cached, so it costs a stat for each file."""

    def __init__(self, roots: MemoryRoots) -> None:
        self.repositories: list[KnowledgeRepository] = []  # the readable ones, oldest location first
        self._roots, self._cache = roots, get_file_cache(roots.home)
        self._errors: list[tuple[KnowledgeRepository, KeepdError]] = []
        self.files: list[KnowledgeFile] = []  # the contents of each of `repositories`
        for repository in self._list_repositories():
            try:
                self.files.append(repository.contents)
            except KeepdError as error:
                self._errors.append((repository, error))
            else:
                self.repositories.append(repository)
                self._errors += ((repository, error) for _, error in repository.list_errors())
        self.forgotten, self.successors, self._personal_paths = resolve_visibility(self.files)

    def is_forgotten(self, entry: Entry) -> bool:
        """Unlike `forgotten`, this tells a personal entry from a forgotten shared one with its id."""
        return entry.id in self.forgotten or self._personal_paths.get(entry.id, entry.path) != entry.path

    @property
    def problems(self) -> list[Problem]:
        warnings = [Problem(warning) for file in self.files for warning in file.diagnostics.warnings]
        return warnings + [Problem(error.message, error.remedy) for _, error in self._errors]

    def newest_first(self, kind: str, agent: str = "") -> Iterator[Entry]:
        """Superseded entries are marked, and forgotten ones left out. Pass those to be shown to `refresh`."""
        seen_ids: set[str] = set()
        repositories = [
            repository for repository in reversed(self.repositories) if repository.holds(kind, agent)
        ]
        personal = list(filter(self._is_personal_repository, repositories))
        entries: Iterable[Entry] = _iterate_backwards(
            [repository for repository in repositories if repository not in personal]
        )
        if personal:
            entries = heapq.merge(
                _iterate_backwards(personal), entries, key=lambda entry: entry.date, reverse=True
            )
        for entry in entries:
            if not self.is_forgotten(entry) and entry.id not in seen_ids:
                seen_ids.add(entry.id)
                yield self.marked(entry)

    def refresh(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return `entries` as they are on disk now. Those of other stores are returned as they are."""
        refreshed: list[Entry | None] = list(entries)
        for repository in self.repositories:
            refreshed = [entry and repository.refresh_entry(entry) for entry in refreshed]
        return [self.marked(entry) for entry in refreshed if entry]

    def files_of(self, kind: str, agent: str = "") -> list[KnowledgeFile]:
        return [repository.contents for repository in self.repositories if repository.holds(kind, agent)]

    def single_files(self, entry_id: str = "") -> Iterator[tuple[StorePath, KnowledgeFile]]:
        """Yield every file on disk, or those that hold `entry_id`. A team memory has thousands."""
        return (pair for repository in self.repositories for pair in repository.list_files(entry_id))

    def conflicts(self) -> Iterator[tuple[StorePath, int]]:
        return (conflict for repository in self.repositories for conflict in repository.list_conflicts())

    def list_holders(self, entry_id: str) -> list[KnowledgeRepository]:
        return [repository for repository in self.repositories if entry_id in repository.contents.entries]

    def is_personal(self, entry_id: str) -> bool:
        """Whether only the user's personal directory holds `entry_id`."""
        holders = self.list_holders(entry_id)
        return bool(holders) and all(map(self._is_personal_repository, holders))

    def require_readable(self, kind: str, agent: str = "") -> None:
        """Raise KeepdError if a file of `kind` is unreadable, for a reply that would seem complete."""
        for root in self._roots.knowledge_roots:
            directory = root / ("agents" if kind == "note" else "project")
            if (
                closed := closed_folder(root)
                or closed_folder(directory)
                or closed_folder(root / paths.ENTRIES)
            ):
                raise closed
        for repository, error in self._errors:
            if repository.holds(kind, agent):
                raise error

    def count(self, kind: str) -> int:
        """Return the number of entries that are neither superseded nor forgotten."""
        retired_ids = self.forgotten | self.successors.keys()
        files = sorted(self.files_of(kind), key=lambda file: len(file.entries))
        if not files:
            return 0
        largest = files.pop().entries
        other_ids = {id for file in files for id in list(file.entries) if id not in largest}
        return len(largest) - sum(id in largest for id in retired_ids) + len(other_ids - retired_ids)

    def find(self, entry_id: str) -> Entry | None:
        """Also finds a forgotten entry; check `forgotten` before showing it."""
        for repository in self.list_holders(entry_id):
            entry = repository.refresh_entry(repository.contents.entries[entry_id])
            if entry and self._personal_paths.get(entry_id, entry.path) == entry.path:
                return self.marked(entry)
        return None

    def id_of(self, any_id: str) -> str:
        return resolve_id(self.files, any_id)

    def ids(self) -> Iterator[str]:
        """Yield the ids that lead to an entry which is not forgotten."""
        for file in self.files:
            yield from (id for id in [*file.entries, *file.aliases] if file.id_of(id) not in self.forgotten)

    def marked(self, entry: Entry) -> Entry:
        successor = self.successors.get(entry.id)
        return replace(entry, superseded_by=successor) if successor else entry

    def parse_file(self, path: StorePath, text: str) -> KnowledgeFile:
        """Return what `path` would read as if it held `text`."""
        return self._cache.parse(path, text)

    def retain_fingerprint(self, entry_id: str) -> None:
        """Call this before a record names `entry_id`, so that the record still matches after a hand edit."""
        for path, _ in self.single_files(entry_id):
            self._cache.retain_fingerprint(path, self._roots.scope, entry_id)

    def forget(
        self, transaction: Transaction, entry: Entry, ids: list[str], replacement_id: str = ""
    ) -> None:
        """Write a record for each of `ids`, which are all the ids of `entry`.

        An edit passes the new version as `replacement_id`, so that a merge can tell it from a plain forget.
        """
        note = render_replacement_note(replacement_id) if replacement_id else ""
        for repository in self.list_holders(entry.id):
            # A private memory never writes in the working tree, and a team's never appends to a shared log.
            if self._roots.layout is not Layout.PLAIN and not repository.path.private:
                repository = open_repository(self._roots, entry.kind, entry.agent)
            repository.forget(transaction, ids, self.get_toggle_count(ids[:1]), note)

    def restore(self, transaction: Transaction, ids: list[str]) -> None:
        for repository in self.repositories:
            if any(map(repository.contents.records.forgotten.get, ids)):
                repository.restore(transaction, ids, self.get_toggle_count(ids))

    def remove(self, transaction: Transaction, ids: list[str]) -> None:
        """Delete the text of the entry `ids[0]` from every repository."""
        for repository in self.list_holders(ids[0]):
            repository.remove(transaction, ids, self.get_toggle_count(ids[:1]))

    def _list_repositories(self) -> Iterator[KnowledgeRepository]:
        roots, cache = self._roots, self._cache
        for root in reversed(roots.knowledge_roots):
            yield from (AppendLogRepository(roots, path, cache) for path in paths.list_log_paths(root))
            yield from (
                FilePerEntryRepository(roots, path, cache) for path in paths.list_entry_directories(root)
            )

    def get_toggle_count(self, ids: list[str]) -> int:
        return max((file.records.toggle_counts.get(id, 0) for file in self.files for id in ids), default=0)

    def _is_personal_repository(self, repository: KnowledgeRepository) -> bool:
        return is_within(repository.path.location, self._roots.personal.root)


def _iterate_backwards(repositories: list[KnowledgeRepository]) -> Iterator[Entry]:
    for repository in repositories:
        yield from reversed(list(repository.contents.entries.values()))  # the writer may extend it
