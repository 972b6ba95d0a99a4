"""A throw-away HOME with its own daemon, and the ways a user reaches it."""

import atexit
import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
DEPRECATIONS_AS_ERRORS = "error::DeprecationWarning,error::PendingDeprecationWarning,error::FutureWarning"
LONG = bool(os.environ.get("KEEPD_TEST_LONG"))  # run the fault tests at full length


def wait_for(condition, timeout=20, interval=0.01):
    """The condition's first true value."""
    give_up_at = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > give_up_at:
            raise AssertionError(f"still false after {timeout} s: {condition}")
        time.sleep(interval)
    return value


def missing(reason):
    """Skip for lack of a system program, unless everything is meant to run."""
    (pytest.fail if os.environ.get("KEEPD_TEST_ALL") else pytest.skip)(reason)


def require_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing(
        f"{name} is not installed"
    )


class Sandbox:
    def __init__(self, home_name="home"):
        # Directly under /tmp, so that the socket's path is short.
        self.root = Path(tempfile.mkdtemp(prefix="kd-", dir="/tmp")).resolve()
        self.home = self.root / home_name
        self.home.mkdir()
        self.state = self.home / ".local/state/keepd"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{BIN}:{Path(shutil.which('git')).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONWARNINGS": DEPRECATIONS_AS_ERRORS,
        }
        self.write(
            ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        self.project = self.repository("project")
        self.memory = self.project / ".ai/memory"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A hook may still be starting a daemon. That one finds a file where its HOME was, and gives up."""
        self.kill_daemon()
        gone = self.root.rename(f"{self.root}.gone")
        wait_for(self._block_the_root)
        atexit.register(self.root.unlink, missing_ok=True)
        shutil.rmtree(gone, ignore_errors=True)

    def _block_the_root(self):
        shutil.rmtree(self.root, ignore_errors=True)  # in case that daemon has just made it again
        with contextlib.suppress(IsADirectoryError):
            self.root.write_bytes(b"")
        return self.root.is_file()

    def repository(self, name):
        path = self.home / name
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", cwd=path)
        return path

    def write(self, path, content):
        """A relative path is taken from HOME."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *command, cwd=None, env=None, stdin="", timeout=60):
        return subprocess.run(
            [str(part) for part in command],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def git(self, *arguments, **options):
        done = self.run("git", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, message="A commit", **options):
        self.git("add", "-A", **options)
        self.git("commit", "-q", "--allow-empty", "-m", message, **options)

    def keepd(self, *arguments, status=0, **options):
        """Run the command line, and check its exit status unless that is None."""
        done = self.run(BIN / "keepd", *arguments, **options)
        assert status in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}{done.stderr}{self.log()}"
        )
        return done

    def json(self, *arguments, **options):
        return json.loads(self.keepd(*arguments, "--json", **options).stdout)

    def log(self):
        path = self.state / "daemon.log"
        return path.read_text() if path.exists() else ""

    def daemon_pid(self):
        with contextlib.suppress(FileNotFoundError, ValueError), open(self.state / "daemon.lock") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return json.load(lock)["pid"]
        return None

    def kill_daemon(self):
        if pid := self.daemon_pid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_for(lambda: self.daemon_pid() != pid)

    def files(self, folder=None):
        """Every file below a folder, with its bytes."""
        found = {}
        for path in (folder or self.home).rglob("*"):
            with contextlib.suppress(OSError):
                if path.is_file() and ".git" not in path.parts:
                    found[path] = path.read_bytes()
        return found

    def read_private_text(self):
        """Return all the private text that keepd has moved out of trackable files."""
        return b"\n".join(self.files(self.home / ".local/share/keepd/private/text").values()).decode()

    def markers(self):
        """keepd's own file in each repository's git folder, which `files` passes over."""
        return {path: path.read_bytes() for path in self.home.glob("*/.git/keepd.json")}

    @contextlib.contextmanager
    def entered(self):
        """Give this process the sandbox's environment, for `keepd.Client`."""
        saved = dict(os.environ)
        os.environ.clear()
        os.environ.update(self.env)
        try:
            yield self
        finally:
            os.environ.clear()
            os.environ.update(saved)
