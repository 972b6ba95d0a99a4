"""The entries of some collections, indexed by their words."""

import contextlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import msgpack
from msgspec.structs import astuple, replace
from tantivy import Query

from keepd_daemon.entries.conflicts import conflict_at, conflict_problems
from keepd_daemon.memory.knowledge.erased_entries import resolve_visibility
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS, is_knowledge_file
from keepd_daemon.memory.notes.sources import Originals
from keepd_daemon.search import engine
from keepd_daemon.search.cache import IndexCache, Outline, ReadFile
from keepd_daemon.search.documents import Documents
from keepd_daemon.search.engine import Engine, Fields
from keepd_daemon.search.mirror import File, Mirror
from keepd_daemon.search.selection import Selection, category_key, day_number
from keepd_daemon.text import terms
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem

_ENTRIES_PER_REPORT = 250


class EntryIndex(Mirror):
    """Forgetting and superseding reach across files, so they are applied when an entry is looked up.

    Session files pile up by the thousand, and few are ever hits. One that the cache knows unchanged is not
    read until a query reaches it. Meanwhile its entries have a stand-in, which has no id.
    """

    def __init__(self, cache: IndexCache | None = None) -> None:
        super().__init__(cache)
        self._documents = Documents(terms.ANALYZER, _fields, _content, cache)
        self._entries = self._documents.items
        self._unread: dict[str, Outline] = {}
        self.characters = 0
        self.conflicts: dict[str, Problem] = {}  # by path
        self.version = 0  # changes whenever the entries may have
        self._numbers: dict[str, list[int]] = {}  # each file's entries, in its order
        self._knowledge: dict[str, KnowledgeFile] = {}
        self._forgotten: set[str] = set()
        self._personal_paths: dict[str, str] = {}  # see `Visibility`
        self._successors: dict[str, str] = {}
        self._placed: dict[str, list[Entry]] = {}  # by file: the notes that are read in place
        self._originals = Originals([])
        self._placed_changed = False

    @property
    def engine(self) -> Engine:
        return self._documents.engine

    @property
    def count(self) -> int:
        return len(self._entries)

    def entry(self, number: int) -> Entry:
        if not (entry := self._entries[number]).id and entry.path in self._unread:
            self._read_late(entry.path)
        return self._entries[number]

    def read_all(self) -> dict[int, Entry]:
        for path in self._reporting(list(self._unread)):
            self._read_late(path)
        return self._entries

    def outlines(self) -> dict[str, Outline]:
        return {
            path: self._unread.get(path)
            or Outline(file.signature, numbers, sum(length(self._entries[number]) for number in numbers))
            for path, numbers in self._numbers.items()
            if _may_wait(file := self.files[path]) and file.signature
        }

    def file_of(self, number: int) -> File:
        return self.files[self._entries[number].path]

    def selected(self, number: int, selection: Selection) -> Entry | None:
        entry = self.entry(number) if number in self._entries else None
        if entry is None or not entry.id or entry.id in self._forgotten:
            return None
        if self._personal_paths.get(entry.id, entry.path) != entry.path:
            return None
        if entry.source and entry.path in self._knowledge and self._originals.has(entry):
            return None
        if not selection.admits(entry, self.files[entry.path].signature):
            return None
        successor = self._successors.get(entry.id)
        return replace(entry, superseded_by=successor) if successor else entry

    def best(self, query: Query, selection: Selection, count: int) -> dict[int, float]:
        """The scores of the best `count` selected entries."""
        query, limit = engine.narrowed(query, _conditions(selection)), count
        while True:
            found = self.engine.best(query, limit)
            kept = {number: score for number, score in found.items() if self.selected(number, selection)}
            if len(kept) >= count or len(found) < limit:
                return dict(islice(kept.items(), count))
            limit *= 4

    def latest(self, selection: Selection, count: int) -> list[Entry]:
        """By date, then the last to be indexed first."""
        limit = count
        while True:
            found = self.engine.latest(_conditions(selection), limit)
            kept = [entry for number in found if (entry := self.selected(number, selection))]
            if len(kept) >= count or len(found) < limit:
                return kept[:count]
            limit *= 4

    def number_of(self, entry_id: str) -> int | None:
        return next(iter(self.engine.best(engine.labelled([f"id:{entry_id}"]), 1)), None)

    def numbers(self) -> Iterator[int]:
        """In the order of files and lines."""
        return (number for path in sorted(self._numbers) for number in self._numbers[path])

    def around(self, number: int, reach: int) -> Iterator[tuple[int, int]]:
        """The entries written beside this one on the same day, each with its distance."""
        entry = self.entry(number)
        numbers = self._numbers[entry.path]
        position = bisect_left(numbers, entry.line, key=self._line_of)
        for other in range(max(0, position - reach), min(len(numbers), position + reach + 1)):
            if other != position and self._entries[numbers[other]].date == entry.date:
                yield numbers[other], abs(other - position)

    def shows_line(self, path: str, line: int, selection: Selection) -> bool:
        """A line shares the fate of the entry it stands in. Front matter shares that of the first."""
        file, numbers = self.files.get(path), self._numbers.get(path)
        if file is None or numbers is None:
            return False
        position = bisect_right(numbers, line, key=self._line_of)
        repeats = self._knowledge[path].diagnostics.duplicates if path in self._knowledge else []
        if position and (repeated := bisect_right(repeats, line, key=lambda repeat: repeat[0])):
            start, entry_id = repeats[repeated - 1]
            if start > self._line_of(numbers[position - 1]):
                return self.selected(self.number_of(entry_id) or 0, selection) is not None
        if position or (numbers and path not in self._knowledge):
            entry = self.selected(numbers[max(0, position - 1)], selection)
            return entry is not None and (not entry.last_line or entry.line <= line <= entry.last_line)
        return file.collection.memory_folder and selection.admits_loose_text(
            file.collection.scope, file.signature
        )

    def _line_of(self, number: int) -> int:
        return self.entry(number).line

    def _read(self, file: File) -> None:
        path = file.path.location
        self._forget_outline(path)
        if _may_wait(file) and self._put_off(file):
            return
        if not (file.collection.home and is_knowledge_file(file.path)):
            entries = _entries_of(file)
            self._replace(path, entries)
            is_markdown = path.lower().endswith(".md") and not file.collection.history
            self._note_conflict(path, next(conflict_problems([file.path] * is_markdown), None))
            self._place(path, [entry for entry in entries if entry.source and entry.kind in PROJECT_KINDS])
            return
        parsed = get_file_cache(file.collection.home).read(file.path, file.collection.scope)
        line = parsed.diagnostics.conflict_line
        self._note_conflict(path, conflict_at(file.path, line) if line else None)
        if parsed is self._knowledge.get(path):  # keepd has only appended to it
            numbers = self._numbers[path]
            added = list(islice(parsed.entries.values(), len(numbers), None))
            numbers += map(self._add, self._reporting(added))
        else:
            self._replace(path, list(parsed.entries.values()))
            self._knowledge[path] = parsed

    def _note_conflict(self, path: str, conflict: Problem | None) -> None:
        self.conflicts.pop(path, None)
        if conflict:
            self.conflicts[path] = conflict

    def _put_off(self, file: File) -> bool:
        path = file.path.location
        stand_in = Entry("", "", "", "", "", path, 0, file.collection.scope)
        if outline := self._documents.reserve(path, file.signature, stand_in):
            self._numbers[path], self._unread[path] = outline.numbers, outline
            self.characters += outline.characters
        return outline is not None

    def _read_late(self, path: str) -> None:
        with contextlib.suppress(KeepdError):  # the next query names the cause
            if self._documents.fill(self._numbers[path], _entries_of(self.files[path])):
                del self._unread[path]
                return
        self._forget_outline(path)
        self._read_again(path)

    def _forget_outline(self, path: str) -> None:
        if outline := self._unread.pop(path, None):
            self.characters -= outline.characters

    def _drop(self, path: str) -> None:
        self._forget_outline(path)
        self._remove(self._numbers.pop(path, []))
        self._knowledge.pop(path, None)
        self.conflicts.pop(path, None)
        self._place(path, [])

    def _place(self, path: str, entries: list[Entry]) -> None:
        self._placed_changed |= bool(self._placed.pop(path, None) or entries)
        if entries:
            self._placed[path] = entries

    def _commit(self, files: list[ReadFile], read_at: float) -> list[str]:
        failed = self._documents.commit(files, read_at, self._report, self)
        self.version += 1
        if self._placed_changed:
            self._placed_changed = False
            self._originals = Originals([entry for entries in self._placed.values() for entry in entries])
        self.update_forgotten()
        return [entry.path for entry in failed]

    def update_forgotten(self) -> None:
        """Needs no lock. Call it also when a tombstone changes, which no file of the index shows."""
        self._forgotten, self._successors, self._personal_paths = resolve_visibility(
            list(self._knowledge.values())
        )

    def _replace(self, path: str, entries: list[Entry]) -> None:
        """An entry whose words are unchanged keeps its place in the index, wherever it has moved."""
        known = self._numbers.get(path, [])
        old = {self._entries[number].id: number for number in known}
        numbers: list[int] = []
        for entry in self._reporting(entries):
            number = old.pop(entry.id, None)
            if number is not None and _is_unchanged(self._entries[number], entry):
                self._entries[number] = entry
            else:
                number = self._add(entry)
            numbers.append(number)
        self._numbers[path] = numbers
        self._remove(list(set(known).difference(numbers)) if known else [])

    def _reporting[T](self, entries: list[T]) -> Iterator[T]:
        for done, entry in enumerate(entries, 1):
            if not done % _ENTRIES_PER_REPORT:
                self._report(f"Reading entry {done:,} of {len(entries):,}")
            yield entry

    def _add(self, entry: Entry) -> int:
        self.characters += length(entry)
        return self._documents.add(entry)

    def _remove(self, numbers: list[int]) -> None:
        self.characters -= sum(length(self._documents.remove(number)) for number in numbers)


