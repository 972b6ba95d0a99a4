"""Starting, replacing and stopping the daemon process."""

import contextlib
import fcntl
import glob
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator

from keepd.service.managers import control, service_manager
from keepd_protocol.address import lock_path, log_path, socket_path, state_directory
from keepd_protocol.daemon import EXIT_ALREADY_RUNNING, DaemonInfo, running_daemon
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.version import VERSION, is_newer

START_TIMEOUT = 20.0
STOP_TIMEOUT = 5.0
DAEMON_COMMAND = [sys.executable, "-P", "-m", "keepd_daemon"]
_PROCESSES = "/proc"

# The daemon outlives whoever starts it, and inherits no host's keys or settings.
_INHERITED_NAMES = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "USER", "LOGNAME", "KEEPD_SOCKET")
_INHERITED_FOR_PYTHON = ("PYTHONPATH", "PYTHONWARNINGS")
_INHERITED_FOR_GIT = ("SSH_AUTH_SOCK", "GNUPGHOME")
_INHERITED_PREFIXES = ("LC_", "XDG_", "SSL_CERT_", "HF_HOME", "HF_HUB_", "HF_ENDPOINT")
_INHERITED_SUFFIXES = ("_PROXY", "_proxy", "_CA_BUNDLE")


def ensure_daemon() -> DaemonInfo:
    """A daemon at least as new as this client. Clients take turns here, so only one of them starts it."""
    with launch_lock():
        daemon = running_daemon()
        if daemon and is_newer(VERSION, daemon.version):
            stop_daemon()
            daemon = None
        daemon = daemon or _start_service() or _start()
    if daemon.socket != socket_path():
        raise KeepdError(
            ErrorCode.CONFLICT,
            f"The daemon for this HOME listens on {daemon.socket}, not {socket_path()}.",
            "Use one KEEPD_SOCKET everywhere, or run `keepd daemon stop`.",
        )
    return daemon


def make_way_for_service() -> None:
    """The service takes over from a daemon that was started on demand, unless that one is newer."""
    daemon = running_daemon()
    if daemon and not daemon.service and not is_newer(daemon.version, VERSION):
        stop_daemon()


def stop_daemon() -> DaemonInfo | None:
    """Returns the daemon that was stopped. A frozen one is killed, which loses nothing acknowledged."""
    daemon = confirmed_daemon()
    if daemon is None:
        return None
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        with contextlib.suppress(ProcessLookupError):
            for number in signals:
                os.kill(daemon.pid, number)
        if wait_until(lambda: running_daemon() != daemon and not _has_lock_open(daemon.pid), STOP_TIMEOUT):
            return daemon
    raise KeepdError(ErrorCode.UNAVAILABLE, f"Process {daemon.pid} does not stop.", "Check it with `ps`.")


def confirmed_daemon() -> DaemonInfo | None:
    """The lock file may name any process, as after a backup is restored, until the daemon puts it right."""
    wait_until(lock_is_true, STOP_TIMEOUT)
    daemon = running_daemon()
    if daemon and not _has_lock_open(daemon.pid):
        raise KeepdError(
            ErrorCode.UNAVAILABLE,
            f"{lock_path()} names process {daemon.pid}, which is not the daemon, so it was left alone.",
            "`lsof` on that file shows which process holds it. In a sandbox, run this in a terminal.",
        )
    return daemon


def lock_is_true() -> bool:
    daemon = running_daemon()
    return daemon is None or _has_lock_open(daemon.pid)


def _has_lock_open(pid: int) -> bool:
    if pid <= 0:
        return False
    if os.path.isdir(f"{_PROCESSES}/self/fd"):
        for descriptor in glob.glob(f"{_PROCESSES}/{pid}/fd/*"):
            with contextlib.suppress(OSError):
                if os.path.samefile(descriptor, lock_path()):
                    return True
        return False
    lsof = shutil.which("lsof") or "/usr/sbin/lsof"  # part of macOS
    found = subprocess.run(
        [lsof, "-t", "-a", "-p", str(pid), "--", lock_path()], capture_output=True, text=True
    )
    return str(pid) in found.stdout.split()


def daemon_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED_NAMES + _INHERITED_FOR_PYTHON + _INHERITED_FOR_GIT
        or name.startswith(_INHERITED_PREFIXES)
        or name.endswith(_INHERITED_SUFFIXES)
    }


@contextlib.contextmanager
def launch_lock() -> Iterator[None]:
    try:
        os.makedirs(state_directory(), mode=0o700, exist_ok=True)
        descriptor = os.open(f"{state_directory()}/launch.lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise KeepdError(
            ErrorCode.UNAVAILABLE,
            f"Cannot start the daemon: {state_directory()}: {error.strerror}.",
            "In a sandbox, use keepd's MCP tools. Otherwise check HOME and its permissions.",
        ) from None

    def acquired() -> bool:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    try:
        # If its holder hangs, going ahead is safe: the daemon's own lock still admits only one.
        wait_until(acquired, START_TIMEOUT)
        yield
    finally:
        os.close(descriptor)


def wait_until(condition: Callable[[], object], timeout: float, interval: float = 0.01) -> bool:
    give_up_at = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > give_up_at:
            return False
        time.sleep(interval)
    return True


def listening_daemon() -> DaemonInfo | None:
    daemon = running_daemon()
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return daemon if daemon and probe.connect_ex(daemon.socket) == 0 else None


def _start_service() -> DaemonInfo | None:
    """None if there is no service or it cannot serve this client. Memory must work all the same."""
    manager = service_manager()
    if not manager.unit.exists():
        return None
    try:
        control(manager.start)
    except KeepdError:
        return None
    wait_until(listening_daemon, START_TIMEOUT)
    daemon = listening_daemon()
    if daemon and is_newer(VERSION, daemon.version):  # the unit names an older installation
        stop_daemon()
        return None
    return daemon


def _start() -> DaemonInfo:
    # A file and not a pipe, which the daemon would outlive.
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            DAEMON_COMMAND,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd="/",
            env=daemon_environment(),
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie in a long-lived client
        wait_until(
            lambda: listening_daemon() or process.returncode not in (None, EXIT_ALREADY_RUNNING),
            START_TIMEOUT,
        )
        if daemon := listening_daemon():
            return daemon
        errors.seek(0)
        cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("keepd: ")
    raise KeepdError(
        ErrorCode.UNAVAILABLE, f"The daemon did not start. {cause}".strip(), f"See {log_path()}."
    )
