"""No text or file name drives the terminal, and data stays exact."""

import contextlib
import json
import os
import pty
import re
import subprocess

import pytest

from tests.support.sandbox import BIN

HOSTILE = "\x1b]0;title\x07\x9b2J\x7f\u202e"


def on_a_terminal(sandbox, *arguments):
    master, slave = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    shown = b""
    with subprocess.Popen([BIN / "keepd", *arguments], cwd=sandbox.project, env=sandbox.env, **streams):
        os.close(slave)
        with contextlib.suppress(OSError):  # Linux's way to say that the other side has closed
            while chunk := os.read(master, 65536):
                shown += chunk
    os.close(master)
    return shown.decode().replace("\r\x1b[K", "").replace("\r\n", "\n")


@pytest.fixture
def hostile(enabled):
    enabled.write(enabled.memory / f"decisions/ADR-001-pier{HOSTILE}.md", f"# Pier\n\nPlanks {HOSTILE}\n")
    enabled.write(enabled.memory / f"decisions/ADR-002-pier{HOSTILE}.md", b"Planks \xff\n")
    return enabled


def test_no_command_sends_a_control_character_to_a_terminal(hostile):
    for arguments in [
        ("search", "planks"),
        ("search", "planks", "--json"),
        ("grep", "Planks"),
        ("export",),
        ("status",),
        ("import", f"pier{HOSTILE}"),
        ("paths", "--project", f"pier{HOSTILE}"),
        ("status", f"--pier{HOSTILE}"),
    ]:
        shown = on_a_terminal(hostile, *arguments)
        assert "pier" in shown and not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown), arguments


def test_piped_data_and_json_stay_exact_and_messages_never_do(hostile):
    piped = hostile.keepd("grep", "Planks")
    assert f"pier{HOSTILE}.md:3:Planks {HOSTILE}" in piped.stdout
    assert "ADR-002" in piped.stderr and "\x1b" not in piped.stderr
    screen = on_a_terminal(hostile, "grep", "Planks", "--json")
    shown, _ = json.JSONDecoder().raw_decode(screen, screen.index("[\n"))  # between progress and warnings
    assert shown == hostile.json("grep", "Planks") and HOSTILE in shown[0]["path"]
