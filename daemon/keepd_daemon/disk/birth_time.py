"""A file's creation time, which `os.stat` lacks on Linux."""

import os
import struct
import sys

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def get_birth_time(path: str) -> float | None:
    """Return None if `path` is missing, or if its file system does not record the time."""
    if sys.platform != "linux":
        return os.stat(path).st_birthtime if os.path.exists(path) else None
    import ctypes

    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_BYTES)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result):
        return None
    (mask,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return seconds + nanoseconds / 1e9 if mask & _STATX_BTIME else None
