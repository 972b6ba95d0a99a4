"""The layout of a team memory: a file for each entry, and one each time an entry is forgotten or restored.

keepd never changes such a file, and its name ends in a hash of its text. So every merge is clean.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge.append_log import remove_entry_text
from keepd_daemon.memory.knowledge.drafts import Draft
from keepd_daemon.memory.knowledge.entry_directory import DirectorySnapshot, build_name_suffix
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.origin import get_entry_origin, get_imported_origin
from keepd_daemon.memory.knowledge.paths import list_entry_directories
from keepd_daemon.memory.knowledge.repository import KnowledgeRepository
from keepd_daemon.memory.knowledge.syntax import GONE, close_entry, render_record, strip_delimiters
from keepd_daemon.projects.author import author, is_author_cached
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import slug
from keepd_daemon.text.entry import Entry, Origin
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.private_tags import has_private_block
from keepd_daemon.text.secrets import hide_secrets
from keepd_protocol.errors import KeepdError

if TYPE_CHECKING:
    from keepd_daemon.memory.knowledge.base import KnowledgeBase

_AUTHOR_TIMEOUT_SECONDS = 5.0
_SECRET_PREFIX_LENGTH = 4  # a long title is cut, so a name may hold only the start of a secret


class FilePerEntryRepository(KnowledgeRepository):
    names_files_by_title = True
    import_batch_size = 100

    @cached_property
    def _snapshot(self) -> DirectorySnapshot:
        return self._cache.read_directory(self.path, self._roots.scope)

    @property
    def contents(self) -> KnowledgeFile:
        return self._snapshot.combined

    def list_files(self, entry_id: str = "") -> Iterator[tuple[StorePath, KnowledgeFile]]:
        if not entry_id:
            yield from list(self._snapshot.members.values())
        elif entry_id in self.contents.entries:
            for path in [
                path for path, file in list(self._snapshot.members.values()) if entry_id in file.entries
            ]:
                if (file := self._reread(path)) and entry_id in file.entries:
                    yield path, file

    def list_conflicts(self) -> Iterable[tuple[StorePath, int]]:
        return self._snapshot.conflicts

    def list_errors(self) -> Iterable[tuple[StorePath, KeepdError]]:
        return self._snapshot.errors

    def refresh_entry(self, entry: Entry) -> Entry | None:
        """The snapshot of a large directory can miss an edit in place, so this costs one stat."""
        if not (member := self._snapshot.members.get(entry.path)):
            return entry
        file = self._reread(member[0])
        return file.entries.get(entry.id) if file else None

    def is_prepared(self) -> bool:
        project, scope = self._roots, self._roots.scope
        is_loaded = self._cache.is_loaded(self.path, scope)
        return is_loaded and (not isinstance(project, Project) or is_author_cached(project))

    def prepare(self) -> None:
        if isinstance(self._roots, Project):
            author(self._roots, _AUTHOR_TIMEOUT_SECONDS)
        for directory in {self.path, *list_entry_directories(self._roots.memory)}:
            with contextlib.suppress(KeepdError):  # `status` reports it
                self._cache.read_directory(directory, self._roots.scope)

    def append(
        self, transaction: Transaction, draft: Draft, load_base: Callable[[], KnowledgeBase]
    ) -> tuple[StorePath, bool]:
        base, roots = load_base(), self._roots
        staged_paths = transaction.once("entry files", dict[tuple[StorePath, str], StorePath])
        if (path := staged_paths.get((self.path, draft.text))) and transaction.exists(path):
            return path, False
        entry_id = base.id_of(draft.id)
        stored_paths = (
            path
            for path, file in base.single_files(entry_id)
            if not path.private and file.edited.get(entry_id, entry_id) == draft.id
        )
        stored_path = None if has_private_block(draft.text) else next(stored_paths, None)
        if entry_id in base.forgotten:
            base.restore(transaction, list(dict.fromkeys([entry_id, draft.id])))
        if stored_path and (not draft.supersedes or base.successors.get(draft.supersedes) == entry_id):
            return stored_path, entry_id in base.forgotten
        stated_id = draft.undated_id or draft.id
        origin = get_entry_origin(transaction, roots, stated_id) or Origin(stated_id)
        staged_paths[self.path, draft.text] = path = write_entry_file(
            transaction,
            self.path,
            draft.text,
            f"{draft.date} {draft.title}",
            replace(origin, order=time.time_ns() // 1000),
            author(roots, 0) if isinstance(roots, Project) else "",
        )
        return path, True

    def import_entries(self, transaction: Transaction, entries: Iterable[tuple[str, Entry]]) -> None:
        """Two people who import one entry write the same file."""
        for text, entry in entries:
            write_entry_file(
                transaction, self.path, text, f"{entry.date} {entry.title}", get_imported_origin(entry)
            )

    def forget(self, transaction: Transaction, ids: list[str], toggle_count: int, note: str = "") -> None:
        write_record_file(transaction, self.path, ids, toggle_count | 1, note)

    def restore(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        write_record_file(transaction, self.path, ids, (toggle_count | 1) + 1)

    def remove(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        for path, file in self.list_files(ids[0]):
            if len(file.entries) == 1:
                transaction.delete(path)
            else:  # someone has added another entry to it by hand
                transaction.edit_text(path, partial(remove_entry_text, self._cache, path, ids))
        write_record_file(transaction, self.path, ids, toggle_count | 1, GONE)

    def _reread(self, path: StorePath) -> KnowledgeFile | None:
        try:
            return self._cache.read(path, self._roots.scope)
        except KeepdError:
            return None  # the next snapshot reports it


def write_entry_file(
    transaction: Transaction,
    directory: StorePath,
    text: str,
    heading: str,
    origin: Origin,
    author_name: str = "",
) -> StorePath:
    """`heading` is the date and the public title, for the file's name."""
    text = strip_delimiters(text)
    text = close_entry(f"{text}\n{render_record('by', author_name[:100])}" if author_name else text, origin)
    # A hash of private text would help to guess it.
    suffix = build_name_suffix(origin.id, os.urandom(8).hex() if has_private_block(text) else text)
    path = directory / f"{'-'.join(filter(None, [slug(public_text(hide_secrets(heading)), 60), suffix]))}.md"
    transaction.write(path, text.encode())
    return path


def remove_from_file_name(transaction: Transaction, path: StorePath, secrets: list[str]) -> None:
    """Cut the title in an entry's file name where it starts to spell one of `secrets`."""
    title, _, suffix = path.name.rpartition("-")
    prefixes = (slug(secret)[:_SECRET_PREFIX_LENGTH] for secret in secrets)
    if cuts := [index for prefix in prefixes if prefix and (index := title.find(f"-{prefix}")) >= 0]:
        target = replace(path, location=f"{os.path.dirname(path)}/{title[: min(cuts)]}-{suffix}")
        transaction.write(target, transaction.read(path) or b"")
        transaction.delete(path)


def write_record_file(
    transaction: Transaction, directory: StorePath, ids: list[str], toggle_count: int, note: str = ""
) -> None:
    """The file repeats all `toggle_count` records, so the longest file decides, in any order of merges."""
    verbs = ["restore" if index % 2 else "forget" for index in range(toggle_count)]
    text = "".join(f"{render_record(verb, f'{entry_id} {note}')}\n" for verb in verbs for entry_id in ids)
    transaction.write(directory / f"{verbs[-1]}-{ids[0]}-{build_name_suffix('', text)}.md", text.encode())
