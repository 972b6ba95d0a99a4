"""Exactly one daemon for each HOME."""

import fcntl
import os
import time

import msgspec

from keepd_protocol.address import lock_path
from keepd_protocol.daemon import DaemonInfo
from keepd_protocol.errors import ErrorCode, KeepdError

# Clients probe the lock by holding it shared for an instant, which must not look like a rival.
_PROBE_PATIENCE = 0.3


class InstanceLock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @classmethod
    def acquire(cls) -> InstanceLock | None:
        """None if another daemon holds it. It is released when the process ends."""
        private_directory(os.path.dirname(lock_path()))
        descriptor = os.open(lock_path(), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        give_up_at = time.monotonic() + _PROBE_PATIENCE
        while time.monotonic() < give_up_at:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.01)
            else:
                return cls(descriptor)
        os.close(descriptor)
        return None

    def describe(self, info: DaemonInfo) -> None:
        """Also puts the file right after something else wrote to it, as restoring a backup does."""
        data = msgspec.json.encode(info) + b"\n"
        if os.pread(self._descriptor, len(data) + 1, 0) != data:
            # Overwritten in place, so that the daemon still starts on a full disk.
            os.pwrite(self._descriptor, data, 0)
            os.ftruncate(self._descriptor, len(data))

    def is_intact(self) -> bool:
        """False once the file is deleted or replaced, when a second daemon could start."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), os.stat(lock_path()))
        except OSError:
            return False


def private_directory(path: str) -> None:
    os.makedirs(path, mode=0o700, exist_ok=True)
    status = os.stat(path)
    if os.lstat(path).st_uid != os.getuid() or status.st_uid != os.getuid():
        raise KeepdError(
            ErrorCode.UNSAFE_PATH, f"{path} belongs to another user.", "Remove it, or check HOME."
        )
    if status.st_mode & 0o077:
        os.chmod(path, 0o700)
