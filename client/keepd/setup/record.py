"""What was there before setup, so that removal leaves exactly that. It holds no one's settings."""

from pathlib import Path

import msgspec
from msgspec import Struct

from keepd.setup.files import read_file, replace_file
from keepd_protocol.address import state_directory
from keepd_protocol.errors import ErrorCode, KeepdError

FORMAT = 1


class _Versioned(Struct):
    format: int = FORMAT


class Record(_Versioned):
    created: set[str] = set()  # files and folders
    were_empty: dict[str, list[tuple[str, ...]]] = {}  # by file, the keys of its empty lists and objects


def read_record() -> Record:
    """Raises KeepdError for one that is damaged or of a newer format."""
    try:
        text = read_file(_path()).text or "{}"
        if msgspec.json.decode(text, type=_Versioned).format <= FORMAT:
            return msgspec.json.decode(text, type=Record)
        cause, remedy = "was written by a newer keepd", "Upgrade keepd."
    except (OSError, ValueError, RecursionError) as error:
        cause, remedy = f"cannot be read ({error})", "Repair or delete it."
    message = f"{_path()} {cause}, so removing keepd may leave an empty file or folder behind."
    raise KeepdError(ErrorCode.UNREADABLE, message, remedy)


def write_record(record: Record) -> None:
    if record != read_record():
        _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(_path(), read_file(_path()), msgspec.json.encode(record, order="sorted").decode())


def _path() -> Path:
    return Path(state_directory(), "setup.json")