def length(entry: Entry) -> int:
    return len(entry.title) + len(entry.body)


def _may_wait(file: File) -> bool:
    """Nothing but such a file's own bytes bears on how it reads."""
    return file.collection.history and file.collection.memory_folder


def _entries_of(file: File) -> list[Entry]:
    return sorted(file.collection.read(file.path), key=lambda entry: entry.line)


def _is_unchanged(old: Entry, new: Entry) -> bool:
    return old == new or replace(old, line=new.line, last_line=new.last_line) == new


def _content(entry: Entry) -> bytes:
    """All of it but its place, so that no field which is indexed can be overlooked."""
    unplaced = astuple(replace(entry, line=0, last_line=0))
    try:
        return msgpack.encode(unplaced)
    except UnicodeEncodeError:  # half of a character
        return repr(unplaced).encode()


def _fields(entry: Entry) -> Fields:
    return Fields(terms.indexed_text(entry), _labels(entry), day_number(entry.date))


def _labels(entry: Entry) -> Iterable[str]:
    labels = [f"id:{entry.id}", f"kind:{entry.kind}"]
    labels += (f"category:{category_key(name)}" for name in entry.categories)
    return [*labels, f"agent:{entry.agent.lower()}"] if entry.agent else labels


def _conditions(selection: Selection) -> list[Query]:
    """What the engine can rule out, so that a narrow selection need not look at every match."""
    wanted = {"kind": selection.kinds, "category": [selection.category], "agent": [selection.agent]}
    conditions = [
        engine.labelled(f"{name}:{value}" for value in values)
        for name, values in wanted.items()
        if any(values)
    ]
    return [*conditions, engine.between(*selection.days)] if selection.days else conditions
