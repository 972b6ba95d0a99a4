"""A few files, a writer, and one change to them that holds every kind of operation."""

import contextlib
import itertools
import os
import shutil

from keepd import KeepdError
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.writer import Writer
from tests.support.faulty_disk import Crash, FaultyDisk

BEFORE = {"log": b"one\n", "index": b"old\n", "gone": b"bye\n", "tree/leaf": b"leaf\n", "tree/link": "leaf"}
AFTER = {
    "log": b"one\ntwo, at some length\n",
    "index": b"new\n",
    "deep/er/made": b"made\n",
    "lock": b"mine\n",
}


class Disk:
    def __init__(self, root):
        self.root = root
        self.folder = root / "store"
        self.store = StorePath.at(self.folder)
        self.reset()

    def reset(self):
        shutil.rmtree(self.root, ignore_errors=True)
        (self.root / "state").mkdir(parents=True)
        (self.root / "state/journal").touch()
        for name, data in BEFORE.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(data) if isinstance(data, str) else path.write_bytes(data)

    @contextlib.contextmanager
    def writer(self):
        writer = Writer(str(self.root / "state"))
        writer.start()
        try:
            yield writer
        finally:
            writer.close()

    def every_kind_of_change(self, transaction):
        transaction.append(self.store / "log", b"two, at some length\n")
        transaction.write(self.store / "index", b"new\n")
        transaction.write(self.store.join("deep/er/made"), b"made\n")
        transaction.create(self.store / "lock", b"mine\n")
        transaction.delete(self.store / "gone")
        transaction.delete_tree(self.store / "tree")

    def change(self, fault, at):
        """Returns whether the change was acknowledged, and whether the fault was reached."""
        with self.writer() as writer, FaultyDisk(self.root, fault, at) as faulty:
            return self.is_acknowledged(writer), faulty.fired

    def is_acknowledged(self, writer):
        try:
            writer.commit(self.every_kind_of_change)
        except KeepdError, Crash:
            return False
        return True

    def recover(self):
        with contextlib.suppress(Crash), self.writer() as writer:
            self.reports = [failure.message for failure in writer.failures.all()]

    def crash_after_the_append(self):
        for at in itertools.count(1):
            self.reset()
            self.change("crash", at)
            if self.contents()["log"] == AFTER["log"]:
                return

    def contents(self):
        """Each file's bytes, each symlink's target, and None for each empty folder."""
        found = {}
        for path in self.folder.rglob("*"):
            name = str(path.relative_to(self.folder))
            if not path.is_dir():
                found[name] = os.readlink(path) if path.is_symlink() else path.read_bytes()
            elif not any(path.iterdir()):
                found[name] = None
        return found
