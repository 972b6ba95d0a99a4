"""Sending a request and getting its reply, across a daemon that starts, restarts or is replaced."""

import os
import threading
import time
from collections.abc import Callable
from typing import Self, cast

import msgspec
import zmq

from keepd_protocol.address import log_path, socket_path
from keepd_protocol.daemon import DaemonInfo, running_daemon
from keepd_protocol.envelope import (
    FORWARDED_VARIABLES,
    MAX_MESSAGE_BYTES,
    Caller,
    Envelope,
    Request,
    Response,
)
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.version import PROTOCOL, VERSION, is_newer

DEFAULT_TIMEOUT = 10.0
MAX_DAEMON_RESTARTS = 5
_LIVENESS_CHECK_MS = 200


class Connection:
    """Safe to share between threads.

    `timeout` is how long the daemon may stay silent. One that is at work says so every second.
    Without `start_daemon`, a request that finds none running fails.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        channel: str = "api",
        on_progress: Callable[[str], None] | None = None,
        start_daemon: bool = True,
    ) -> None:
        self.project = os.path.abspath(os.path.expanduser(project or "."))
        self._timeout = timeout
        self._channel = channel
        self._on_progress = on_progress
        self._find_daemon = _ready_daemon if start_daemon else _running_daemon
        self._idle: list[tuple[tuple[int, DaemonInfo], zmq.Socket[bytes]]] = []
        self._lock = threading.Lock()

    def call[ReplyT](
        self,
        request: Request[ReplyT],
        *,
        request_id: str = "",
        project: str = "",
        tool_call: str = "",
        conversation: str = "",
    ) -> ReplyT:
        """Raises KeepdError. A `request_id` sent again gets the first reply, and writes nothing."""
        env = {name: os.environ[name] for name in os.environ if name.startswith(FORWARDED_VARIABLES)}
        caller = Caller(project or self.project, env, self._channel, tool_call, conversation)
        frame = _encode(request_id or os.urandom(16).hex(), caller, request)
        for _ in range(MAX_DAEMON_RESTARTS):
            response = self._exchange(self._find_daemon(), frame)
            if response is None or (response.error and response.error.code == ErrorCode.STOPPING):
                continue
            if response.error:
                raise KeepdError(response.error.code, response.error.message, response.error.remedy)
            return cast(ReplyT, msgspec.json.decode(response.result, type=request.reply_type()))
        raise KeepdError(ErrorCode.UNAVAILABLE, "The daemon keeps stopping.", f"See {log_path()}.")

    def close(self) -> None:
        """Close the sockets. The daemon runs on, and a later call connects again."""
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, daemon: DaemonInfo, frame: bytes) -> Response | None:
        """None if the daemon ended before it answered."""
        socket = self._socket_for(daemon)
        try:
            socket.send(frame)
            response = self._await_response(socket, daemon)
        except BaseException:
            socket.close()  # or the request could still reach a later daemon
            raise
        if response is None:
            socket.close()
        else:
            with self._lock:
                self._idle.append(((os.getpid(), daemon), socket))
        return response

    def _await_response(self, socket: zmq.Socket[bytes], daemon: DaemonInfo) -> Response | None:
        heard_at = time.monotonic()
        while time.monotonic() - heard_at < self._timeout:
            try:
                response = msgspec.json.decode(socket.recv(), type=Response)
            except zmq.Again:
                if running_daemon() != daemon:
                    return None
                _check_reachable(daemon.socket)
                continue
            if response.progress is None:
                return response
            heard_at = time.monotonic()
            if response.progress and self._on_progress:
                self._on_progress(response.progress)
        raise KeepdError(
            ErrorCode.UNAVAILABLE,
            f"The daemon (process {daemon.pid}) has not answered for {self._timeout:g} seconds.",
            "Run `keepd daemon stop`; the next command starts a new one.",
        )

    def _socket_for(self, daemon: DaemonInfo) -> zmq.Socket[bytes]:
        with self._lock:
            while self._idle:
                peer, socket = self._idle.pop()
                if peer == (os.getpid(), daemon):
                    return socket
                socket.close()
        socket = zmq.Context.instance().socket(zmq.DEALER)
        socket.setsockopt(zmq.LINGER, 0)
        socket.setsockopt(zmq.RECONNECT_IVL, 10)
        socket.setsockopt(zmq.RCVTIMEO, _LIVENESS_CHECK_MS)
        socket.connect(f"ipc://{daemon.socket}")
        return socket


def _ready_daemon() -> DaemonInfo:
    daemon = running_daemon()
    if daemon and daemon.socket == socket_path() and not is_newer(VERSION, daemon.version):
        return daemon
    from keepd.launch import ensure_daemon  # most calls find the daemon running

    return ensure_daemon()


def _running_daemon() -> DaemonInfo:
    if daemon := running_daemon():
        return daemon
    raise KeepdError(ErrorCode.UNAVAILABLE, "The daemon is not running.", "Run `keepd daemon start`.")


def _check_reachable(path: str) -> None:
    """ZeroMQ retries a refused connection in silence, so a sandbox is found out by a plain one."""
    import socket

    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            probe.connect(path)
    except PermissionError:
        raise KeepdError(
            ErrorCode.UNAVAILABLE,
            f"This process may not open {path}; it is probably in a sandbox.",
            "Use keepd's MCP tools, or run the command in a terminal.",
        ) from None
    except OSError:
        pass  # starting, stopping or busy


def _encode[ReplyT](request_id: str, caller: Caller, request: Request[ReplyT]) -> bytes:
    try:
        frame = msgspec.json.encode(
            Envelope(PROTOCOL, request_id, caller, msgspec.Raw(msgspec.json.encode(request)))
        )
    except UnicodeEncodeError:
        raise KeepdError(
            ErrorCode.INVALID, "An argument or path is not valid UTF-8.", "Convert it."
        ) from None
    if len(frame) > MAX_MESSAGE_BYTES:
        raise KeepdError(
            ErrorCode.TOO_LARGE, f"The request is over {MAX_MESSAGE_BYTES:,} bytes.", "Split it."
        )
    return frame
