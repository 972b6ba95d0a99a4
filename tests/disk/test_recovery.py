"""A second fault while the first is being put right, and then a power cut.

What a crashed process left unsynced is still unsynced for the next one, so recovery must sync what it only
found. By default each pair of calls has one chance in 12 of being tried. KEEPD_TEST_LONG=1 tries them all.
"""

import itertools
import os
import random

import pytest

from tests.support.faulty_disk import FAULTS, FaultyDisk
from tests.support.sandbox import LONG
from tests.support.small_store import AFTER, BEFORE, Disk

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return Disk(tmp_path / "disk")


def first_calls(disk):
    with disk.writer() as writer, FaultyDisk(disk.root) as counting:
        assert disk.is_acknowledged(writer)
    assert counting.calls > 40
    return range(1, counting.calls + 1)


def second_calls(first):
    return itertools.count(1) if LONG else itertools.count(random.Random(first).randint(1, 12), 12)


def check_after_a_restart(disk, acknowledged, trial):
    disk.recover()
    assert disk.contents() in ([AFTER] if acknowledged else [BEFORE, AFTER]), trial
    assert not (disk.root / "state/journal").read_bytes(), trial


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "power cut"])
def test_a_fault_during_recovery_is_recovered_from(disk, fault):
    for first in first_calls(disk):
        for second in second_calls(first):
            disk.reset()
            with disk.writer() as writer, FaultyDisk(disk.root, "crash", first, loses_power=True) as faulty:
                acknowledged = disk.is_acknowledged(writer)
                faulty.then(fault, second)
                disk.recover()
            check_after_a_restart(disk, acknowledged, (first, second))
            if not faulty.fired:
                break


def test_a_crash_while_a_failed_change_is_undone_is_recovered_from(disk):
    for first in first_calls(disk):
        for second in second_calls(first):
            disk.reset()
            with disk.writer() as writer, FaultyDisk(disk.root, loses_power=True) as faulty:
                faulty.then("EIO", first, crash_after=second)
                acknowledged = disk.is_acknowledged(writer)
                crashed = faulty.fault == "crash" and faulty.fired
                faulty.then()
                disk.recover()
            check_after_a_restart(disk, acknowledged, (first, second))
            if not crashed:
                break


def test_the_journal_of_a_newer_keepd_is_kept_for_it(disk):
    record = b"keepd journal 2\nwhat only a newer keepd can read"
    (disk.root / "state/journal").write_bytes(record)
    disk.recover()
    (kept,) = (disk.root / "state/unapplied").iterdir()
    assert "newer keepd" in disk.reports[0] and str(kept) in disk.reports[0]
    assert disk.change(None, None)[0] and disk.contents() == AFTER
    assert kept.read_bytes() == record


def test_recovery_keeps_an_edit_made_after_the_crash_and_sets_its_own_version_aside(disk):
    disk.crash_after_the_append()
    (disk.folder / "index").write_bytes(b"edited\n")
    (disk.folder / "log").write_bytes(b"a title\n" + AFTER["log"])
    disk.recover()
    assert disk.contents() == AFTER | {"index": b"edited\n", "log": b"a title\n" + AFTER["log"]}
    (kept,) = (disk.root / "state/unapplied").iterdir()
    assert kept.read_bytes() == b"new\n" and str(kept) in disk.reports[0]
