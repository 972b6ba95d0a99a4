"""Forwards a host's event to the daemon, and prints the reply.

This runs for every prompt and tool call, under `python -IS`. Importing pyzmq would cost several times the
interpreter's own start, so it speaks just enough ZMTP 3 to be a DEALER, and imports only what is built in.
The message is described in `keepd_protocol.hook`, and tests tie the constants here to the protocol's.
"""

import _socket
import posix
import sys
import time

VERSION = b"0.4.0"
FORWARDED_VARIABLES = (
    b"KEEPD_",
    b"KON_",
    b"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    b"CLAUDE_CODE_AUTO_COMPACT_WINDOW",
    b"CLAUDE_CODE_DISABLE_1M_CONTEXT",
    b"CLAUDE_CODE_MAX_CONTEXT_TOKENS",
    b"CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    b"CLAUDE_CONFIG_DIR",
    b"CODEX_HOME",
    b"COPILOT_BACKGROUND_COMPACTION_THRESHOLD",
    b"COPILOT_HOME",
    b"DISABLE_AUTO_COMPACT",
    b"DISABLE_COMPACT",
    b"GEMINI_CLI_HOME",
    b"GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    b"GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    b"OPENCODE_CONFIG_DIR",
    b"OPENCODE_DB",
    b"PI_CODING_AGENT_DIR",
    b"PI_CODING_AGENT_SESSION_DIR",
    b"XDG_DATA_HOME",
    b"CLAUDE_CODE_SESSION_ID",
    b"CLAUDE_PROJECT_DIR",
    b"CODEX_SESSION_ID",
    b"COPILOT_AGENT_SESSION_ID",
    b"COPILOT_PROJECT_DIR",
    b"CURSOR_PROJECT_DIR",
    b"GEMINI_SESSION_ID",
    b"OPENCODE_SESSION_ID",
    b"PI_SESSION_ID",
    b"GIT_AUTHOR_",
    b"GIT_COMMITTER_",
    b"GIT_CONFIG_GLOBAL",
    b"GIT_CONFIG_NOSYSTEM",
    b"GIT_CONFIG_SYSTEM",
    b"GNUPGHOME",
    b"GPG_TTY",
    b"SSH_AUTH_SOCK",
    b"XDG_CONFIG_HOME",
)
MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
PATIENCE_SECONDS = 1.5

_MORE, _LONG = 1, 2
_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL".ljust(55, b"\0")
_READY = b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER"


def run(host: str) -> None:
    """Never returns, and never fails: whatever goes wrong, the host carries on."""
    try:
        sys.stdout.buffer.write(Link().ask(host, sys.stdin.buffer.read()))
        sys.stdout.buffer.flush()
    finally:
        posix._exit(0)  # the interpreter's own shutdown would take longer than all of the above


def socket_path() -> bytes:
    if override := posix.environ.get(b"KEEPD_SOCKET"):
        return override
    home = posix.environ.get(b"HOME", b"").rstrip(b"/")
    if not home:
        import os

        home = os.fsencode(os.path.expanduser("~"))
    path = home + b"/.local/state/keepd/keepd.sock"
    if len(path) <= 100:
        return path
    return b"/tmp/keepd-%d-%x/keepd.sock" % (posix.getuid(), int.from_bytes(home) % (2**89 - 1))


