"""Reading store files. A missing file is None; one that cannot be read is a clear error."""

import os
import stat
from collections.abc import Callable, Iterator
from typing import NamedTuple

from keepd_daemon.disk.paths import MAX_NAME_BYTES, StorePath
from keepd_daemon.text.encoding import TextFile, decode
from keepd_protocol.decoding import NotText
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.permissions import denial_remedy

MAX_FILE_BYTES = 256 * 1024 * 1024
# For Markdown that is not a list of entries. A larger file is a stray export or log, and slow to index.
MAX_DOCUMENT_BYTES = 8 * 1024 * 1024
MAX_FOLDER_DEPTH = 16


class Signature(NamedTuple):
    """Differs whenever the file has changed."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Signature:
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def signature(path: str | os.PathLike[str]) -> Signature | None:
    try:
        return Signature.of(os.stat(path))
    except OSError:
        return None


def read_bytes(path: StorePath, limit: int = MAX_FILE_BYTES, start: int = 0) -> bytes | None:
    path.check_readable()
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise unreadable(path, "is not a regular file", "Move it out of the way.")
            if status.st_size > limit:
                raise too_large(path, limit)
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                if start:
                    file.seek(start)
                return file.readall()
        finally:
            os.close(descriptor)
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise unreadable(path, f"cannot be read ({error.strerror})", denial_remedy(path)) from None


def read_text(path: StorePath, limit: int = MAX_FILE_BYTES) -> TextFile | None:
    data = read_bytes(path, limit)
    return None if data is None else decode_file(path, data)


def decode_file(path: StorePath, data: bytes) -> TextFile:
    try:
        return decode(data)
    except NotText as error:
        raise unreadable(path, str(error), "Save it as UTF-8.") from None


def list_names(directory: StorePath) -> list[str]:
    """Sorted names; none for a folder that is missing, unreadable or outside the store."""
    try:
        directory.check_readable()
        return sorted(name for name in os.listdir(directory) if is_usable_name(name))
    except OSError, KeepdError:
        return []


def closed_folder(directory: StorePath) -> KeepdError | None:
    """Why a folder would pass for empty when it is not."""
    if os.access(directory, os.R_OK | os.X_OK) or not directory.is_dir():
        return None
    return unreadable(directory, "cannot be read (Permission denied)", denial_remedy(directory))


def in_any_case(directory: StorePath, name: str) -> StorePath:
    """The file of this name, in whatever letter case it already has."""
    if (directory / name).exists():
        return directory / name
    return directory / next((found for found in list_names(directory) if found.lower() == name.lower()), name)


def walk_files(
    directory: StorePath,
    suffixes: tuple[str, ...] = (".md",),
    depth: int = MAX_FOLDER_DEPTH,
    skip: tuple[str, ...] = (),
    on_closed: Callable[[KeepdError], None] | None = None,
) -> Iterator[StorePath]:
    """Files below a folder, in name order. Hidden names and linked folders are left out."""
    if on_closed and (error := closed_folder(directory)):
        on_closed(error)
    for name in list_names(directory):
        if name.startswith(".") or name in skip:
            continue
        path = StorePath(directory.root, f"{directory}/{name}", directory.private)
        if name.lower().endswith(suffixes):
            yield path
        elif depth and path.is_dir() and not os.path.islink(path):
            yield from walk_files(path, suffixes, depth - 1, on_closed=on_closed)


def is_usable_name(name: str) -> bool:
    """A name that is not UTF-8, has a line break or is very long cannot be reported or written beside."""
    return (
        "\n" not in name
        and len(os.fsencode(name)) <= MAX_NAME_BYTES
        and os.fsencode(name).decode(errors="ignore") == name
    )


def too_large(path: StorePath, limit: int) -> KeepdError:
    return unreadable(path, f"is larger than {limit:,} bytes", "Split it, or move it away.")


def unreadable(path: StorePath, cause: str, remedy: str) -> KeepdError:
    return KeepdError(ErrorCode.UNREADABLE, f"{path} {cause}; keepd leaves it untouched.", remedy)
