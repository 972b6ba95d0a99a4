"""Keeping the ids of entries through hand edits, by fingerprints that are stored in keepd's own state."""

import contextlib
import os
import threading
from collections.abc import Collection
from functools import partial
from itertools import compress, count

from msgspec import Struct, field
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.tombstones import tombstones_of
from keepd_daemon.memory.knowledge.fingerprints import MAX_FINGERPRINTS, Fingerprints, build_fingerprint
from keepd_daemon.memory.knowledge.id_matching import restore_ids
from keepd_daemon.memory.knowledge.parser import KnowledgeParser
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.lookup import find_enclosing_project
from keepd_daemon.projects.project import create_home_project
from keepd_daemon.text.conflicts import NOTE
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import ErrorCode, KeepdError


class _StoredFingerprints(State):
    fingerprints: Fingerprints = field(default_factory=dict, name="marks")


class FingerprintSet(Struct, eq=False):
    """The fingerprints of one knowledge file."""

    state_path: StorePath
    legacy_state_path: StorePath  # up to 0.3.0, the key was the file's absolute path
    current: Fingerprints
    saved: Fingerprints | None  # None if `state_path` is known to differ from `current`


class EntryIdResolver:
    """Fingerprints are computed and saved in the background, so that no read or append waits for them."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._unsaved: dict[str, tuple[FingerprintSet, KnowledgeParser]] = {}  # by state path
        self._lock = threading.RLock()

    def load_fingerprints(self, path: StorePath) -> FingerprintSet:
        """Return those of the knowledge file at `path`. If the state file is damaged, there are none."""
        legacy_path = self._get_state_path(os.path.normpath(path.location))
        state_path = self._get_state_path(*self._get_key(path))
        if unsaved := self._unsaved.get(state_path.location):
            return FingerprintSet(state_path, legacy_path, self._update(*unsaved), None)
        with contextlib.suppress(KeepdError):
            if stored := read_state(state_path, _StoredFingerprints):
                return FingerprintSet(state_path, legacy_path, stored.fingerprints, stored.fingerprints)
            if stored := read_state(legacy_path, _StoredFingerprints):
                return FingerprintSet(state_path, legacy_path, stored.fingerprints, None)
        return FingerprintSet(state_path, legacy_path, {}, {})

    def restore_ids(self, parser: KnowledgeParser, fingerprints: FingerprintSet) -> None:
        restore_ids(parser, fingerprints.current, partial(tombstones_of, self._home))

    def schedule_save(self, fingerprints: FingerprintSet, parser: KnowledgeParser) -> None:
        """For a file that was read or has grown."""
        self._unsaved[fingerprints.state_path.location] = fingerprints, parser

    def retain_fingerprint(
        self, fingerprints: FingerprintSet, parser: KnowledgeParser, entry_id: str
    ) -> None:
        """Keep the fingerprint of `entry_id` indefinitely, since a record is about to name it."""
        with self._lock:
            self._update(fingerprints, parser, [entry_id])
            self.schedule_save(fingerprints, parser)

    def copy_fingerprints(self, transaction: Transaction, source: StorePath, target: StorePath) -> None:
        """For a knowledge file that moves from `source` to `target`."""
        if moved := self.load_fingerprints(source).current:
            existing = self.load_fingerprints(target)
            _write_fingerprints(existing, existing.current | moved, transaction)
            self._unsaved.pop(existing.state_path.location, None)

    def save(self, writer: Writer) -> None:
        for key, unsaved in list(self._unsaved.items()):
            fingerprints, parser = unsaved
            sizes = len(parser.file.entries), len(parser.file.records.lines)
            current = self._update(fingerprints, parser)
            try:
                if current != fingerprints.saved and (current or fingerprints.state_path.exists()):
                    writer.commit(partial(_write_fingerprints, fingerprints, current))
                    fingerprints.saved = current
            except KeepdError as error:
                if error.code == ErrorCode.WRITE_FAILED:
                    continue  # the next call tries again
            has_grown = sizes != (len(parser.file.entries), len(parser.file.records.lines))
            if self._unsaved.get(key) is unsaved and not has_grown:
                self._unsaved.pop(key, None)

    def _get_key(self, path: StorePath) -> tuple[str, ...]:
        """A file in a project is keyed by the ProjectId, so that its fingerprints follow a move."""
        if not path.private:
            project = find_enclosing_project(create_home_project(self._home), path.root)
            is_project = project.repository or project.enabled
            if is_project and is_within(path.location, project.worktree):
                linked_worktree = project.repository if project.worktree != project.base else None
                worktree_name = linked_worktree.git_dir.name if linked_worktree else ""
                return project.id, worktree_name, os.path.relpath(path.location, project.worktree)
        return (os.path.normpath(path.location),)

    def _get_state_path(self, *key: str) -> StorePath:
        return self._home.state / "marks" / f"{content_id(*key)}.json"

    def _update(
        self, fingerprints: FingerprintSet, parser: KnowledgeParser, retained_ids: Collection[str] = ()
    ) -> Fingerprints:
        with self._lock:
            file = parser.file
            named_ids = {*retained_ids, *map(file.id_of, list(file.records.lines))}
            fingerprints.current = _compute_fingerprints(parser, fingerprints.current, named_ids)
            return fingerprints.current


def _write_fingerprints(
    destination: FingerprintSet, fingerprints: Fingerprints, transaction: Transaction
) -> None:
    write_state(transaction, destination.state_path, _StoredFingerprints(fingerprints))
    if destination.legacy_state_path != destination.state_path:
        transaction.delete(destination.legacy_state_path)


def _compute_fingerprints(
    parser: KnowledgeParser, previous: Fingerprints, named_ids: set[str]
) -> Fingerprints:
    """Those of absent entries are kept for a while: another branch or a conflict may hold the entries."""
    file = parser.file
    ids = list(file.entries)
    absent = [
        (entry_id, fingerprint)
        for entry_id, fingerprint in previous.items()
        if entry_id not in file.entries and file.records.purged.isdisjoint([entry_id, *fingerprint.versions])
    ]
    fingerprints = {key: value for key, value in absent if value.pinned} | dict(absent[-MAX_FINGERPRINTS:])
    pinned_ids = named_ids | {entry_id for entry_id, fingerprint in previous.items() if fingerprint.pinned}
    selected_ids = {*pinned_ids, *file.edited, *ids[-MAX_FINGERPRINTS:]}
    for index in compress(count(), map(selected_ids.__contains__, ids)):
        entry_id = ids[index]
        entry, fingerprint, is_pinned = file.entries[entry_id], previous.get(entry_id), entry_id in pinned_ids
        has_conflict = NOTE in entry.body
        if has_conflict and not (fingerprint or is_pinned):
            continue
        versions = (
            tuple(key for key in fingerprint.versions if key not in file.entries) if fingerprint else ()
        )
        text_id = file.edited.get(entry_id)
        has_changed = text_id is not None and versions[-1:] != (text_id,)
        if text_id and has_changed:
            versions = (*(version for version in versions if version != text_id), text_id)
        if fingerprint is None or (has_changed and not has_conflict):
            heading_count = parser.heading_counts.get(text_id or entry_id, 0)
            fingerprint = replace(build_fingerprint(entry), headings=heading_count)
        predecessor_id = ids[index - 1] if index else ""
        fingerprints[entry_id] = replace(
            fingerprint, after=predecessor_id, versions=versions, pinned=is_pinned
        )
    return fingerprints
