"""`keepd init` looks around."""

import os
import pty
import shlex
import subprocess

import pytest

from tests.recall.test_databases import ENGRAM, make, observed
from tests.recall.test_other_memory import BANK, NOTE, RECORDS, claudes_folder, write_all
from tests.support.history import past_conversation, said
from tests.support.sandbox import BIN


@pytest.fixture
def lived_in(sandbox):
    write_all(sandbox, sandbox.project / "docs/adr", RECORDS)
    write_all(sandbox, sandbox.project / "memory-bank", BANK)
    write_all(sandbox, sandbox.project / "node_modules/other/adr", RECORDS)
    sandbox.write(claudes_folder(sandbox, sandbox.project) / "memory/tabs.md", NOTE)
    make(sandbox.home / ".engram/engram.db", ENGRAM, observations=[observed("Region", content="Oslo")])
    past_conversation(sandbox, "c1", said("Paint the pier"))
    return sandbox


def test_without_a_terminal_it_names_commands_that_work(lived_in):
    output = lived_in.keepd("init", stdin="y\n" * 9).stdout
    offers = dict(
        line.strip().split(": ") for line in output.partition("not yet in the memory:\n")[2].splitlines()
    )
    assert list(offers) == [
        "1 past conversation",
        "1 note in Claude Code's memory",
        "1 note in engram's memory",
        "a memory bank in memory-bank",
        "4 decision records in docs/adr",
    ]
    assert "pelican" not in lived_in.keepd("brief").stdout
    for command in offers.values():
        lived_in.keepd(*shlex.split(command)[1:])
    briefing = lived_in.keepd("brief").stdout
    assert all(text in briefing for text in ("pelican", "Oslo", "Refund flow", "Postgres holds"))
    assert "Found here" not in lived_in.keepd("init").stdout


def test_on_a_terminal_it_asks_and_shows_the_briefing(lived_in):
    ours, theirs = pty.openpty()
    os.write(ours, b"y\ny\n\nY\nyes\n")
    options = {"cwd": lived_in.project, "env": lived_in.env, "stdin": theirs, "stdout": theirs}
    output = b""
    with subprocess.Popen([BIN / "keepd", "init"], **options) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        while b"</keepd-briefing>" not in output:
            output += screen.read(4096)
        assert process.wait(20) == 0
    asked, _, briefing = output.decode().partition("The next agent here will be told")
    assert asked.count("[y/N]") == 5 and "of 1 conversation" in asked and "Oslo" not in briefing
    assert all(text in briefing for text in ("pelican", "Refund flow", "Postgres holds"))
