"""One batch's way into canon: write or skip each claim, then move the batch to `processed`."""

from collections.abc import Callable

from keepd_daemon.canon.all_records import CanonRecords
from keepd_daemon.canon.batch import Batch, Section
from keepd_daemon.canon.checkpoint import Checkpoint
from keepd_daemon.canon.claims.to_record import Skip, checked_decision, record_for
from keepd_daemon.canon.documents import Document, Edits, Save
from keepd_daemon.canon.workspace import CHECKPOINT, Workspace
from keepd_daemon.hook_priority import give_way
from keepd_protocol.canon import AppliedBatch, SkippedClaim

# One transaction holds this much and its checkpoint, which bounds how long a hook can wait for the writer.
CLAIMS_PER_STEP = 50
FILES_PER_STEP = 12

_REUSED_ID = "the claim id is already used by another claim"


class Promotion:
    def __init__(self, workspace: Workspace, canon: CanonRecords, checkpoint: Checkpoint, save: Save) -> None:
        self._canon = canon
        self._checkpoint = checkpoint
        self._save = save
        self._name = checkpoint.batch_file
        self._checkpoint_file = Document(workspace.path(CHECKPOINT))
        self._pending_file = Document(workspace.pending(self._name))
        self._processed_file = Document(workspace.processed(self._name))
        self._pending = Batch(self._pending_file.file.text)
        self._processed = Batch(self._processed_file.file.text)
        archived = Batch(Document(workspace.archived(self._name, checkpoint.batch_date)).file.text)
        earlier = [*self._processed.sections, *archived.sections]
        self._settled = {section.id: section for section in reversed(earlier) if section.settled}
        self._markers_changed = False
        self.processed_sections = self._processed.sections

    def run(self, progress: Callable[[str], None]) -> AppliedBatch:
        """From wherever the checkpoint stands. Raises Stale."""
        checkpoint = self._checkpoint
        last = checkpoint.last_processed_claim
        moved = not self._pending.find(last) and self._processed.find(last)
        left = self._pending.sections
        if self._pending_file.exists and not moved:
            if not self._checkpoint_file.exists:
                self._save({self._checkpoint_file: checkpoint.render()})
            self._write_claims(progress)
            left = self._move_batch()
        return AppliedBatch(
            checkpoint.batch_date,
            self._name,
            checkpoint.claims_applied,
            [SkippedClaim(section.id, section.skipped) for section in left if section.skipped],
            [section.id for section in left if not section.skipped and section.decision == "defer"],
        )

    def _write_claims(self, progress: Callable[[str], None]) -> None:
        checkpoint, sections = self._checkpoint, self._pending.sections
        ids = [section.id for section in sections]
        last = checkpoint.last_processed_claim
        done = ids.index(last) + 1 if last in ids else 0
        seen: set[str] = set()
        unsaved = 0
        for number, section in enumerate(sections, 1):
            give_way()
            is_repeat = section.id in seen
            seen.add(section.id)
            # Claims above the checkpoint are looked at too, since one may have been decided meanwhile.
            if number <= done and section.skipped:
                continue
            written = self._write_claim(section, is_repeat)
            if number > done and (written or section.skipped):
                checkpoint.last_processed_claim = section.id
                checkpoint.claims_applied += written
                checkpoint.claims_skipped += not written
                unsaved += 1
            if unsaved >= CLAIMS_PER_STEP or self._canon.changed_files >= FILES_PER_STEP:
                self._save_step()
                unsaved = 0
                progress(f"{checkpoint.batch_date}: claim {number} of {len(sections)}")
        self._save_step()

    def _write_claim(self, section: Section, is_repeat: bool) -> bool:
        written, reason = False, ""
        settled = self._settled.get(section.id)
        try:
            if is_repeat or (settled and settled.content != section.content):
                raise Skip(_REUSED_ID)
            if not settled and checked_decision(section) == "accept":
                record = record_for(section.id, section.claim, self._name)
                self._canon.write(record, section.claim.annotation.target_file, self._checkpoint.started_at)
                written = True
        except Skip as skip:
            reason = str(skip)
        self._markers_changed |= section.mark(reason)
        return written

    def _save_step(self) -> None:
        edits = self._canon.take_edits(self._checkpoint.started_at)
        if self._markers_changed:
            edits[self._pending_file] = self._pending.text
        self._save(edits | {self._checkpoint_file: self._checkpoint.render()})
        self._markers_changed = False

    def _move_batch(self) -> list[Section]:
        """Returns the sections that stay pending."""
        pending = self._pending
        left = [
            section
            for section in pending.sections
            if section.skipped or (section.decision == "defer" and section.id not in self._settled)
        ]
        edits: Edits = {}
        if not self._processed_file.exists and not self._settled:
            self.processed_sections = pending.sections
            edits[self._processed_file] = pending.text
        elif (merged := self._merged()) is not None:
            self.processed_sections = merged
            edits[self._processed_file] = self._processed.with_sections(merged)
        edits[self._pending_file] = pending.with_sections(left) if left else None
        self._save(edits)
        return left

    def _merged(self) -> list[Section] | None:
        """Settled sections are evidence, so only the others are replaced. None if nothing changes."""
        merged = list(self._processed.sections)
        places: dict[str, list[int]] = {}
        for index, section in enumerate(merged):
            places.setdefault(section.id, []).append(index)
        changed = False
        for section in self._pending.sections:
            if section.id in self._settled:
                continue
            if places.get(section.id):
                index = places[section.id].pop(0)
                changed |= merged[index].text.rstrip() != section.text.rstrip()
                merged[index] = section
            else:
                merged.append(section)
                changed = True
        return merged if changed else None
