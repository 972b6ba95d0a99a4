"""The checkpoint and the writer lock, which keepd shares with any other applier of the workspace."""

import json

from msgspec import Struct

from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.schema import SCHEMA_VERSION, quote, standard_time
from keepd_daemon.canon.workspace import CHECKPOINT, LOCK, Workspace
from keepd_daemon.disk.reading import decode_file, unreadable
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.dates import iso_date, timestamp
from keepd_daemon.text.front_matter import scan_fields
from keepd_protocol.errors import ErrorCode, KeepdError


class Checkpoint(Struct):
    batch_date: str
    started_at: str
    batch_file: str  # written only if it is not DATE.md; empty in another applier's checkpoint
    last_processed_claim: str = ""
    claims_applied: int = 0
    claims_skipped: int = 0

    def render(self) -> str:
        named = self.batch_file != f"{self.batch_date}.md"
        return (
            f"batch_date: {quote(self.batch_date)}\n"
            "phase: apply\n"
            f"started_at: {quote(self.started_at)}\n"
            f"last_processed_claim: {quote(self.last_processed_claim or None)}\n"
            f"claims_applied: {self.claims_applied}\n"
            f"claims_skipped: {self.claims_skipped}\n"
        ) + (f"batch_file: {quote(self.batch_file)}\n" if named else "")


def read_checkpoint(workspace: Workspace) -> Checkpoint | None:
    document = Document(workspace.path(CHECKPOINT))
    if not document.exists:
        return None
    try:
        values = {field.key: str(field.value()) for field in scan_fields(document.file.text)}
        values = {key: value for key, value in values.items() if value not in ("", "null", "~")}
        if not (started_at := standard_time(values["started_at"])):
            raise ValueError
        return Checkpoint(
            iso_date(values["batch_date"]),
            started_at,
            values.get("batch_file", ""),
            values.get("last_processed_claim", ""),
            int(values.get("claims_applied", 0)),
            int(values.get("claims_skipped", 0)),
        )
    except KeyError, ValueError:
        remedy = "Repair it, or delete it and apply again: no record is written twice."
        raise unreadable(document.path, "is not a valid checkpoint", remedy) from None


def check_lock(transaction: Transaction, workspace: Workspace) -> bool:
    """Whether keepd has the lock. Raises if another has."""
    path = workspace.path(LOCK)
    data = transaction.read(path)
    if data is None:
        return False
    try:
        lock = json.loads(decode_file(path, data).text)
        other, since = str(lock["holder"]), str(lock.get("acquired_at", "an unknown time"))
    except KeepdError, ValueError, KeyError, TypeError, RecursionError:
        other, since = "an unknown writer", "an unknown time"
    if other == workspace.holder:
        return True
    raise KeepdError(
        ErrorCode.BUSY,
        f"The canon writer lock is held by {one_line(other)[:200]}, since {one_line(since)[:40]}.",
        f"Try again when it has finished. If it is no longer running, delete {path}.",
    )


def take_lock(transaction: Transaction, workspace: Workspace) -> None:
    if not check_lock(transaction, workspace):
        lock = {
            "schema_version": SCHEMA_VERSION,
            "writer": "mnemo",
            "mode": "exclusive-write",
            "operation": "canon-write",
            "holder": workspace.holder,
            "acquired_at": timestamp(),
            "checkpoint_path": CHECKPOINT,
        }
        transaction.create(workspace.path(LOCK), json.dumps(lock, indent=2).encode() + b"\n")


def release_lock(transaction: Transaction, workspace: Workspace) -> None:
    """An unfinished run keeps it, so that no other writer builds on half a batch."""
    if not transaction.exists(workspace.path(CHECKPOINT)) and check_lock(transaction, workspace):
        transaction.delete(workspace.path(LOCK))
