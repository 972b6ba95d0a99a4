"""Replies to recent writes, stored with the writes themselves, so that a retry has one effect."""

import contextlib

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_protocol.errors import KeepdError

# Clients retry within seconds. This is thousands of writes.
MAX_BYTES = 2 * 1024 * 1024


class _Receipt(Struct):
    id: str
    result: Raw
    format: int = 1


class Receipts:
    def __init__(self, path: StorePath) -> None:
        self.path = path
        self._lines: dict[str, bytes] = {}
        self._size = 0
        with contextlib.suppress(KeepdError):
            for line in (read_bytes(path) or b"").splitlines(keepends=True):
                with contextlib.suppress(ValueError):
                    self._remember(msgspec.json.decode(line, type=_Receipt).id, line)

    def find(self, request_id: str) -> Raw | None:
        line = self._lines.get(request_id)
        return msgspec.json.decode(line, type=_Receipt).result if line else None

    def add(self, transaction: Transaction, request_id: str, result: object) -> None:
        line = msgspec.json.encode(_Receipt(request_id, Raw(msgspec.json.encode(result)))) + b"\n"
        transaction.append(self.path, line)
        transaction.on_commit(lambda: self._remember(request_id, line))

    def tidy(self, writer: Writer) -> None:
        if self._size > MAX_BYTES:
            writer.commit(self.trim)

    def trim(self, transaction: Transaction, keep_bytes: int = MAX_BYTES // 2) -> None:
        """Keep only the newest. Not for a groupable plan."""
        kept: list[tuple[str, bytes]] = []
        size = 0
        for request_id, line in reversed(self._lines.items()):
            if size + len(line) > keep_bytes:
                break
            kept.append((request_id, line))
            size += len(line)
        lines = dict(reversed(kept))

        def adopt() -> None:
            self._lines, self._size = lines, size

        transaction.write(self.path, b"".join(lines.values()))
        transaction.on_commit(adopt)

    def _remember(self, request_id: str, line: bytes) -> None:
        self._lines[request_id] = line
        self._size += len(line)
