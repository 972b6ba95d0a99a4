"""The writer: whole or not at all, under every fault, and never at the cost of someone else's edit."""

import itertools
import os
import threading

import pytest

from keepd import KeepdError
from tests.support.faulty_disk import FAULTS, PASSING_FAULTS
from tests.support.small_store import AFTER, BEFORE, Disk


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "disk")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_call_leaves_the_change_whole_or_absent(disk, fault):
    outcomes = set()
    for at in itertools.count(1):
        disk.reset()
        acknowledged, fired = disk.change(fault, at)
        if fault in PASSING_FAULTS:
            assert disk.contents() == (AFTER if acknowledged else BEFORE), f"call {at}, before any recovery"
        disk.recover()
        assert disk.contents() in ([AFTER] if acknowledged else [BEFORE, AFTER]), f"call {at}"
        outcomes.add(disk.contents() == AFTER)
        if not fired:
            break
    assert outcomes == {True, False} and at > 20


@pytest.mark.parametrize("name", ["log", "index"])
def test_an_edit_between_planning_and_writing_makes_the_plan_run_again(disk, name):
    edits = [b"\n", b"by hand\n"]

    def plan(transaction):
        transaction.append(disk.store / "log", b"\nours\n")
        transaction.edit_text(disk.store / "index", lambda text: text + "\nours\n")
        if edits:
            with (disk.folder / name).open("ab") as file:
                file.write(edits.pop(0))

    with disk.writer() as writer:
        writer.commit(plan)
    expected = {
        file: BEFORE[file] + b"\nby hand\n" * (file == name) + b"\nours\n" for file in ("log", "index")
    }
    assert disk.contents() == BEFORE | expected


def test_one_failing_plan_does_not_fail_its_group(disk):
    (disk.folder / "blocked").write_text("a file where a folder is needed")
    release = threading.Event()

    def refused(transaction):
        transaction.append(disk.store / "log", b"never\n")
        raise KeepdError("invalid", "No.")

    plans = [
        lambda transaction: transaction.append(disk.store / "log", b"a\n"),
        refused,
        lambda transaction: transaction.write(disk.store.join("blocked/file"), b"x"),
        lambda transaction: transaction.append(disk.store / "log", b"b\n"),
    ]
    with disk.writer() as writer:
        writer.submit(lambda _: release.wait())
        futures = [writer.submit(plan, groupable=True) for plan in plans]
        release.set()
        codes = [error and error.code for error in (future.exception() for future in futures)]
    assert codes == [None, "invalid", "write_failed", None]
    assert disk.contents()["log"] == b"one\na\nb\n"


def test_one_temporary_file_that_cannot_be_removed_leaves_no_other_behind(disk):
    (disk.folder / ".gone.keepd-tmp").mkdir()

    def plan(transaction):
        for name in ("index", "gone"):
            transaction.write(disk.store / name, b"new")

    with disk.writer() as writer, pytest.raises(KeepdError, match="gone"):
        writer.commit(plan)
    assert disk.contents() == BEFORE | {".gone.keepd-tmp": None}


def test_a_rewritten_file_keeps_its_mode(disk):
    (disk.folder / "index").chmod(0o640)
    with disk.writer() as writer:
        writer.commit(lambda transaction: transaction.write(disk.store / "index", b"new"))
    assert (disk.folder / "index").stat().st_mode & 0o777 == 0o640


def test_what_a_failed_change_puts_back_has_its_old_mode_and_date(disk):
    modes = {"index": 0o640, "gone": 0o600, "tree/leaf": 0o700, "tree": 0o700}
    for at in itertools.count(1):
        disk.reset()
        for name, mode in modes.items():
            (disk.folder / name).chmod(mode)
            os.utime(disk.folder / name, (1000, 1000))
        acknowledged, _ = disk.change("EIO", at)
        if acknowledged:
            break
        for name, mode in modes.items():
            status = (disk.folder / name).stat()
            assert status.st_mode & 0o777 == mode, f"{name}, call {at}"
            assert status.st_mtime == 1000 or name == "tree", f"{name}, call {at}"
    assert at > 20


@pytest.mark.parametrize("link, written", [("link", "link"), ("folder", "folder/victim")])
@pytest.mark.parametrize("method", ["write", "append"])
def test_nothing_is_written_through_a_symlink(disk, link, written, method):
    victim = disk.root / "victim"
    victim.write_text("safe")
    os.symlink(victim if link == "link" else disk.root, disk.folder / link)
    with disk.writer() as writer, pytest.raises(KeepdError, match="symlink"):
        writer.commit(lambda transaction: getattr(transaction, method)(disk.store.join(written), b"x"))
    assert victim.read_text() == "safe"


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "/etc", "a\0b", "a\nb", "x" * 300])
def test_a_name_cannot_leave_its_folder(disk, name):
    with pytest.raises(KeepdError, match="cannot be used as a file name"):
        disk.store / name
