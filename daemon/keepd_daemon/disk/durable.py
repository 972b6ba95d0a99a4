"""The system calls that change the disk. Only the journal and its operations use them."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def opened(path: str, flags: int, mode: int = 0o666) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache. Some file systems offer nothing better.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_path(path: str) -> None:
    with opened(path, os.O_RDONLY) as descriptor:
        sync(descriptor)


def write_new(path: str, data: bytes, mode: int, exact_mode: bool = False) -> None:
    remove(path)
    with opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode) as descriptor:
        if exact_mode:
            os.fchmod(descriptor, mode)
        write_all(descriptor, data)
        sync(descriptor)


def truncate(path: str, size: int) -> None:
    with opened(path, os.O_WRONLY) as descriptor:
        os.ftruncate(descriptor, size)
        sync(descriptor)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def read_from(path: str, offset: int = 0) -> bytes | None:
    try:
        with opened(path, os.O_RDONLY) as descriptor, open(descriptor, "rb", closefd=False) as file:
            file.seek(offset)
            return file.read()
    except FileNotFoundError, NotADirectoryError:
        return None
