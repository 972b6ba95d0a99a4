"""The parsed contents of one knowledge file."""

from msgspec import Struct, field
from msgspec.structs import replace

from keepd_daemon.text.entry import Entry

MAX_WARNINGS = 5


class Records(Struct, frozen=True):
    """What the `forget`, `restore` and `supersedes` records of a file state, by entry id."""

    # True where each file repeats all earlier records of an id, so that the highest toggle count decides.
    is_cumulative: bool = False
    successors: dict[str, str] = {}  # the id of the entry that supersedes it
    forgotten: dict[str, bool] = {}  # False once restored
    toggle_counts: dict[str, int] = {}  # forgotten is 1, restored 2, forgotten again 3
    lines: dict[str, int] = {}  # the line of the first record that names it
    replacements: dict[str, str] = {}  # the new version that its last record names, or "" if it names none
    purged: set[str] = set()  # the record says that the text is not in this file


class Diagnostics(Struct):
    """Irregularities in a file that still parses."""

    conflict_line: int | None = None  # of the first unresolved merge conflict
    warnings: list[str] = []
    duplicates: list[tuple[int, str]] = []  # the line and id of each further copy of an entry
    folded_lines: list[int] = []  # of entries that a union merge may have mixed with the one above
    ambiguous_heading_lines: list[int] = []  # of `##` lines that may have been meant to start an entry


class KnowledgeFile(Struct, frozen=True, eq=False, weakref=True):
    """The public entries and records of one file. After an append, its parser extends the containers."""

    path: str
    entries: dict[str, Entry] = {}  # by id, in file order, forgotten ones included
    records: Records = field(default_factory=Records)
    aliases: dict[str, str] = {}  # from the id of any later text to the id of its entry
    edited: dict[str, str] = {}  # from the id of an edited entry to the id of its current text
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    is_personal: bool = False  # it is in the user's data directory, which git never changes
    purged_entries: dict[str, Entry] = {}  # unmasked, those that git has restored since a purge

    def id_of(self, any_id: str) -> str:
        """Return the id of the entry that has, or once had, a text whose id is `any_id`."""
        return self.aliases.get(any_id, any_id)

    def names_of(self, entry_id: str) -> list[str]:
        """Return every id by which another copy of the file may know the entry."""
        return [entry_id, *(alias for alias, target in list(self.aliases.items()) if target == entry_id)]

    def assign_ids(self, entry_ids: dict[str, str]) -> None:
        """`entry_ids` maps text ids to entry ids. Call this before another thread can see the file."""
        self.aliases.update(entry_ids)
        resolve, records, texts = self.id_of, self.records, dict(self.entries)
        duplicates = [(line, resolve(entry_id)) for line, entry_id in self.diagnostics.duplicates]
        self.entries.clear()
        for entry in texts.values():
            if entry.id in entry_ids or entry.supersedes in self.aliases:
                entry = replace(entry, id=resolve(entry.id), supersedes=resolve(entry.supersedes))
            if self.entries.setdefault(entry.id, entry) is not entry:
                duplicates.append((entry.line, entry.id))
        self.diagnostics.duplicates = sorted(duplicates)
        self.edited.update({key: text_id for text_id, key in entry_ids.items() if key not in texts})
        successors = [(resolve(old), resolve(new)) for old, new in records.successors.items()]
        records.successors.clear()
        records.successors.update((old, new) for old, new in successors if old != new)
        forgotten = {resolve(entry_id): state for entry_id, state in records.forgotten.items()}
        records.forgotten.clear()
        records.forgotten.update(forgotten)


def merge_records(files: list[KnowledgeFile]) -> tuple[set[str], dict[str, str]]:
    """Return the forgotten ids and each id's successor. A record may name an entry of another file."""
    files_with_aliases = [file for file in files if file.aliases]
    forgotten: set[str] = set()
    toggle_counts: dict[str, int] = {}
    for records in (file.records for file in files if file.records.toggle_counts):
        if records.is_cumulative:
            for any_id, count in list(records.toggle_counts.items()):
                entry_id = resolve_id(files_with_aliases, any_id)
                toggle_counts[entry_id] = max(count, toggle_counts.get(entry_id, 0))
        else:
            states = list(records.forgotten.items())
            forgotten.update(resolve_id(files_with_aliases, any_id) for any_id, state in states if state)
    forgotten.update(entry_id for entry_id, count in toggle_counts.items() if count % 2)
    pairs = (pair for file in files for pair in list(file.records.successors.items()))
    return forgotten, {resolve_id(files_with_aliases, old): new for old, new in pairs if new not in forgotten}


def resolve_id(files: list[KnowledgeFile], any_id: str) -> str:
    return next((file.aliases[any_id] for file in files if any_id in file.aliases), any_id)
