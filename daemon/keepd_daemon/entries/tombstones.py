"""Tombstones of erased entries and conversations, in append-only logs that git never tracks."""

import codecs
import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes, unreadable
from keepd_daemon.disk.state import State, read_state
from keepd_daemon.disk.transaction import Change, Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.lookup import migrate_project_key
from keepd_daemon.projects.project import Project, create_home_project
from keepd_daemon.projects.repo_folder import RepoFolder, claim_repo_folder, find_repo_folder
from keepd_daemon.text.dates import today
from keepd_daemon.text.entry import Scope, content_id
from keepd_daemon.text.erasing import Digest, Span
from keepd_daemon.text.wording import gist
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS

FORMAT = 1
CONVERSATION = "conversation"
PURGED_TOGGLE_COUNT = 2**31 - 1  # more than any history of `forget` and `restore` records has


class FileExcerpt(Struct, frozen=True, array_like=True):
    """Recognises the lines of an entry in its file, in any checkout."""

    path_hash: str  # of the path within its store
    line_hashes: tuple[str, ...]
    heading_hashes: tuple[str, ...]
    is_whole_file: bool


class ItemRedaction(Struct, frozen=True, array_like=True):
    """Where a transcript item that is not archived yet quotes a purged text."""

    item_id: str
    field_index: int
    text_length: int
    spans: tuple[Span, ...]


