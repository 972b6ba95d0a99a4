"""A directory of one-entry files, read as if it were one knowledge file.

A stat of 10,000 files for each request would be slow. The directory's own signature changes when a file is
added, removed or replaced. In a large directory, a file that is changed in place is noticed when its entry is
returned, by the search index's watcher, or by a scan in the background.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from datetime import datetime

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, is_usable_name, signature
from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.format import MAX_WARNINGS, KnowledgeFile, Records
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError

MAX_SCANNED_FILES = 200  # in a directory up to this size, each request checks every file
_MAX_UNVERIFIED_SECONDS = 60
_SCAN_INTERVAL_SECONDS = 1
_SETTLING_NS = 50_000_000  # this soon after an outside change, git may still be writing
_ID_LENGTH_IN_NAME = 6
_HASH_LENGTH_IN_NAME = 4
_EPOCH = datetime(1970, 1, 1).toordinal()


class DirectorySnapshot:
    """It only grows. Any other change creates a new snapshot."""

    def __init__(self, path: StorePath) -> None:
        self.combined = KnowledgeFile(path.location, records=Records(is_cumulative=True))
        self.members: dict[str, tuple[StorePath, KnowledgeFile]] = {}  # by location
        self.errors: list[tuple[StorePath, KeepdError]] = []
        self.conflicts: list[tuple[StorePath, int]] = []

    def add_member(self, path: StorePath, file: KnowledgeFile) -> None:
        combined, records = self.combined, self.combined.records
        self.members[path.location] = path, file
        for entry_id, entry in file.entries.items():
            combined.entries.setdefault(entry_id, entry)
        for entry_id, count in file.records.toggle_counts.items():
            records.toggle_counts[entry_id] = max(count, records.toggle_counts.get(entry_id, 0))
            records.forgotten[entry_id] = records.toggle_counts[entry_id] % 2 == 1
        records.successors.update(file.records.successors)
        records.purged.update(file.records.purged)
        combined.aliases.update(file.aliases)
        combined.edited.update(file.edited)
        warnings = combined.diagnostics.warnings
        warnings += file.diagnostics.warnings[: max(0, MAX_WARNINGS - len(warnings))]
        if line := file.diagnostics.conflict_line:
            self.conflicts.append((path, line))


class EntryDirectory:
    def __init__(self, path: StorePath, read_file: Callable[[StorePath], KnowledgeFile]) -> None:
        self.verified_at = 0.0  # when every file was last checked
        self._path, self._read_file = path, read_file
        self._snapshot = DirectorySnapshot(path)
        self._signature: Signature | None = None  # None forces a refresh
        self._file_signatures: dict[str, Signature | None] = {}
        self._lock = threading.Lock()

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self.verified_at <= _MAX_UNVERIFIED_SECONDS

    def get_snapshot(self) -> DirectorySnapshot:
        if len(self._snapshot.members) <= MAX_SCANNED_FILES or not self.is_fresh:
            self._refresh(check_each_file=True)
        elif self._signature != signature(self._path):
            self._refresh(check_each_file=False)
        elif time.monotonic() - self.verified_at >= _SCAN_INTERVAL_SECONDS:
            _background_scans.get(self._path.location, self.verified_at, self._scan, wait=0)
        return self._snapshot

    def invalidate_member(self, location: str) -> None:
        """For a file that was parsed again, since it has changed."""
        if location in self._snapshot.members:
            self._invalidate([location])

    def apply_change(self, location: str, after: Signature | None) -> None:
        """A new file of keepd's own costs only that file. The writer calls this, so it never blocks."""
        is_applied = False
        is_new = self._signature and after and location not in self._file_signatures
        if is_new and self._lock.acquire(blocking=False):
            with contextlib.ExitStack() as stack, contextlib.suppress(KeepdError):
                stack.callback(self._lock.release)
                path = self._path / os.path.basename(location)
                self._snapshot.add_member(path, self._read_file(path))
                self._file_signatures[location], self._signature = after, signature(self._path)
                is_applied = True
        if not is_applied:
            self._signature = None

    def _refresh(self, check_each_file: bool) -> None:
        """Without `check_each_file`, a file that has kept its name and inode counts as unchanged."""
        with self._lock:
            before, started_ns = signature(self._path), time.time_ns()
            trusted = {} if check_each_file else self._file_signatures
            signatures = {
                location: old
                if (old := trusted.get(location)) and old.inode == inode
                else signature(location)
                for location, inode in self._list_inodes().items()
            }
            is_unchanged = signatures == self._file_signatures
            if not is_unchanged or self._snapshot.errors:
                self._snapshot = self._build_snapshot(signatures)
            is_settled = before and not 0 <= started_ns - before.changed_ns < _SETTLING_NS
            self._signature = before if is_settled or (is_unchanged and before == self._signature) else None
            self._file_signatures = signatures
            now = time.monotonic()  # after a change, a scan is due
            self.verified_at = now if check_each_file else min(self.verified_at, now - _SCAN_INTERVAL_SECONDS)

    def _scan(self) -> None:
        """It takes the lock only if a file has changed, so that no request waits for it."""
        started_at, changed_locations = time.monotonic(), []
        for index, (location, expected) in enumerate(list(self._file_signatures.items())):
            if not index % 500:
                give_way()
            if signature(location) != expected:
                changed_locations.append(location)
        if changed_locations or self._list_inodes().keys() != self._file_signatures.keys():
            self._invalidate(changed_locations)
            self._refresh(check_each_file=False)
        self.verified_at = started_at

    def _invalidate(self, locations: list[str]) -> None:
        self._file_signatures.update(dict.fromkeys(locations))
        self._signature = None

    def _list_inodes(self) -> dict[str, int]:
        try:
            with os.scandir(self._path) as children:
                return {
                    child.path: child.inode()
                    for child in children
                    if child.name[0] != "." and child.name[-3:].lower() == ".md"
                }
        except OSError:
            return {}

    def _build_snapshot(self, signatures: dict[str, Signature | None]) -> DirectorySnapshot:
        snapshot, members = DirectorySnapshot(self._path), []
        for location in sorted(signatures):
            member = self._snapshot.members.get(location)
            if member and signatures[location] == self._file_signatures.get(location):
                members.append(member)
            elif is_usable_name(name := os.path.basename(location)):
                try:
                    members.append((self._path / name, self._read_file(self._path / name)))
                except KeepdError as error:
                    snapshot.errors.append((self._path / name, error))
        for path, file in sorted(members, key=lambda member: _get_sort_key(member[1])):
            snapshot.add_member(path, file)
        return snapshot


def build_name_suffix(entry_id: str, text: str) -> str:
    """The end of a file's stem. It includes a hash of `text`, so two branches never write different texts."""
    return entry_id[:_ID_LENGTH_IN_NAME] + content_id(text)[:_HASH_LENGTH_IN_NAME]


def apply_stated_id(path: StorePath, file: KnowledgeFile) -> bool:
    """Apply the id that the `end` record and file name state. Return False if fingerprints are needed."""
    for entry in list(file.entries.values())[:1]:
        stated_id = entry.origin.id
        if not (stated_id and path.stem[:-_HASH_LENGTH_IN_NAME].endswith(stated_id[:_ID_LENGTH_IN_NAME])):
            return False
        if stated_id not in file.entries:
            file.assign_ids({entry.id: stated_id})
    return len(file.entries) <= 1


def _get_sort_key(file: KnowledgeFile) -> int:
    """Return when the entry was written, in microseconds. An entry written by hand has only its date."""
    entry = next(iter(file.entries.values()), None)
    if entry is None or entry.origin.order or not entry.date:
        return entry.origin.order if entry else 0
    return (datetime.fromisoformat(entry.date).toordinal() - _EPOCH) * 86_400 * 10**6


_background_scans: Lookups[None] = Lookups()
