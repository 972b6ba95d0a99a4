"""The roles that a store can have: source of entries, editor, source of changes, status check."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.conflicts import conflict_problems
from keepd_daemon.entries.private_parts import read_with_private_blocks
from keepd_daemon.entries.rewording import edit_by_hand, replaced
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import EntryDetail
from keepd_protocol.project import Problem
from keepd_protocol.review import Forgot

MAX_WATCHED_PER_FOLDER = 50


class Collection(Struct, frozen=True):
    """A folder of one store. It need not exist yet."""

    root: StorePath
    scope: Scope
    kinds: tuple[str, ...]  # what its entries can be
    read: Callable[
        [StorePath], Iterable[Entry]
    ]  # one file's public entries; hidden ones too; raises KeepdError
    history: bool = False  # a record of what happened, which search looks in only on request
    suffixes: tuple[str, ...] = (".md",)
    depth: int = 16  # how many folders below the root its files may be
    skip: tuple[str, ...] = ()  # folders directly below the root that are not part of it
    memory_folder: bool = False  # the project's or the global one: any public line of it may be shown
    home: Home | None = None  # required with `memory_folder`, to read its knowledge files
    listing: Callable[[], Iterator[StorePath]] | None = None  # if only some files there are this project's

    def files(self, on_closed: Callable[[KeepdError], None] | None = None) -> Iterator[StorePath]:
        if self.listing:
            return self.listing()
        return walk_files(self.root, self.suffixes, self.depth, self.skip, on_closed)

    def entries(self) -> Iterator[Entry]:
        """Read from disk. Files that cannot be read are passed over; `status` names them."""
        for path in self.files():
            with contextlib.suppress(KeepdError):
                yield from self.read(path)


class Found(Struct, frozen=True):
    """An entry, whether or not it is forgotten."""

    store: EntryEditor
    entry: Entry
    path: StorePath
    forgotten: bool = False
    later_ids: tuple[str, ...] = ()  # of its texts since it was edited
    own_title: bool = True  # False if the title is a file's or a section's name, which other files have too
    in_file_name: bool = False  # its file is named after its title
    toggle_count: int = (
        0  # of a knowledge entry: the count of its `forget` and `restore` records once it is forgotten
    )
    purged: bool = False  # git has restored it since a purge

    @property
    def ids(self) -> list[str]:
        return [self.entry.id, *self.later_ids]


class Subject(NamedTuple):
    """What a changed file means to a subscriber."""

    topic: str
    project: str = ""  # empty if any project may see it
    id: str = ""


class EntrySource:
    """Provides entries. Its `collections` are listed, searched and watched."""

    def collections(self, project: Project) -> Iterable[Collection]:
        return ()

    def other_ids(self, project: Project) -> Iterable[str]:
        """Those that lead to an entry besides its own."""
        return ()

    def current_id(self, project: Project, any_id: str) -> str:
        """The id of the entry that this one leads to."""
        return any_id

    def trace(self, project: Project, entry_id: str, hidden: frozenset[str]) -> EntryDetail | None:
        """For `show`, if the store knows more than the entry says. Ids in `hidden` are left out."""
        return None

    def list_forgotten(self, project: Project, listed: list[Forgot]) -> list[Forgot]:
        """What the tombstones list, as the store's own files correct it."""
        return listed


class EntryEditor(EntrySource):
    """A source whose entries can be changed. Each method does its slow work before it returns a plan."""

    marks_forgotten = False  # in its own files, so that a tombstone has nothing to hide
    purge_leaves_blank = True  # what is left of a purged entry must still be hidden
    names_files_by_title = False

    def find(self, project: Project, entry_id: str) -> Found | None:
        for collection in self.collections(project):
            for entry in (entry for entry in collection.entries() if entry.id == entry_id):
                return self.found(entry, replace(collection.root, location=entry.path))
        return None

    def find_forgotten(self, project: Project, entry_id: str) -> Found | None:
        """Like `find`, but if two scopes have `entry_id`, prefer the forgotten entry."""
        return self.find(project, entry_id)

    def found(self, entry: Entry, path: StorePath) -> Found:
        return Found(self, entry, path, in_file_name=self.names_files_by_title)

    def read_private_version(self, project: Project, found: Found) -> Entry:
        """Return the entry with its private blocks and placeholders. Never show the result to an agent."""
        following_lines = (
            entry.line
            for collection in self.collections(project)
            if found.entry.kind in collection.kinds
            and is_within(found.path.location, collection.root.location)
            for entry in collection.read(found.path)
            if entry.line > found.entry.line
        )
        return read_with_private_blocks(found.path, found.entry, min(following_lines, default=None))

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        """The plan returns the entry's id, which may be new. Whoever calls it keeps the old text."""
        entry, path = found.entry, found.path

        def plan(transaction: Transaction) -> str:
            if title != entry.title:
                raise edit_by_hand(path, "Its title comes from the name of its file or folder")
            transaction.edit_text(path, lambda text: replaced(path, text, entry.body, body))
            return entry.id

        return plan

    def forget(self, project: Project, found: Found) -> Plan[object]:
        return _do_nothing

    def restore(self, project: Project, found: Found) -> Plan[object]:
        return _do_nothing

    def remove(self, project: Project, found: Found) -> Plan[object]:
        """Take the entry out of its file, for a purge. Must have no side effects outside the plan."""
        return _do_nothing


class ChangeSource:
    """Tells the change feed which paths to poll, and what a changed path means."""

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        """Return None unless `path` belongs to this source."""
        return None

    def list_watched_paths(self, project: Project, subscribed: bool) -> Iterable[str]:
        """Return the paths, besides those of collections, where an outside edit is likeliest."""
        return ()

    def creates_watched_directory(self, path: str) -> bool:
        """Whether the new file `path` starts a directory that other programs write in."""
        return False


class StatusCheck:
    """Contributes to `keepd status`. Each method may raise KeepdError."""

    def list_problems(self, project: Project) -> Iterable[Problem]:
        return ()

    def count_items(self, project: Project) -> dict[str, int]:
        """Return the counts, by kind, of what it holds besides lasting entries."""
        return {}


def list_conflicts(collections: Iterable[Collection]) -> Iterable[Problem]:
    return conflict_problems(path for collection in collections for path in collection.files())


def _do_nothing(transaction: Transaction) -> None:
    pass
