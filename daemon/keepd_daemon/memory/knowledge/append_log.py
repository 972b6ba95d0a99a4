"""The layout with one Markdown file for each kind, to which entries and records are appended."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import signature
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import append_text
from keepd_daemon.memory.knowledge.drafts import Draft
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.origin import get_entry_origin, get_imported_origin
from keepd_daemon.memory.knowledge.repository import KnowledgeRepository
from keepd_daemon.memory.knowledge.syntax import (
    END,
    GONE,
    close_entry,
    escape_front_matter,
    render_record,
    take_records,
)
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.memory.working.hidden_lines import without_lines
from keepd_daemon.projects.private import keep_out_of_git
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import claim_own_folder
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.privacy import public_file
from keepd_daemon.text.private_tags import has_private_block

if TYPE_CHECKING:
    from keepd_daemon.memory.knowledge.base import KnowledgeBase

_MAX_FRONT_MATTER_OFFSET = 4096  # in bytes; text appended to a longer file cannot form front matter


class AppendLogRepository(KnowledgeRepository):
    names_files_by_title = False
    import_batch_size = 2000

    @cached_property
    def contents(self) -> KnowledgeFile:
        return self._cache.read(self.path, self._roots.scope)

    def list_files(self, entry_id: str = "") -> Iterator[tuple[StorePath, KnowledgeFile]]:
        if not entry_id or entry_id in self.contents.entries:
            yield self.path, self.contents

    def list_conflicts(self) -> Iterator[tuple[StorePath, int]]:
        if line := self.contents.diagnostics.conflict_line:
            yield self.path, line

    def is_prepared(self) -> bool:
        return self._cache.is_loaded(self.path, self._roots.scope)

    def prepare(self) -> None:
        if not self.is_prepared():
            self._cache.read(self.path, self._roots.scope)

    def append(
        self, transaction: Transaction, draft: Draft, load_base: Callable[[], KnowledgeBase]
    ) -> tuple[StorePath, bool]:
        path, scope = self.path, self._roots.scope
        origin = get_entry_origin(transaction, self._roots, draft.id, draft.for_me)
        text = close_entry(draft.text, origin) if origin else draft.text
        cached = self._cache.get_cached_file(path, scope)
        file = cached.parser.file
        entry_id = file.id_of(draft.id)
        is_stored = entry_id in file.entries and file.edited.get(entry_id, entry_id) == draft.id
        # Two entries can have one id and differ in their private text, or in what they supersede.
        is_new_successor = draft.supersedes and file.records.successors.get(draft.supersedes) != entry_id
        may_differ = is_new_successor or has_private_block(draft.text)
        if file.records.forgotten.get(entry_id):
            self._append_records(transaction, "restore", file.names_of(entry_id))
            if is_stored and not may_differ:  # a purge leaves only the record
                return path, True
        if not may_differ and (is_stored or text in cached.form.decode(transaction.pending(path))):
            return path, False
        if not cached.size:
            self._claim_directory(transaction)
            # No cache follows a file's creation, and the entry needs its fingerprint.
            transaction.on_commit(partial(self._cache.preload, path, scope))
        title = draft.agent or f"{draft.kind.title()}s"
        # In a hand-written list, the next item must not become part of this entry.
        end = f"{END}\n" if cached.parser.has_freeform_entries and END not in text and not origin else ""
        append_text(transaction, path, text + end, opening=f"# {title}\n\n", paragraph=True)
        return path, True

    def import_entries(self, transaction: Transaction, entries: Iterable[tuple[str, Entry]]) -> None:
        repository = self._roots.repository if isinstance(self._roots, Project) else None
        has_branches = repository is not None and repository.has_commit()
        texts = (
            close_entry(text, get_imported_origin(entry)) if entry.origin.id or has_branches else text
            for text, entry in entries
        )
        append_imported_text(transaction, self.path, "\n\n".join(map(str.rstrip, texts)))

    def forget(self, transaction: Transaction, ids: list[str], toggle_count: int, note: str = "") -> None:
        self._append_records(transaction, "forget", [f"{entry_id} {note}" for entry_id in ids])

    def restore(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        self._append_records(transaction, "restore", ids)

    def remove(self, transaction: Transaction, ids: list[str], toggle_count: int) -> None:
        transaction.edit_text(self.path, partial(remove_entry_text, self._cache, self.path, ids))

    def _append_records(self, transaction: Transaction, verb: str, ids: list[str]) -> None:
        records = "".join(f"{render_record(verb, entry_id)}\n" for entry_id in ids)
        append_text(transaction, self.path, records, paragraph=True)

    def _claim_directory(self, transaction: Transaction) -> None:
        roots = self._roots
        if self.path.private and isinstance(roots, Project) and roots in roots.scopes:
            claim_own_folder(transaction, roots)
        elif self.path.private:
            keep_out_of_git(transaction, roots.home)


def append_imported_text(transaction: Transaction, path: StorePath, text: str) -> None:
    """Append `text` from another copy, without letting it form front matter that makes the file private."""
    appended, current = f"{text}\n", signature(path)
    if current is None or current.size < _MAX_FRONT_MATTER_OFFSET:
        appended = escape_front_matter(transaction.text(path) + "\n", appended)
    append_text(transaction, path, appended, paragraph=True)


def remove_entry_text(cache: KnowledgeFileCache, path: StorePath, ids: list[str], text: str) -> str:
    """Return `text` without any copy of the entry `ids[0]`, and with a `forget` record for each of `ids`."""
    require_merged(path, text)
    lines = public_file(text).split("\n")
    for entry_id, start, end in reversed(list_entry_spans(cache.parse(path, text), len(lines))):
        if entry_id == ids[0]:
            _, records = take_records("\n".join(lines[start:end]), ("forget", "restore"))
            remaining = without_lines(text, start, end).split("\n")
            remaining[start:start] = [render_record(*record) for record in records]
            text = "\n".join(remaining)
    forget_records = "\n".join(render_record("forget", f"{entry_id} {GONE}") for entry_id in ids)
    return f"{text.rstrip()}\n\n{forget_records}\n".lstrip("\n")


def list_entry_spans(file: KnowledgeFile, line_count: int) -> list[tuple[str, int, int]]:
    """Return the id, start index and end index of the lines of each entry and duplicate, in file order."""
    starts = sorted(
        [*((entry.line, entry.id) for entry in file.entries.values()), *file.diagnostics.duplicates]
    )
    ends = [*(line - 1 for line, _ in starts[1:]), line_count]
    return [(entry_id, line - 1, end) for (line, entry_id), end in zip(starts, ends, strict=False)]
