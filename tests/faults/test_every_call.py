"""Every kind of transaction, with the disk failing or the process ending at every filesystem call.

By default a seeded sample of the calls meets one fault each. KEEPD_TEST_LONG=1 gives every call all of them.
"""

import ast
import contextlib
import inspect
import os
import random
import re
import traceback
from pathlib import Path
from unittest import mock

import pytest

import keepd_daemon
from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.writer import Writer
from tests.faults.scenarios import SCENARIOS
from tests.faults.trials import Trials
from tests.support.faulty_disk import FAULTS, PASSING_FAULTS, Crash, FaultyDisk
from tests.support.in_process import InProcessDaemon
from tests.support.postgres import Postgres
from tests.support.sandbox import LONG, Sandbox

pytestmark = pytest.mark.timeout(1800)

SAMPLE = 12
SAMPLE_OF_A_SERIES = 6
RECOVERY_CALLS = 16

# How the daemon's code names the ways to the writer.
WAY_TO_THE_WRITER = re.compile(
    r"(.*writer|call|hook)\.(commit|submit)|\(?commit( or .*)?|write_in_background"
)
# These only wait for earlier plans, or look at the files.
WRITES_NOTHING = re.compile(r"lambda _: None|commit\(self\._save\)|_check_idle")


@pytest.fixture(autouse=True)
def no_real_syncs(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def git_answers_in_time(monkeypatch):
    """Else what a snapshot or a handoff holds would depend on a race."""
    get = Lookups.get

    def get_patiently(lookups, key, version, compute, wait):
        return get(lookups, key, version, compute, wait=30)

    monkeypatch.setattr(Lookups, "get", get_patiently)


@pytest.fixture(scope="module")
def new_database():
    with contextlib.ExitStack() as stack:
        servers = []

        def new_database():
            servers[:] = servers or [stack.enter_context(Postgres())]
            return servers[0].new_database()

        yield new_database


@contextlib.contextmanager
def trials_of(name, new_database):
    scenario = SCENARIOS[name]
    database = new_database() if scenario.remote else None
    with Sandbox() as sandbox, sandbox.entered():
        yield Trials(sandbox, scenario, database)


def faults_for(name, calls, fault):
    every = range(1, calls + 1)
    if fault in FAULTS:
        return [(fault, at) for at in every]
    size = min(calls, SAMPLE_OF_A_SERIES if SCENARIOS[name].series else SAMPLE)
    sample = sorted(random.Random(name).sample(every, size))
    return [(FAULTS[turn % len(FAULTS)], at) for turn, at in enumerate(sample)]


def interrupt_recovery(sandbox, seed):
    """One fault, at random. `tests/disk/test_recovery.py` tries every pair."""
    chance = random.Random(seed)
    writer = Writer(str(sandbox.state))
    disk = FaultyDisk(sandbox.home, chance.choice(FAULTS), chance.randint(1, RECOVERY_CALLS))
    with disk, contextlib.suppress(Crash):
        writer.start()
        writer.close()


@pytest.mark.parametrize("fault", FAULTS if LONG else ["sample"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_change_is_whole_or_absent_and_present_once_when_run_again(name, fault, new_database):
    with trials_of(name, new_database) as trials:
        calls = trials.run_undisturbed()
        assert trials.parts if SCENARIOS[name].series else len(trials.parts) == 1

        def check_and_run_again(daemon, acknowledged):
            daemon.settle()
            stored = trials.stored()
            is_whole = stored == trials.after if acknowledged else trials.is_made_of_whole_parts(stored)
            assert is_whole, f"{trial}: {stored - trials.after}, not {trials.after - stored}"
            # A client sends a request again when it is in doubt. No host does so with an event.
            if trials.is_request or stored != trials.after:
                assert trials.succeeds(daemon), trial

        for trial in faults_for(name, calls, fault):
            trials.reset()
            carries_on = trials.is_request and trial[0] in PASSING_FAULTS
            with trials.meeting(*trial) as (daemon, disk):
                acknowledged = trials.succeeds(daemon) and trials.is_request
                if carries_on:  # what the daemon remembers must still agree with the disk
                    disk.then()
                    check_and_run_again(daemon, acknowledged)
            if not carries_on:
                interrupt_recovery(trials.sandbox, f"{name}{trial}")
                with InProcessDaemon(trials.sandbox) as daemon:
                    check_and_run_again(daemon, acknowledged)
            stored = trials.stored()
            assert stored == trials.after, f"{trial}: {stored - trials.after}, not {trials.after - stored}"
            trials.check_json()
            assert trials.beyond_the_writer() == trials.elsewhere, trial


def places_that_commit():
    for path in Path(keepd_daemon.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            is_commit = isinstance(node, ast.Call) and WAY_TO_THE_WRITER.fullmatch(ast.unparse(node.func))
            if is_commit and node.args and not WRITES_NOTHING.search(ast.unparse(node)):
                yield str(path), range(node.lineno, node.end_lineno + 1)


def test_every_place_that_commits_has_a_scenario(new_database):
    reached, submit = set(), Writer.submit

    def submit_and_note(writer, plan, groupable=False):
        callers = {
            (frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(inspect.currentframe())
        }

        def noting(transaction):
            result = plan(transaction)
            reached.update(callers if transaction.operations else ())
            return result

        return submit(writer, noting, groupable)

    for name in SCENARIOS:
        noting = mock.patch.object(Writer, "submit", submit_and_note)
        with trials_of(name, new_database) as trials, noting, trials.meeting() as (daemon, _):
            assert trials.succeeds(daemon), name
    places = list(places_that_commit())
    missed = [f"{path}:{lines[0]}" for path, lines in places if not any((path, n) in reached for n in lines)]
    assert len(places) > 40
    assert not missed, "No scenario in scenarios.py commits at:\n" + "\n".join(missed)