class Link:
    """A connection to the daemon, made on first use and kept for as long as it works."""

    def __init__(self, *variables: bytes) -> None:
        """Each NAME=value is sent with those of the environment."""
        self._variables = variables
        self._socket: _socket.socket | None = None
        self._buffer = b""
        self._deadline = 0.0

    def ask(self, host: str, payload: bytes, listening: bool = True) -> bytes:
        """What to print for this payload. Raises OSError if the daemon cannot be reached in time."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            return b""
        self._deadline = time.time() + PATIENCE_SECONDS
        kept, self._socket = self._socket, None
        connection, revived = (kept, False) if kept else _connect(self._deadline)
        try:
            if not kept:
                self._greet(connection)
            self._send(connection, self._event(host, self._deadline * listening, revived, payload))
            reply = self._read_frame(connection)
        except OSError as error:
            connection.close()
            if kept and isinstance(error, BrokenPipeError):  # that daemon has ended, and got none of this
                return self.ask(host, payload, listening)
            if isinstance(error, TimeoutError):
                _start_daemon()  # replaces a frozen daemon if it is an older one
            raise
        self._socket = connection
        if reply[:1] == b"^":
            _start_daemon()
        return reply[1:]

    def post(self, host: str, payload: bytes) -> bool:
        """Send, saying that nobody listens. If that worked, `collect` must come before the next event."""
        self._deadline = time.time() + PATIENCE_SECONDS
        connection, self._socket = self._socket, None
        if connection is None:
            return False
        try:
            self._send(connection, self._event(host, 0.0, False, payload))
        except OSError:
            connection.close()
            return False
        self._socket = connection
        return True

    def collect(self) -> bytes:
        """The reply to what was posted. Raises OSError."""
        self._deadline = time.time() + PATIENCE_SECONDS
        connection, self._socket = self._socket, None
        assert connection is not None
        try:
            reply = self._read_frame(connection)
        except OSError:
            connection.close()
            raise
        self._socket = connection
        return reply[1:]

    def _event(self, host: str, deadline: float, revived: bool, payload: bytes) -> bytes:
        return _message(b"hook/1", b"\0".join([_header(host, deadline, revived), *self._variables]), payload)

    def _greet(self, connection: _socket.socket) -> None:
        self._buffer = b""
        self._send(connection, _GREETING + _READY)
        self._read(connection, len(_GREETING))
        self._read_frame(connection)  # its READY, before which libzmq accepts no message

    def _send(self, connection: _socket.socket, data: bytes) -> None:
        connection.settimeout(_time_left(self._deadline))
        connection.sendall(data)

    def _read(self, connection: _socket.socket, size: int) -> bytes:
        while len(self._buffer) < size:
            connection.settimeout(_time_left(self._deadline))
            received = connection.recv(65536)
            if not received:
                raise ConnectionResetError
            self._buffer += received
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data

    def _read_frame(self, connection: _socket.socket) -> bytes:
        flags = self._read(connection, 1)[0]
        return self._read(connection, int.from_bytes(self._read(connection, 8 if flags & _LONG else 1)))


def _header(host: str, deadline: float, revived: bool) -> bytes:
    variables = [b"%s=%s" % item for item in posix.environ.items() if item[0].startswith(FORWARDED_VARIABLES)]
    return b"\0".join([VERSION, host.encode(), b"%f" % deadline, b"%d" % revived, _cwd(), *variables])


def _connect(deadline: float) -> tuple[_socket.socket, bool]:
    """The connection, and whether the daemon had died: a clean stop leaves no socket file."""
    path = socket_path()
    first_failure: OSError | None = None
    while True:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(_time_left(deadline))
        try:
            if posix.stat(path).st_uid != posix.getuid():
                raise PermissionError("another user's socket")
            connection.connect(path)
            return connection, isinstance(first_failure, ConnectionRefusedError)
        except (FileNotFoundError, ConnectionRefusedError) as failure:
            connection.close()
            if first_failure is None:
                first_failure = failure
                _start_daemon()
            time.sleep(0.01)


def _start_daemon() -> None:
    if child := posix.fork():
        posix.waitpid(child, 0)  # it forks again and ends at once, so a long-lived caller gets no zombie
        return
    try:
        if posix.fork():
            return
        # The host waits for its pipes to close, and may signal the whole process group.
        posix.setsid()
        null = posix.open("/dev/null", posix.O_RDWR)
        for descriptor in range(3):
            posix.dup2(null, descriptor)
        posix.closerange(3, 4096)
        posix.chdir("/")
        posix.execv(sys.executable, [sys.executable, "-P", "-m", "keepd", "daemon", "start"])
    finally:
        posix._exit(0)


def _message(*frames: bytes) -> bytes:
    pieces = []
    for number, frame in enumerate(frames, 1):
        pieces += [bytes([_LONG | (_MORE if number < len(frames) else 0)]), len(frame).to_bytes(8), frame]
    return b"".join(pieces)


def _time_left(deadline: float) -> float:
    left = deadline - time.time()
    if left <= 0:
        raise TimeoutError
    return left


def _cwd() -> bytes:
    try:
        return posix.getcwdb()
    except OSError:
        return b""  # deleted; the payload names one too
