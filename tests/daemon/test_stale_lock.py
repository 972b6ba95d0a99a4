"""A restored backup can leave any process's id in the lock file."""

import json
import os
import signal
import subprocess
import sys

import pytest

from keepd import launch
from tests.support.sandbox import require_program


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        survived = process.poll() is None
        process.kill()
    assert survived


def restore(sandbox, daemon, **changes):
    (sandbox.state / "daemon.lock").write_text(json.dumps(daemon | changes))


def test_stop_and_status_find_the_real_daemon(sandbox, bystander):
    daemon = sandbox.json("daemon", "start")
    restore(sandbox, daemon, pid=bystander.pid)
    assert sandbox.json("daemon", "status") == daemon
    restore(sandbox, daemon, pid=bystander.pid)
    assert f"Stopped process {daemon['pid']}" in sandbox.keepd("daemon", "stop").stdout
    assert sandbox.daemon_pid() is None


def test_an_upgrade_signals_no_other_process(sandbox, bystander):
    restore(sandbox, sandbox.json("daemon", "start"), pid=bystander.pid, version="0.0.9")
    sandbox.keepd("status")


def test_nothing_is_signalled_while_a_frozen_daemon_cannot_put_it_right(sandbox, bystander):
    daemon = sandbox.json("daemon", "start")
    os.kill(daemon["pid"], signal.SIGSTOP)
    restore(sandbox, daemon, pid=bystander.pid)
    assert "not the daemon" in sandbox.keepd("daemon", "stop", status=1).stderr
    restore(sandbox, daemon)


def test_without_proc_as_on_macos_lsof_tells_them_apart(sandbox, client, bystander, monkeypatch):
    require_program("lsof")
    daemon = sandbox.json("daemon", "start")
    os.kill(daemon["pid"], signal.SIGSTOP)
    monkeypatch.setattr(launch, "_PROCESSES", str(sandbox.root / "no-proc"))
    restore(sandbox, daemon, pid=bystander.pid)
    assert not launch.lock_is_true()
    restore(sandbox, daemon)
    assert launch.stop_daemon().pid == daemon["pid"]