class Tombstone(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    project_id: str  # a ProjectId; empty for an entry that every project sees
    kind: str  # an entry's kind, or CONVERSATION
    date: str
    fingerprint: str = ""  # recognises the text under another id
    hides: bool = False  # false if the entry's own file already says that it is gone
    purged: bool = False
    title: str = ""  # a purge keeps neither this nor the path
    path: str = ""
    legacy_path: str = ""  # the project's path, if 0.3.0 or earlier stored no id
    sentences: tuple[Digest, ...] = ()  # of a purged text, so that no transcript brings it into history
    phrases: tuple[Digest, ...] = ()  # of a purged text, masked wherever a file has them
    # Shorter pieces of it, each with the path hash of the one captured file in which it is masked.
    fragments: tuple[tuple[str, Digest], ...] = ()
    item_redactions: tuple[ItemRedaction, ...] = ()
    excerpt: FileExcerpt | None = None  # if it was erased by editing or deleting a document
    toggle_count: int = (
        0  # a knowledge entry is hidden while its files have fewer `forget` and `restore` records
    )
    aliases: tuple[str, ...] = ()  # the ids of a knowledge entry's other versions
    source_hash: str = ""  # of the location that it was imported from


class TombstoneLog:
    """One log file, indexed. It has a header line, then one tombstone on each line."""

    def __init__(self, path: StorePath, data: bytes) -> None:
        self.tombstones: list[Tombstone] = []
        self.by_key: dict[str, list[Tombstone]] = {}  # by id, alias, fingerprint and source hash
        self.masks: list[Tombstone] = []  # those that change how a file reads
        self.knowledge_ids: set[str] = set()
        self.is_empty = not data.strip()
        header, _, lines = data.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
        try:
            if header and msgspec.json.decode(header, type=_Header).format > FORMAT:
                raise unreadable(path, "was written by a newer keepd", "Upgrade keepd.")
            self.extend(lines)
        except (ValueError, RecursionError) as error:
            raise unreadable(path, f"is damaged ({error})", "Repair or delete it.") from None

    def extend(self, lines: bytes) -> None:
        self.ends_with_newline = lines.endswith(b"\n")
        for tombstone in _decoder.decode_lines(lines):
            self.tombstones.append(tombstone)
            for key in {tombstone.id, tombstone.fingerprint, tombstone.source_hash, *tombstone.aliases} - {
                ""
            }:
                self.by_key.setdefault(key, []).append(tombstone)
            if tombstone.purged or tombstone.excerpt:
                self.masks.append(tombstone)
            if tombstone.toggle_count:
                self.knowledge_ids.update((tombstone.id, *tombstone.aliases))


class _Header(Struct):
    format: int


class _LegacyTombstone(Tombstone, frozen=True, kw_only=True):
    project_id: str = ""
    project: str  # its path
    repository: str = ""  # its marker's token


class _LegacyTombstones(State):
    tombstones: list[_LegacyTombstone] = []


class Forgotten:
    """The entry tombstones of one project, for one request. Raises KeepdError if the log is damaged."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._log = read_entry_log(project.home)

    @cached_property
    def tombstones(self) -> list[Tombstone]:
        return list(filter(self.is_own, self._log.tombstones[:]))

    @cached_property
    def hidden(self) -> frozenset[str]:
        """The ids that a component with entries in memory leaves out of each answer."""
        return frozenset(tombstone.id for tombstone in self.tombstones if tombstone.hides)

    def find_tombstones(self, key: str) -> list[Tombstone]:
        """Return those whose id, alias, fingerprint or source hash is `key`."""
        return list(filter(self.is_own, self._log.by_key.get(key, ())))

    def list_masks(self) -> list[Tombstone]:
        return list(filter(self.is_own, self._log.masks[:]))

    def bars(self, entry_id: str, title: str = "", body: str = "") -> bool:
        """Whether an import or a pull must leave this entry out. Title and body are its public text."""
        keys = [entry_id, fingerprint(title, body)] if title or body else [entry_id]
        return any(map(self.find_tombstones, keys))

    @cached_property
    def _store_directory(self) -> RepoFolder:
        return find_repo_folder(self._project)

    def is_own(self, tombstone: Tombstone) -> bool:
        """Ids of documents repeat from project to project, so each project has its own tombstones."""
        return (
            tombstone.project_id in ("", self._project.id)
            or tombstone.project_id in self._store_directory.tokens  # of a deleted clone
            or tombstone.legacy_path in self._store_directory.former_paths
        )


def fingerprint(title: str, body: str) -> str:
    return content_id(gist(title), gist(body))


def hash_source(source: str) -> str:
    return content_id("source", source) if source else ""


def tombstones_of(home: Home, ids: Collection[str]) -> list[Tombstone]:
    """Of any project, which suits ids that derive from the text."""
    with contextlib.suppress(KeepdError):  # `Forgotten` reports it
        by_key = read_entry_log(home).by_key
        return [tombstone for key in sorted(ids) for tombstone in by_key.get(key, ()) if tombstone.id == key]
    return []


def is_conversation_forgotten(home: Home, conversation_id: str) -> bool:
    """Raises KeepdError if the log is damaged."""
    return conversation_id in _logs.get(_get_conversation_log_path(home)).by_key


def list_forgotten_conversations(home: Home) -> list[str]:
    """Return their ids. Raises KeepdError if the log is damaged."""
    return [tombstone.id for tombstone in _logs.get(_get_conversation_log_path(home)).tombstones[:]]


def has_forgotten_conversations(home: Home) -> bool:
    return _get_conversation_log_path(home).exists()


def add_conversation_tombstones(
    transaction: Transaction, project: Project, conversation_ids: Iterable[str]
) -> None:
    tombstones = [
        Tombstone(id=conversation_id, project_id=project.id, kind=CONVERSATION, date=today())
        for conversation_id in conversation_ids
        if not is_conversation_forgotten(project.home, conversation_id)
    ]
    assign_project_id(transaction, project)
    _append_tombstones(transaction, _get_conversation_log_path(project.home), tombstones)


def add_entry_tombstones(transaction: Transaction, project: Project, tombstones: Sequence[Tombstone]) -> None:
    """Append `tombstones`, which have one scope. Each replaces the tombstone of an earlier `forget`."""
    if tombstones[0].project_id:
        assign_project_id(transaction, project)
        claim_repo_folder(transaction, project)  # so that a fresh clone inherits the tombstones
    scope = Scope.PROJECT if tombstones[0].project_id else Scope.GLOBAL
    for tombstone in tombstones:
        remove_tombstone(transaction, project, tombstone.id, scope)
    _append_tombstones(transaction, get_entry_log_path(project.home), tombstones)


def remove_tombstone(
    transaction: Transaction, project: Project, entry_id: str, scope: Scope | None = None
) -> None:
    """Remove the tombstone of a `forget` in `scope`, or in either scope."""
    obsolete = (
        tombstone
        for tombstone in Forgotten(project).find_tombstones(entry_id)
        if tombstone.id == entry_id
        and not tombstone.purged
        and scope in (None, Scope.PROJECT if tombstone.project_id else Scope.GLOBAL)
    )
    replace_tombstones(transaction, project.home, dict.fromkeys(obsolete))


def remove_alias(transaction: Transaction, project: Project, entry_id: str) -> None:
    """Stop hiding `entry_id` as another version of a forgotten entry."""
    updates = {
        tombstone: replace(tombstone, aliases=tuple(key for key in tombstone.aliases if key != entry_id))
        for tombstone in Forgotten(project).find_tombstones(entry_id)
    }
    replace_tombstones(transaction, project.home, updates)


def replace_tombstones(
    transaction: Transaction, home: Home, updates: Mapping[Tombstone, Tombstone | None]
) -> None:
    """Rewrite the entry log, so that no title outlives its tombstone. None in `updates` removes one.

    Only the fields that an update changes are applied, since `transaction` may have changed others.
    """
    by_identity = {_get_identity(old): (old, new) for old, new in updates.items() if old != new}
    if not by_identity:
        return
    path, kept = get_entry_log_path(home), []
    for stored in TombstoneLog(path, transaction.read(path) or b"").tombstones:
        old, new = by_identity.get(_get_identity(stored), (stored, stored))
        if new is not None:
            changes = {name: value for name, value in asdict(new).items() if value != getattr(old, name)}
            kept.append(replace(stored, **changes))
    transaction.write(path, _encoder.encode_lines([_Header(FORMAT), *kept]))


def migrate_legacy_tombstones(home: Home) -> MigrationPlans:
    """Move the tombstones of `forgotten.json`, which 0.1.0 to 0.3.0 wrote, into the entry log."""
    if _get_legacy_path(home).exists():
        yield partial(_move_legacy_tombstones, home)


def _move_legacy_tombstones(home: Home, transaction: Transaction) -> None:
    if legacy := read_state(_get_legacy_path(home), _LegacyTombstones, transaction):
        asker, tombstones = create_home_project(home), []
        for old in legacy.tombstones:
            fields = {name: getattr(old, name) for name in Tombstone.__struct_fields__}
            if old.project:
                fields["project_id"] = migrate_project_key(transaction, asker, old.project, old.repository)
                fields["legacy_path"] = "" if old.repository else old.project
            if old.kind in KNOWLEDGE_KINDS and not old.hides and old.id != old.fingerprint:
                fields["toggle_count"] = 1
            tombstones.append(Tombstone(**fields))
        _append_tombstones(transaction, get_entry_log_path(home), tombstones)
        transaction.delete(_get_legacy_path(home))


def get_entry_log_path(home: Home) -> StorePath:
    return home.data / "forgotten-entries.jsonl"


def on_change(change: Change) -> None:
    _logs.follow(change, TombstoneLog.extend)


def _get_conversation_log_path(home: Home) -> StorePath:
    return home.data / "forgotten-conversations.jsonl"


def _get_legacy_path(home: Home) -> StorePath:
    return home.data / "forgotten.json"


def _get_identity(tombstone: Tombstone) -> tuple[str, str, bool]:
    return tombstone.id, tombstone.project_id, tombstone.purged


def read_entry_log(home: Home) -> TombstoneLog:
    legacy_path = _get_legacy_path(home)
    if legacy_path.exists() and read_state(legacy_path, _LegacyTombstones):
        raise unreadable(legacy_path, "has not been migrated", "Run `keepd daemon stop`, then try again.")
    return _logs.get(get_entry_log_path(home))


def _append_tombstones(transaction: Transaction, path: StorePath, tombstones: Sequence[Tombstone]) -> None:
    log = _logs.get(path)
    if not tombstones:
        return
    lines = _encoder.encode_lines(tombstones)
    if transaction.pending(path):
        transaction.append(path, lines)
    elif log.is_empty:
        transaction.write(path, _encoder.encode_lines([_Header(FORMAT)]) + lines)
    else:
        transaction.append(path, lines if log.ends_with_newline else b"\n" + lines)


_decoder = msgspec.json.Decoder(Tombstone)
_encoder = msgspec.json.Encoder()
_logs = FileCache(lambda path: TombstoneLog(path, read_bytes(path) or b""))
