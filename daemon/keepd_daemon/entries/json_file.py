"""JSON files that other programs also write. They stay plain objects, so unknown keys and order survive."""

import contextlib
from typing import Any

import msgspec

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import unreadable
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import read_masked_text

Fields = dict[str, Any]

_REMEDY = "Repair or delete it."


def read_object(path: StorePath, transaction: Transaction | None = None) -> Fields | None:
    file = transaction.read_text(path) if transaction else read_masked_text(path)
    return None if file is None else parse_object(path, file.text)


def parse_object(path: StorePath, text: str) -> Fields:
    try:
        return msgspec.json.decode(text, type=Fields)
    except (msgspec.DecodeError, RecursionError) as error:
        raise unreadable(path, f"is damaged ({error})", _REMEDY) from None


def typed[T](path: StorePath, fields: Fields, kind: type[T]) -> T:
    """The keys that `kind` knows, checked. A null counts as a missing key."""
    with contextlib.suppress(msgspec.ValidationError):  # few files need the copy below
        return msgspec.convert(fields, kind, strict=False)
    try:
        return msgspec.convert(_without_nulls(fields), kind, strict=False)
    except msgspec.ValidationError as error:
        raise unreadable(path, f"is damaged ({error})", _REMEDY) from None


def write_object(transaction: Transaction, path: StorePath, fields: Fields) -> None:
    text = msgspec.json.format(msgspec.json.encode(fields), indent=2).decode() + "\n"
    transaction.edit_text(path, lambda _: text)


def _without_nulls(value: Any, depth: int = 4) -> Any:
    if depth and isinstance(value, dict):
        return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(item, depth - 1) for item in value]
    return value
