"""The journal makes a list of operations happen whole or not at all.

It holds one record, from before the first change until the last is on disk, and is otherwise empty.
"""

import contextlib
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator

import msgspec

from keepd_daemon.disk import durable
from keepd_daemon.disk.operations import Append, MakeFolder, Operation, OutsideEdit, Replace

_HEADER = b"keepd journal 1\n"
_ANY_HEADER = re.compile(rb"keepd journal \d+\n")
_CHECKSUM_BYTES = 4


class Journal:
    def __init__(self, directory: str, report: Callable[[str, str], None]) -> None:
        """`report` is told, with a path and a message, of whatever recovery could not put right."""
        self._directory = directory
        self._path = f"{directory}/journal"
        self._report = report
        self._unsettled = True

    def commit(self, operations: list[Operation]) -> None:
        """On OSError or OutsideEdit nothing has changed, unless undoing failed too: then `settle` ends it."""
        self._unsettled = True
        attempted: list[Operation] = []
        try:
            self._record(operations)
            for operation in operations:
                with _naming(operation.path):
                    operation.prepare()
            for operation in operations:
                attempted.append(operation)
                with _naming(operation.path):
                    operation.apply()
        except (OSError, OutsideEdit) as error:
            if isinstance(error, OutsideEdit):
                attempted.pop()  # it touched nothing
            with contextlib.suppress(OSError, OutsideEdit):
                self._roll_back(operations, attempted)
            raise
        # The change is durable. A record that cannot be cleared now is found complete later.
        with contextlib.suppress(OSError):
            self._clear()

    def settle(self) -> None:
        """Finish or drop what a crash or a failed undo left."""
        if not self._unsettled:
            return
        record = durable.read_from(self._path)
        if record is None:
            with _naming(self._path):
                durable.write_new(self._path, b"", 0o600)
                durable.sync_path(self._directory)
        elif _is_newer(record):
            aside = self._keep(record, "journal")
            message = f"A change by a newer keepd was interrupted. It waits in {aside} for that version."
            self._report(aside, message)
        elif record:
            try:
                self._recover(record)
            except OSError as error:
                # One unreachable project must not stop every other project's writes.
                aside = self._keep(record, "journal")
                path = str(error.filename or aside)
                self._report(
                    path, f"An interrupted change to {path} could not be finished: {error.strerror}."
                )
        self._clear()

    def retry_set_aside(self) -> None:
        folder = f"{self._directory}/unapplied"
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
            if name.endswith("-journal"):
                with contextlib.suppress(OSError):
                    record = durable.read_from(f"{folder}/{name}") or b""
                    if not _is_newer(record):
                        self._recover(record)
                        durable.remove(f"{folder}/{name}")
                        durable.sync_path(folder)

    def _record(self, operations: list[Operation]) -> None:
        with _naming(self._path), durable.opened(self._path, os.O_WRONLY | os.O_CREAT, 0o600) as descriptor:
            durable.write_all(descriptor, _encode_record(operations))
            durable.sync(descriptor)

    def _clear(self) -> None:
        with _naming(self._path):
            durable.truncate(self._path, 0)
        self._unsettled = False

    def _roll_back(self, operations: list[Operation], attempted: list[Operation]) -> None:
        for operation in reversed(attempted):
            if not isinstance(operation, MakeFolder):
                operation.undo()
        _discard(operations)
        self._clear()

    def _recover(self, record: bytes) -> None:
        operations = _decode_record(record)  # a torn record has none, since nothing was changed yet
        if any(operation.started() for operation in operations):
            self._finish(operations)
        else:
            _discard(operations)
        for operation in operations:
            operation.sync_as_found()

    def _finish(self, operations: list[Operation]) -> None:
        for operation in operations:
            try:
                operation.finish()
            except OutsideEdit:
                self._yield_to_outside_edit(operation)
            operation.clean_up()

    def _yield_to_outside_edit(self, operation: Operation) -> None:
        message = f"{operation.path} was edited during an interrupted change, and the edit was kept."
        if isinstance(operation, Replace) and operation.new is not None:
            message += (
                f" keepd's version is in {self._keep(operation.new, os.path.basename(operation.path))}."
            )
        self._report(operation.path, message)

    def _keep(self, data: bytes, name: str) -> str:
        folder = f"{self._directory}/unapplied"
        path = f"{folder}/{time.time_ns()}-{name}"
        with _naming(path):
            MakeFolder(folder, private=True).prepare()
            durable.write_new(path, data, 0o600)
            durable.sync_path(folder)
        return path


def edit_record(record: bytes, edit: Callable[[str, bytes], bytes]) -> bytes:
    """Return `record` with `edit(path, content)` applied to every file content in it."""
    operations = _decode_record(record)
    for operation in operations:
        if isinstance(operation, Replace):
            operation.old = operation.old and edit(operation.path, operation.old)
            operation.new = operation.new and edit(operation.path, operation.new)
        elif isinstance(operation, Append):
            operation.data = edit(operation.path, operation.data)
    return _encode_record(operations) if operations else record


def _encode_record(operations: list[Operation]) -> bytes:
    body = msgspec.msgpack.encode(operations)
    return _HEADER + zlib.crc32(body).to_bytes(_CHECKSUM_BYTES) + body


def _decode_record(record: bytes) -> list[Operation]:
    """Empty if `record` is torn or of another version."""
    checksum, body = record[len(_HEADER) :][:_CHECKSUM_BYTES], record[len(_HEADER) + _CHECKSUM_BYTES :]
    if not record.startswith(_HEADER) or not body or zlib.crc32(body) != int.from_bytes(checksum):
        return []
    return msgspec.msgpack.decode(body, type=list[Operation])


def _is_newer(record: bytes) -> bool:
    header = _ANY_HEADER.match(record)
    return header is not None and header[0] != _HEADER


def _discard(operations: list[Operation]) -> None:
    """Every step is cleaned up, last first, even if one of them cannot be."""
    with contextlib.ExitStack() as steps:
        for operation in operations:
            steps.callback(operation.undo if isinstance(operation, MakeFolder) else operation.clean_up)


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    """Errors from `write` and `fsync` carry no file name, and others carry the temporary one."""
    try:
        yield
    except OSError as error:
        error.filename = path
        raise
