"""A directory's inode and birth time, which a rename preserves and a copy does not."""

import ctypes
import os
import struct
from pathlib import Path
from typing import NamedTuple

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_STATX_BTIME_OFFSET = 80

# `os.stat` has no birth time on Linux, and `os.statx` requires Python 3.15.
_statx = getattr(ctypes.CDLL(None), "statx", None)


class Birth(NamedTuple):
    inode: int
    time_ns: int  # 0 if the file system does not record it


def read_birth(directory: str | Path) -> Birth | None:
    """Return None if `directory` does not exist or is inaccessible."""
    try:
        status = os.stat(directory)
    except OSError, ValueError:
        return None
    if _statx is None:
        return Birth(status.st_ino, int(getattr(status, "st_birthtime", 0) * 1e9))
    buffer = ctypes.create_string_buffer(_STATX_SIZE)
    has_failed = _statx(_AT_FDCWD, os.fsencode(directory), 0, _STATX_BTIME, buffer)
    if has_failed or not struct.unpack_from("I", buffer)[0] & _STATX_BTIME:
        return Birth(status.st_ino, 0)
    seconds, nanoseconds = struct.unpack_from("qI", buffer, _STATX_BTIME_OFFSET)
    return Birth(status.st_ino, seconds * 10**9 + nanoseconds)
