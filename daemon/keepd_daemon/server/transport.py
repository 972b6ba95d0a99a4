"""The ROUTER socket. One thread owns it; any thread may send."""

import contextlib
import os
import socket
import stat
from collections import deque
from collections.abc import Iterator
from typing import cast

import zmq

from keepd_daemon.server.lock import private_directory
from keepd_protocol.envelope import MAX_MESSAGE_BYTES
from keepd_protocol.errors import ErrorCode, KeepdError

_LINGER_MS = 500
_BACKLOG = 1024
_MAX_MESSAGES_PER_TURN = 64
# Plain numbers, since combining ZeroMQ's flags costs more than the call that they are for.
_AT_ONCE, _MORE_FOLLOWS, _READABLE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE), int(zmq.POLLIN)


class Transport:
    def __init__(self, path: str) -> None:
        self._path = path
        self._outbox: deque[list[bytes]] = deque()
        self._wake_read, self.wake_descriptor = os.pipe()
        os.set_blocking(self._wake_read, False)
        os.set_blocking(self.wake_descriptor, False)
        self._context = zmq.Context()
        self._router = self._context.socket(zmq.ROUTER)
        self._router.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        self._router.setsockopt(zmq.LINGER, _LINGER_MS)
        self._router.setsockopt(zmq.BACKLOG, _BACKLOG)
        self._poller = zmq.Poller()
        self._poller.register(self._router, zmq.POLLIN)
        self._poller.register(self._wake_read, zmq.POLLIN)
        bind_privately(self._router, path)

    def receive(self, timeout: float) -> Iterator[list[bytes]]:
        """Send what is waiting, and yield what arrives. Each message starts with the sender's identity."""
        ready = dict(self._poller.poll(int(timeout * 1000)))
        if self._wake_read in ready:
            os.read(self._wake_read, 4096)
        self._flush()
        if self._router in ready:
            with contextlib.suppress(zmq.Again):
                for _ in range(_MAX_MESSAGES_PER_TURN):
                    yield self._router.recv_multipart(_AT_ONCE)
                    if not cast(int, self._router.get(zmq.EVENTS)) & _READABLE:
                        break  # cheaper than the exception, and a worker is waiting for the interpreter

    def send(self, frames: list[bytes]) -> None:
        self._outbox.append(frames)
        with contextlib.suppress(BlockingIOError):
            os.write(self.wake_descriptor, b"\0")

    def is_reachable(self) -> bool:
        return os.path.exists(self._path)

    def stop_accepting(self) -> None:
        """Also how a hook tells a clean stop from a crash, which leaves the file behind."""
        with contextlib.suppress(OSError):
            os.unlink(self._path)

    def close(self) -> None:
        self._flush()
        self._router.close()
        self._context.term()

    def _flush(self) -> None:
        while self._outbox:
            *frames, last = self._outbox.popleft()
            for frame in frames:
                self._router.send(frame, _MORE_FOLLOWS)
            self._router.send(last, _AT_ONCE)


def bind_privately(zmq_socket: zmq.Socket[bytes], path: str) -> None:
    """Bound here, because ZeroMQ would delete whatever is at the path and leave the mode to the umask."""
    folder = os.path.dirname(path)
    # A folder that the user chose keeps its permissions; the socket's own then keep others out.
    if not (os.environ.get("KEEPD_SOCKET") and os.path.isdir(folder)):
        private_directory(folder)
    if os.path.lexists(path) and (not stat.S_ISSOCK(os.lstat(path).st_mode) or _is_served(path)):
        raise KeepdError(
            ErrorCode.CONFLICT, f"{path} is in use by something else.", "Choose another KEEPD_SOCKET."
        )
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            listener.bind(path)
            os.chmod(path, 0o600)  # before `listen`, so nobody can have connected
            listener.listen(_BACKLOG)
            zmq_socket.setsockopt(zmq.USE_FD, listener.detach())
        zmq_socket.bind(f"ipc://{path}")
    except (OSError, zmq.ZMQError) as error:
        raise KeepdError(
            ErrorCode.UNAVAILABLE, f"Cannot listen on {path}: {error}.", "Check KEEPD_SOCKET."
        ) from None


def _is_served(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(path) == 0
