"""The status line, completion, colour and pipes."""

import json
import os
import subprocess

import pytest

import keepd
from tests.support.proposals import block
from tests.support.sandbox import BIN, require_program


def statusline(chat, **env):
    given = json.dumps({"session_id": chat.id, "cwd": str(chat.cwd)})
    return chat.sandbox.keepd("statusline", stdin=given, env=env, cwd=chat.sandbox.home).stdout


def test_the_status_line_measures_against_the_real_limit(chat):
    assert statusline(chat) == "keepd\n"
    assert statusline(chat.fill(40)) == "keepd 40% of 367k\n"
    chat.sandbox.keepd("propose", "-", stdin=block())
    assert (
        statusline(chat.fill(96), NO_COLOR="1") == "keepd 96% of 367k · blocked: /memory-sync · 1 to review\n"
    )
    assert "\x1b[31mblocked" in statusline(chat)


def test_the_status_line_starts_no_daemon_and_never_fails(sandbox):
    assert sandbox.keepd("statusline", stdin="not json").stdout == "keepd is not answering\n"
    assert sandbox.daemon_pid() is None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("do", ["doctor"]),
        ("--project setup serv", ["service"]),
        ("service ", ["install", "uninstall"]),
        ("service install --d", ["--dry-run"]),
        ("setup claude c", ["claude", "codex", "cursor", "copilot"]),
        ("review approve 3fa9 --scope ", ["public", "repo", "team"]),
        ("add fact ", []),
    ],
)
def test_bash_completes_commands_options_and_choices(sandbox, line, expected):
    script = """eval "$(keepd completion bash)"; COMP_WORDS=(keepd "$@"); COMP_CWORD=$#
    _keepd; echo "${COMPREPLY[@]}" """
    completed = sandbox.run(require_program("bash"), "-c", script, "bash", *line.split(" "))
    assert (completed.stdout.split(), completed.stderr) == (expected, "")


def test_version_and_help(sandbox):
    assert sandbox.keepd("--version").stdout == f"keepd {keepd.__version__}\n"
    assert "keepd setup claude codex --dry-run" in sandbox.keepd("setup", "--help").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["doctor"], ["demo"]])
def test_a_closed_pipe_is_no_error_to_report(sandbox, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    options = {"env": sandbox.env, "cwd": sandbox.project, "stdout": writer, "stderr": subprocess.PIPE}
    done = subprocess.run([BIN / "keepd", *arguments], **options)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
