"""Purging the private text that is stored outside an entry's file."""

import contextlib

from keepd_daemon.disk.operations import Replace
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.erasure.participant import Copy, EntryPurge, ErasureParticipant, ErasurePlan, ErasureRequest
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.text.encoding import decode
from keepd_daemon.text.placeholders import find_references
from keepd_protocol.decoding import NotText
from keepd_protocol.errors import KeepdError


class PrivateTextErasure(ErasureParticipant):
    """It must be the last participant that changes entries, since it looks at what the others removed."""

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        storage = PrivateTextStorage(request.project.home)
        if not (isinstance(request, EntryPurge) and storage.directory.is_dir()):
            return ErasurePlan()
        # The storage is shared by all projects, and only this one's files say which texts are its own.
        request.look_also_in(Copy(storage.get_path(name)) for name in sorted(_list_references(request)))
        own_references: set[str] = set()
        if request.found.store.purge_leaves_blank:  # so its placeholders may stay in the file
            with contextlib.suppress(KeepdError):
                entry = request.found.store.read_private_version(request.project, request.found)
                own_references = find_references(f"{entry.title}\n{entry.body}")

        def stage(transaction: Transaction) -> None:
            references = set(own_references)
            for operation in transaction.operations:
                if isinstance(operation, Replace):
                    references |= _find_in_bytes(operation.old) - _find_in_bytes(operation.new)
            for reference in sorted(references):
                transaction.delete(storage.get_path(reference))

        return ErasurePlan(stage=stage)


def _list_references(purge: EntryPurge) -> set[str]:
    references: set[str] = set()
    for copy in purge.copies:
        with contextlib.suppress(KeepdError):  # the purge names it already
            references |= find_references(file.text) if (file := read_text(copy.path)) else set()
    return references


def _find_in_bytes(data: bytes | None) -> set[str]:
    try:
        return find_references(decode(data or b"").text)
    except NotText:
        return set()
