"""Pushing: a row is read, given what it lacks, and written back only if nobody changed it meanwhile."""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from keepd_daemon.conversations.state import owner_of
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.entries.tombstones import Forgotten, list_forgotten_conversations
from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.snapshots import list_snapshot_owners
from keepd_daemon.projects.project import Project
from keepd_daemon.remote import snapshots
from keepd_daemon.remote.cks_queue import Upload, queue_paths, read_upload
from keepd_daemon.remote.files import LocalFiles, files_by_row, kind_of, or_left_out
from keepd_daemon.remote.marks import Mark, SnapshotMark, read_marks, write_marks
from keepd_daemon.remote.merging import received
from keepd_daemon.remote.table import RemoteError, Row, Slot, Table, all_rows
from keepd_daemon.remote.target import Target
from keepd_daemon.text.credentials import credential_kinds, mask
from keepd_daemon.text.entry import Entry, content_id
from keepd_daemon.text.privacy import is_private_file, private_spans, public_file
from keepd_protocol.remote import Pushed

MAX_SNAPSHOTS = 100
MAX_ATTEMPTS = 12
MAX_NAMESAKES = 200


class Push:
    """One run. Every row is whole at every moment, so one that is cut short is simply run again."""

    def __init__(
        self, project: Project, target: Target, table: Table, writer: Writer, progress: Callable[[str], None]
    ) -> None:
        self._project, self._target, self._table = project, target, table
        self._writer, self._progress = writer, progress
        self._result = Pushed(target.shown)
        self._forgotten = Forgotten(project)
        self._marks = read_marks(project, target)
        self._listed = {row.name: row for row in all_rows(table, with_content=False)}
        self._queued: dict[str, dict[StorePath, Upload]] = defaultdict(dict)
        self._drained: list[StorePath] = []

    def run(self) -> Pushed:
        try:
            self._read_queue()
            self._push_knowledge()
            self._push_snapshots()
        finally:
            self._writer.commit(self._record)
        self._result.drained = len(self._drained)
        return self._result

    def _record(self, transaction: Transaction) -> None:
        write_marks(transaction, self._project, self._target, self._marks)
        for path in self._drained:
            transaction.delete(path)

    def _read_queue(self) -> None:
        for path in queue_paths(self._project):
            with or_left_out(self._result.problems):
                path.check_writable()
                if upload := read_upload(path, self._target):
                    self._queued[upload.slot.name][path] = upload
                else:
                    self._drained.append(path)

    def _push_knowledge(self) -> None:
        rows = files_by_row(self._project)
        for name, uploads in self._queued.items():
            slot = next(iter(uploads.values())).slot
            if kind_of(slot):
                rows.setdefault(name, (slot, []))
        for name, (slot, paths) in rows.items():
            uploads = self._queued.pop(name, {})
            with or_left_out(self._result.problems):
                local = LocalFiles(self._project, slot, paths, self._forgotten)
                self._push_row(slot, local, [received(upload.content) for upload in uploads.values()])
                self._drained += uploads

    def _push_row(self, slot: Slot, local: LocalFiles, queued: list[str]) -> None:
        for text in list(local.texts.values()) or queued:
            self._count_private(text)
        # A mark from 0.3.0 lacks this flag, and its row can hold text that was made private.
        flags = ["private"] if local.has_private_text else []
        digest = content_id(*map(public_file, local.texts.values()), *sorted(local.purged), *flags)
        listed = self._listed.get(slot.name)
        if listed and not queued and self._marks.knowledge.get(slot.name) == _mark(listed, digest):
            return
        self._progress(f"Pushing {slot.agent_id or slot.key}")
        ours = local.mergeable()
        # A queued copy is older than the file, so it must not carry what the file has since made private.
        for copy in [*local.mergeables.values(), *([] if local.private else map(local.mergeable, queued))]:
            ours.merge(copy, without=local.barred(copy))
        ours.preamble = mask(local.eraser.erase(ours.preamble) if local.eraser else ours.preamble)
        slot = listed.slot if listed else slot
        for attempt in range(MAX_ATTEMPTS):
            row = self._table.read(slot) if listed or attempt else None
            theirs = local.mergeable(received(row.content) if row else "")
            before = theirs.render()
            theirs.erase(local.withdrawn)
            unsent = (key.id for key in ours.blocks if key not in theirs.blocks)
            held_back = {entry_id for entry_id in unsent if _holds_credential(ours.entries[entry_id])}
            added = theirs.merge(ours, without=held_back)
            for text_ids, current_id in local.list_hand_edits():
                theirs.supersede(text_ids, current_id)
            if row:
                theirs.retract(*local.hidden_content)
            if (content := theirs.render()) != before and not (row := self._write(slot, row, content)):
                time.sleep(random.uniform(0, 0.03 * attempt))  # so that two machines fall out of step
                continue
            self._result.entries += len(added)
            self._result.withheld.credentials += sorted(held_back)
            if row and not held_back:  # or the next push would not look, and not tell
                self._marks.knowledge[slot.name] = _mark(row, digest)
            return
        raise self._contended(slot)

    def _push_snapshots(self) -> None:
        paths = snapshots.snapshot_paths(self._project)
        existing = {path.location for path in paths}
        if missing := self._marks.snapshots.keys() - existing:
            with or_left_out(self._result.problems):
                self._erase_deleted_snapshots(missing)
        for index, path in enumerate(paths):
            uploads = self._queued.pop(snapshots.snapshot_slot(path.stem).name, {})
            if uploads or index >= len(paths) - MAX_SNAPSHOTS or path.location in self._marks.snapshots:
                with or_left_out(self._result.problems):
                    file = read_masked_text(path)
                    self._push_snapshot(path.stem, file.text if file else "", path.location)
                    self._drained += uploads
        for uploads in self._queued.values():  # their files are gone
            path, latest = list(uploads.items())[-1]
            self._push_snapshot(latest.key, received(latest.content), path.location)
            self._drained += uploads

    def _push_snapshot(self, name: str, text: str, location: str) -> None:
        if snapshots.pulled_from(text):
            self._marks.snapshots.pop(location, None)  # of a deleted file that had this path
            return  # the machine that made it keeps its row up to date
        self._count_private(text)
        forms = (snapshots.row_content(text, details) for details in (self._target.snapshot_details, False))
        allowed = (form for form in forms if not snapshots.is_barred(self._forgotten, name, form))
        if not (content := next(allowed, "")):
            self._erase_snapshot(location)
            return
        mark, digest = self._marks.snapshots.get(location), content_id(content)
        row = self._listed.get(snapshots.snapshot_slot(mark.key).name) if mark else None
        if not (mark and row) or (mark.version, mark.digest) != (row.updated_at, digest):
            self._progress(f"Pushing snapshot {name}")
            row = self._place_snapshot(name, content, mark)
        entry_ids = snapshots.list_section_ids(name, content)
        owners = tuple(list_snapshot_owners(text))
        self._marks.snapshots[location] = SnapshotMark(row.key, row.updated_at, digest, owners, entry_ids)

    def _erase_deleted_snapshots(self, locations: set[str]) -> None:
        """Erase those that were forgotten. One that was deleted by hand keeps its row, for a pull."""
        forgotten_owners = set(map(owner_of, list_forgotten_conversations(self._project.home)))
        for location in sorted(locations):
            mark = self._marks.snapshots[location]
            if forgotten_owners.intersection(mark.owners) or any(map(self._forgotten.bars, mark.entry_ids)):
                self._erase_snapshot(location)
                del self._marks.snapshots[location]
            elif not mark.entry_ids:
                del self._marks.snapshots[location]

    def _erase_snapshot(self, location: str) -> None:
        """Empty the row of `location` if it holds what this machine sent. A role may lack `delete`."""
        mark, empty_digest = self._marks.snapshots.get(location), content_id("")
        if mark is None or mark.digest == empty_digest:
            return
        slot = snapshots.snapshot_slot(mark.key)
        row = self._table.read(slot)
        if row and content_id(received(row.content)) == mark.digest:
            if not (row := self._write(slot, row, "")):
                raise self._contended(slot)
            self._marks.snapshots[location] = replace(mark, version=row.updated_at, digest=empty_digest)

    def _place_snapshot(self, name: str, content: str, mark: Mark | None) -> Row:
        """In the row that this machine wrote before, else in the first that is free or says the same."""
        for key in [*([mark.key] if mark else []), *islice(snapshots.keys_for(name), MAX_NAMESAKES)]:
            slot = snapshots.snapshot_slot(key)
            if slot.name not in self._listed and (row := self._write(slot, None, content)):
                self._result.snapshots += 1
                return row
            if (row := self._table.read(slot)) is None:
                continue
            in_row = received(row.content)
            is_ours = mark is not None and (mark.key, mark.digest) == (key, content_id(in_row))
            if in_row != content and (is_ours or content.startswith(f"{in_row}\n")):
                if written := self._write(slot, row, content):
                    self._result.snapshots += 1
                    return written
            elif content in (in_row, snapshots.row_content(in_row, self._target.snapshot_details)):
                return row
        raise self._contended(snapshots.snapshot_slot(name))

    def _write(self, slot: Slot, seen: Row | None, content: str) -> Row | None:
        row = self._table.update(seen, content) if seen else self._table.insert(slot, content)
        self._result.content_bytes += len(content.encode())
        if row:
            self._listed[slot.name] = row
            self._result.rows += 1
        return row

    def _count_private(self, text: str) -> None:
        withheld = self._result.withheld
        if is_private_file(text):
            withheld.files += 1
            withheld.characters += len(text)
            return
        for start, end in private_spans(text):
            withheld.blocks += 1
            withheld.characters += end - start

    def _contended(self, slot: Slot) -> RemoteError:
        message = f"{self._target.shown} took no write to {slot.agent_id or slot.key}."
        return RemoteError(message, "Others keep changing that row, or a policy forbids updates. Try again.")


def _holds_credential(entry: Entry) -> bool:
    """Without its date, whose hyphens would have every pattern tried on every entry."""
    give_way()
    return bool(
        credential_kinds("\n".join([entry.title, entry.body, entry.source, *entry.categories, *entry.tags]))
    )


def _mark(row: Row, digest: str) -> Mark:
    return Mark(row.key, row.updated_at, digest)
