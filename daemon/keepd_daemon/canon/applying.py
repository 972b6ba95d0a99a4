"""Apply: which batches, in what order, under the lock, and what a dry run would change."""

import contextlib
import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial

from keepd_daemon.canon.all_records import CanonRecords
from keepd_daemon.canon.batch import Batch, batch_date
from keepd_daemon.canon.checkpoint import Checkpoint, read_checkpoint, release_lock, take_lock
from keepd_daemon.canon.consolidation import commit_run
from keepd_daemon.canon.documents import Document, Edits, Stale, save
from keepd_daemon.canon.private_claims import extract_from_batch
from keepd_daemon.canon.promotion import Promotion
from keepd_daemon.canon.repository import Repository
from keepd_daemon.canon.workspace import CHECKPOINT, PENDING, PROCESSED, Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.text.dates import timestamp
from keepd_daemon.text.privacy import public_file
from keepd_protocol.canon import AppliedBatch, CanonApplied
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

MAX_REREADS = 20

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLAIM_FIELD = re.compile(r"^[-* \t]*(?:claim_id|curator_decision|decision):", re.M | re.I)


class Applier:
    """For one request. `only` is a date or a batch's file name; left empty, it means every batch."""

    def __init__(self, workspace: Workspace, only: str, progress: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._only = only
        self._progress = progress
        self._result = CanonApplied(str(workspace), [], [], [])

    @cached_property
    def _canon(self) -> CanonRecords:
        self._progress("Reading canon")
        return CanonRecords(self._workspace)

    def apply(self, writer: Writer, caller_env: Mapping[str, str]) -> CanonApplied:
        workspace = self._workspace
        repository = Repository(workspace, caller_env)
        writer.commit(partial(take_lock, workspace=workspace))
        try:
            for checkpoint in self._runs():
                repository.check_calm()
                self._result.batches.append(self._run(checkpoint, writer, repository))
        except KeepdError as error:
            if error.code == ErrorCode.UNREADABLE or not workspace.path(CHECKPOINT).exists():
                raise
            remedy = f"{error.remedy} Nothing is lost: `{workspace.command('apply')}` resumes the run."
            raise KeepdError(error.code, error.message, remedy.strip()) from None
        finally:
            writer.commit(partial(release_lock, workspace=workspace))
        return self._result

    def preview(self) -> CanonApplied:
        edits: Edits = {}
        for checkpoint in self._runs():
            promotion = Promotion(self._workspace, self._canon, checkpoint, edits.update)
            self._result.batches.append(promotion.run(self._progress))
        self._result.diff = "".join(
            line
            for document, text in sorted(edits.items(), key=lambda edit: edit[0].path.relative)
            if document.path.relative != CHECKPOINT
            for line in _diff(document, text)
        )
        return self._result

    def _runs(self) -> Iterable[Checkpoint]:
        """An interrupted run comes first, whatever was asked for."""
        interrupted = read_checkpoint(self._workspace)
        if interrupted:
            interrupted.batch_file = interrupted.batch_file or self._name_of(interrupted)
            yield interrupted
        batches = self._pending_batches()
        if _DATE.fullmatch(self._only) and not (batches or self._result.problems or interrupted):
            self._check_already_applied()
        for date, name, batch in batches:
            if interrupted and name == interrupted.batch_file:
                continue
            if batch.curated:
                yield Checkpoint(date, timestamp(), name)
            elif batch.sections:
                self._result.undecided.append(name)

    def _pending_batches(self) -> list[tuple[str, str, Batch]]:
        found = []
        for path in self._workspace.pending_files():
            try:
                text = Document(path).file.text
                batch = Batch(text)
                if not batch.sections:
                    _check_holds_no_claims(path, text)
                elif self._only in ("", path.name, date := batch_date(path, text)):
                    found.append((date, path.name, batch))
            except KeepdError as error:
                if self._only in ("", path.name, path.stem):
                    self._result.problems.append(Problem(error.message, error.remedy))
        return sorted(found, key=lambda entry: entry[:2])

    def _check_already_applied(self) -> None:
        """A request that is sent again after a crash may find its work done."""
        if not self._workspace.processed(f"{self._only}.md").exists():
            message = f"There is no batch for {self._only} in {self._workspace.path(PENDING)}."
            raise KeepdError(ErrorCode.NOT_FOUND, message, "Leave the date out to apply every curated batch.")

    def _name_of(self, checkpoint: Checkpoint) -> str:
        """Another applier's checkpoint gives only the date."""
        usual = f"{checkpoint.batch_date}.md"
        for folder in (PENDING, PROCESSED):
            paths = walk_files(self._workspace.path(folder), depth=0)
            for path in sorted(paths, key=lambda path: path.name != usual):
                with contextlib.suppress(KeepdError):
                    text = Document(path).file.text
                    same_day = batch_date(path, text) == checkpoint.batch_date
                    if same_day and checkpoint.last_processed_claim in text:
                        return path.name
        return usual

    def _run(self, checkpoint: Checkpoint, writer: Writer, repository: Repository) -> AppliedBatch:
        workspace, name = self._workspace, checkpoint.batch_file
        resumed = workspace.path(CHECKPOINT).exists()
        for _ in range(MAX_REREADS):
            try:
                writer.commit(partial(extract_from_batch, workspace=workspace, name=name))
                promotion = Promotion(workspace, self._canon, checkpoint, partial(save, writer))
                outcome = promotion.run(self._progress)
                break
            except Stale:
                del self._canon
                checkpoint = read_checkpoint(workspace) or Checkpoint(
                    checkpoint.batch_date, timestamp(), name
                )
                checkpoint.batch_file = name
        else:
            message = f"Another program keeps changing the files in {workspace}."
            raise KeepdError(ErrorCode.BUSY, message, "Let it finish.")
        self._progress(f"{checkpoint.batch_date}: committing")
        outcome.resumed = resumed
        outcome.commit, outcome.subject = commit_run(
            workspace, repository, self._canon, checkpoint, promotion.processed_sections
        )
        writer.commit(partial(Transaction.delete, path=workspace.path(CHECKPOINT)))
        return outcome


def _check_holds_no_claims(path: StorePath, text: str) -> None:
    if _CLAIM_FIELD.search(text):
        message = f"{path} holds claims, but no heading that starts one."
        raise KeepdError(ErrorCode.INVALID, message, "Start each with `## claim-YYYYMMDD-NNN`.")


def _diff(document: Document, text: str | None) -> Iterable[str]:
    name = document.path.relative
    sides = (document.file.text, text or "")
    shown = (Batch(side).public_text if name.startswith("intake/") else public_file(side) for side in sides)
    old, new = (side.removesuffix("\n").split("\n") if side else [] for side in shown)
    lines = difflib.unified_diff(
        old,
        new,
        f"a/{name}" if document.exists else "/dev/null",
        "/dev/null" if text is None else f"b/{name}",
        lineterm="",
    )
    return (f"{line}\n" for line in lines)
