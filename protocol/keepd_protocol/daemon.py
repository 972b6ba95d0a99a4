"""The daemon process itself."""

import fcntl

import msgspec
from msgspec import Struct

from keepd_protocol.address import lock_path
from keepd_protocol.envelope import Request

EXIT_ALREADY_RUNNING = 3


class DaemonInfo(Struct):
    pid: int
    version: str
    protocol: int
    socket: str
    started_at: float
    service: bool = False
    format: int = 1


class Ping(Request[DaemonInfo], tag="ping"):
    """Ask who is answering."""


def running_daemon() -> DaemonInfo | None:
    """Who holds the single-instance lock. This works on a frozen daemon too."""
    try:
        with open(lock_path(), "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return msgspec.json.decode(lock.read(), type=DaemonInfo)
    except OSError, msgspec.DecodeError:
        pass  # never started, or between taking the lock and describing itself
    return None
