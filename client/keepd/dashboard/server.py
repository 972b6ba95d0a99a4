"""Listening on loopback, and serving until told to stop."""

import errno
import os
import socket
from types import FrameType

import uvicorn

from keepd.dashboard.access import Keys
from keepd.dashboard.app import create_app
from keepd.dashboard.request import Site
from keepd.dashboard.stream import Stream
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import GetDashboardPort

HOST = "127.0.0.1"
DEFAULT_PORT = 9090
MAX_PORT = 65_535
_STOP_GRACE_SECONDS = 2


class Dashboard:
    """It listens from the start, so `url` may be opened before `serve` is called. Port 0 is any free one."""

    def __init__(self, project: str, port: int | None = None, everywhere: bool = True) -> None:
        self._site = Site(project, everywhere)
        stored = self._site.daemon.call(GetDashboardPort())  # also fails early for a bad project
        self._listener = _listen(_chosen_port(port, stored))
        self._keys = Keys()
        self.port: int = self._listener.getsockname()[1]
        self.token = self._keys.token
        self.url = f"http://{HOST}:{self.port}/?token={self.token}"
        # A browser's command line is open to every user of the machine.
        self.single_use_url = f"http://{HOST}:{self.port}/?token={self._keys.single_use}"
        self._stream = Stream(self._site)
        config = uvicorn.Config(
            create_app(self._site, self._keys, self._stream),
            log_level="warning",
            access_log=False,  # it would hold the token
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_STOP_GRACE_SECONDS,
        )
        self._server = _Server(config, self._stream)

    def serve(self) -> None:
        """Until SIGINT or SIGTERM."""
        self._stream.start()
        self._server.run([self._listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stream: Stream) -> None:
        super().__init__(config)
        self._stream = stream

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stream.close()  # or the server would wait for every open page
        super().handle_exit(sig, frame)


def _chosen_port(given: int | None, stored: int | None) -> int:
    variable = os.environ.get("KON_DASHBOARD_PORT", "").strip()
    if given is None and variable:
        if not variable.isdecimal():
            message = f"KON_DASHBOARD_PORT is {variable[:40]!r}, which is not a port."
            raise KeepdError(ErrorCode.INVALID, message, "Unset it, or give --port.")
        given = int(variable[:6])
    port = next(port for port in (given, stored, DEFAULT_PORT) if port is not None)
    if not 0 <= port <= MAX_PORT:
        raise KeepdError(ErrorCode.INVALID, f"A port is from 0 to {MAX_PORT}.", "Give another with --port.")
    return port


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        cause = (
            "is in use, perhaps by another dashboard"
            if taken
            else f"is refused: {os.strerror(error.errno or 0)}"
        )
        raise KeepdError(
            ErrorCode.CONFLICT,
            f"Port {port} {cause}.",
            "Choose another with --port N, or a free one with --port 0.",
        ) from None
    # Inherited by each connection. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
