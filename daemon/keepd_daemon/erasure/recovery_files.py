"""The erasure participants for the daemon's log and for interrupted changes."""

from functools import partial

from keepd_daemon.disk.journal import edit_record
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.erasure.participant import Copy, EntryPurge, ErasureParticipant, ErasurePlan, ErasureRequest
from keepd_daemon.server.log import reopen_log


class LogErasure(ErasureParticipant):
    """A purge replaces the log file, so later records would go to the deleted one."""

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        return ErasurePlan(after_commit=reopen_log)


class JournalErasure(ErasureParticipant):
    """Journal records that recovery has set aside. Each holds whole files, and is retried at every start."""

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        directory = request.project.home.state / "unapplied"
        paths = [directory / name for name in list_names(directory) if name.endswith("-journal")]

        def stage(transaction: Transaction) -> None:
            for path in paths:
                if record := transaction.read(path):
                    transaction.write(path, edit_record(record, partial(_erase_content, request)))

        return ErasurePlan(stage=stage)


def _erase_content(purge: EntryPurge, location: str, content: bytes) -> bytes:
    text = content.decode(errors="surrogateescape")
    return purge.erased(Copy(StorePath(location, location)), text).encode(errors="surrogateescape")
