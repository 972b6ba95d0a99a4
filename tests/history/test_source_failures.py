"""An exception in one host's transcript source does not affect the other hosts."""

import contextlib
import subprocess
import sys

import pytest

from tests.support.chat import Chat
from tests.support.history import holding, live_turn, past_conversation, said
from tests.support.sandbox import wait_for
from tests.support.transcript_rows import codex_header, codex_id, codex_turn, encoded

THREAD_ID = codex_id(1)
FAULTY_DAEMON = """
import pkgutil, runpy, sys

def raise_error(*_):
    raise TypeError("injected fault")

setattr(pkgutil.resolve_name("keepd_daemon.hosts." + sys.argv[1]), sys.argv[2], raise_error)
runpy.run_module("keepd_daemon", run_name="__main__")
"""


@contextlib.contextmanager
def run_faulty_daemon(sandbox, class_name, method_name):
    sandbox.kill_daemon()
    command = [sys.executable, "-c", FAULTY_DAEMON, class_name, method_name]
    with subprocess.Popen(command, env=sandbox.env, cwd="/") as process:
        try:
            wait_for(lambda: sandbox.daemon_pid() == process.pid)
            yield
        finally:
            process.kill()


@pytest.fixture
def populated_sandbox(enabled):
    past_conversation(enabled, "c1", said("Feed the quokka"))
    rows = [codex_header(1, cwd=str(enabled.project)), *codex_turn(2, "Chart the tides")]
    enabled.write(f".codex/sessions/2027/rollout-{THREAD_ID}.jsonl", encoded(*rows))
    return enabled


@pytest.mark.parametrize("method_name", ["paths", "identify", "stamp", "gained", "reader"])
def test_import_and_forget_name_the_failed_host_and_process_the_others(populated_sandbox, method_name):
    sandbox = populated_sandbox
    with run_faulty_daemon(sandbox, "codex.source:CodexSource", method_name):
        error_output = sandbox.keepd("history", "import", status=1).stderr
        assert "Codex" in error_output and "TypeError: injected fault" in error_output
        assert sandbox.json("status")["history"]["conversations"] == 1
        output = sandbox.keepd("history", "forget", "--project").stdout
        assert "c1" in output and "Codex" in output and "injected fault" in output
        assert holding(sandbox, "quokka") == []


def test_status_doctor_and_forget_report_a_listing_failure(populated_sandbox):
    sandbox = populated_sandbox
    with run_faulty_daemon(sandbox, "codex.source:CodexSource", "paths"):
        for command in ("status", "doctor"):
            assert "transcripts of Codex failed" in sandbox.keepd(command, status=None).stdout
        assert "failed for Codex" in sandbox.keepd("history", "forget", THREAD_ID, status=1).stderr


def test_a_conversation_forgotten_while_unreadable_is_never_imported(populated_sandbox):
    sandbox = populated_sandbox
    with run_faulty_daemon(sandbox, "codex.reader:CodexReader", "read"):
        assert "injected fault" in sandbox.keepd("history", "forget", THREAD_ID).stdout
    sandbox.keepd("history", "import")
    assert [conversation["title"] for conversation in sandbox.json("history")] == ["Feed the quokka"]


@pytest.mark.parametrize("method_name", ["of_conversation", "reader"])
def test_a_live_conversation_of_the_failed_host_does_not_block_history(populated_sandbox, method_name):
    sandbox = populated_sandbox
    with run_faulty_daemon(sandbox, "claude.source:ClaudeSource", method_name):
        live_turn(Chat(sandbox), "Groom the wombat")
        sandbox.keepd("history", "import", status=None)
        titles = [conversation["title"] for conversation in sandbox.json("history")]
        assert "Chart the tides" in titles and "Groom the wombat" not in titles
