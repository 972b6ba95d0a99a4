"""Erasure requests, and the interface of every component that holds a copy of users' text."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cache

from msgspec import Struct

from keepd_daemon.conversations.state import Activity
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import ERASED_TEXT
from keepd_daemon.entries.store import Collection, Found
from keepd_daemon.entries.tombstones import ItemRedaction
from keepd_daemon.projects.project import Project
from keepd_daemon.text.erasing import Eraser
from keepd_protocol.errors import KeepdError

TEXT_FILES = (".md", ".json", ".jsonl", ".log", ".log.1", ".txt")


class Copy(Struct, frozen=True):
    """A file that may quote an entry."""

    path: StorePath
    captured: bool = False  # by keepd, so it may hold the text in fragments


class EntryPurge:
    """A request to erase one entry's text. The constructor searches `copies` for it."""

    def __init__(self, project: Project, found: Found, copies: list[Copy]) -> None:
        self.project, self.found, self.copies = project, found, copies
        self.title = found.entry.title if found.own_title else ""
        self.erasers = {
            captured: Eraser(self.title, found.entry.body, captured) for captured in (False, True)
        }
        self.erased = cache(self._erase)
        self.unreachable: list[str] = []
        # Participants add to these two while they plan or prepare.
        self.earlier_versions: list[EntryPurge] = []
        self.item_redactions: list[ItemRedaction] = []
        self.quoting = list(filter(self._quotes, copies))

    def look_also_in(self, copies: Iterable[Copy]) -> None:
        searched = set(self.copies)
        self.quoting += filter(self._quotes, (copy for copy in copies if copy not in searched))

    def _quotes(self, copy: Copy) -> bool:
        try:
            file = read_text(copy.path)
            if file is None or self._erase(copy, file.text) == file.text:
                return False
            copy.path.check_writable()
        except KeepdError as error:
            self.unreachable.append(error.message)
            return False
        return True

    def _erase(self, copy: Copy, text: str) -> str:
        eraser = self.erasers[copy.captured]
        erase = Eraser.erase_json if copy.path.name.endswith((".json", ".jsonl")) else Eraser.erase
        erased = erase(eraser, text)
        # Git may have restored an earlier purge's text. With a fragment cut out, no digest would match it.
        if copy.captured and erased != text and (phrases := ERASED_TEXT.find_masked_phrases(copy.path, text)):
            return erase(eraser.copy_with_phrases(phrases), text)
        return erased


class ConversationTraces(Struct):
    """What identifies a conversation's copies where they do not name it. It holds no text."""

    item_ids: set[str] = set()
    time_spans: list[tuple[float, float]] = []
    request_hashes: set[str] = set()
    target_hashes: set[str] = set()  # of its tool calls' commands and files


class Fork(Struct, frozen=True):
    """A conversation that repeats items of an erased one, and that is kept without them."""

    conversation_id: str
    project: Project | None = None
    activity: Activity | None = None  # its new state, if hooks have seen it


class ConversationErasure(Struct, frozen=True, kw_only=True):
    """A request to erase conversations of one project, in one transaction."""

    project: Project
    traces: Mapping[str, ConversationTraces]  # by conversation id
    capture_projects: tuple[Project, ...] = ()  # where they and their forks have captures
    unavailable_projects: Mapping[
        str, str
    ] = {}  # the last path of each such project that was not found, by id
    forks: tuple[Fork, ...] = ()
    expired: bool = False  # by retention, which leaves no tombstone
    is_deferred: bool = False  # repeated for captures that were out of reach; newer captures stay

    @property
    def conversation_ids(self) -> tuple[str, ...]:
        return tuple(self.traces)

    @property
    def affected_ids(self) -> list[str]:
        return [*self.traces, *(fork.conversation_id for fork in self.forks)]


type ErasureRequest = EntryPurge | ConversationErasure


class ErasurePlan(Struct, frozen=True, kw_only=True):
    """One participant's steps. A dry run calls only `stage` and `list_unreachable`."""

    # A writer plan. For a purge it may return further entry ids that need a tombstone.
    stage: Callable[[Transaction], Iterable[str] | None] = lambda transaction: None
    # Given the paths that the transaction changes, describes the copies that outlive it.
    list_unreachable: Callable[[list[str]], Iterable[str]] = lambda changed_paths: ()
    is_reported: bool = True  # whether a purge's reply names the files that `stage` changes
    before_commit: Callable[[], object] = lambda: None
    lock: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext  # held for the next two
    after_commit: Callable[[], object] = lambda: None


class ErasureParticipant:
    """A component that holds a copy of users' text. `app.py` lists every one."""

    def list_copies(self, project: Project) -> Iterable[Copy]:
        """Return the files in which a purge replaces the text. Of two for one path, the later counts."""
        return ()

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        """Return the steps that `request` needs beyond that replacement. Must have no side effects."""
        return ErasurePlan()


def list_collection_copies(collections: Iterable[Collection]) -> Iterator[Copy]:
    return (Copy(path, collection.history) for collection in collections for path in collection.files())
