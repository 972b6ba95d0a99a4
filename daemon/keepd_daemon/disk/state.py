"""keepd's own JSON files. Each carries a format version, and one that cannot be read is never overwritten."""

from functools import cache

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes, unreadable
from keepd_daemon.disk.transaction import Transaction


class State(Struct, kw_only=True):
    """A subclass whose layout changes raises the default of `format`, and migrates older files."""

    format: int = 1


def read_state[T: State](path: StorePath, kind: type[T], transaction: Transaction | None = None) -> T | None:
    data = transaction.read(path) if transaction else read_bytes(path)
    if data is None:
        return None
    _check_format(path, data, kind)
    return _decode(path, data, kind)


def encode_state(state: State) -> bytes:
    return format_state(msgspec.json.encode(state))


def format_state(compact_json: bytes) -> bytes:
    return msgspec.json.format(compact_json, indent=1) + b"\n"


def write_state(transaction: Transaction, path: StorePath, state: State) -> None:
    """Looks at the file itself, since a caller that keeps its state in memory may never have read it."""
    if (data := transaction.read(path)) is not None:
        _check_format(path, data, type(state))
    transaction.write(path, encode_state(state))


def _check_format(path: StorePath, data: bytes, kind: type[State]) -> None:
    if _decode(path, data, State).format > _newest_format(kind):
        raise unreadable(path, "was written by a newer keepd", "Upgrade keepd.")


@cache
def _newest_format(kind: type[State]) -> int:
    return int(next(field.default for field in msgspec.structs.fields(kind) if field.name == "format"))


def _decode[T: State](path: StorePath, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise unreadable(path, f"is damaged ({error})", "Repair or delete it.") from None
