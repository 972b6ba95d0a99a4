"""Fails or crashes the n-th filesystem call below a folder, and can then lose whatever was never synced."""

import contextlib
import errno
import os
import shutil
import stat
from pathlib import Path
from unittest import mock

PASSING_FAULTS = ("ENOSPC", "EIO", "short write")
FAULTS = (*PASSING_FAULTS, "disk stays broken", "crash", "power cut")
_CALLS = ("open", "write", "fsync", "ftruncate", "fchmod", "utime", "mkdir", "rmdir", "unlink")
_CALLS_WITH_SOURCE = ("replace", "link", "symlink")
_WRITING = os.O_WRONLY | os.O_RDWR


class Crash(Exception):
    """The process is gone: no later call has any effect."""


class FaultyDisk:
    """With `loses_power`, unsynced data is dropped at the end, whatever the faults were."""

    def __init__(self, root, fault=None, at=None, loses_power=False):
        self.root = str(root)
        self.then(fault, at)
        self._loses_power = loses_power or fault == "power cut"
        self._real = {name: getattr(os, name) for name in _CALLS + _CALLS_WITH_SOURCE}
        self._real["fsync"] = lambda descriptor: None  # real syncs would only make the tests slow
        self._descriptors = {}
        self._synced = {}  # by inode: a file's bytes, or a folder's entries
        self._pins = []  # open descriptors, so that no inode is used twice

    def then(self, fault=None, at=None, crash_after=None):
        """Start counting again, as for the next process. A crash can follow the fault by some calls."""
        self.fault, self.at, self._crash_after = fault, at, crash_after
        self.calls = 0
        self.fired = False

    def __enter__(self):
        if self._loses_power:
            for folder, folders, files in os.walk(self.root):
                folders[:] = [name for name in folders if not _is_gits(folder, name)]
                for path in [folder, *(f"{folder}/{name}" for name in files)]:
                    self._mark_synced(path)
        self._patches = mock.patch.multiple(os, **{name: self._wrap(name) for name in self._real})
        self._patches.start()
        return self

    def __exit__(self, *_):
        self._patches.stop()
        if self._loses_power:
            self._restore(Path(self.root), self._synced[os.stat(self.root).st_ino])
        for descriptor in self._pins:
            os.close(descriptor)

    def _wrap(self, name):
        def call(*arguments, **options):
            target = arguments[name in _CALLS_WITH_SOURCE]
            path = self._descriptors.get(target, "") if isinstance(target, int) else os.fspath(target)
            ours = str(path).startswith(self.root)
            if ours and (name != "open" or arguments[1] & _WRITING):
                self._maybe_fail(name, arguments)
            result = self._real[name](*arguments, **options)
            if name == "open":
                self._descriptors[result] = path
            elif name == "fsync" and ours and self._loses_power:
                self._mark_synced(path)
            return result

        return call

    def _maybe_fail(self, name, arguments):
        if self.fired and self._crash_after:
            self.then("crash", self._crash_after)
        self.calls += 1
        if self.calls != self.at and (not self.fired or self.fault in PASSING_FAULTS):
            return
        if name == "write" and not self.fired and self.fault not in ("ENOSPC", "EIO"):
            self._real["write"](arguments[0], arguments[1][: len(arguments[1]) // 2])
        self.fired = True
        if self.fault in ("crash", "power cut"):
            raise Crash
        code = errno.ENOSPC if self.fault in ("ENOSPC", "short write") else errno.EIO
        raise OSError(code, os.strerror(code))

    def _mark_synced(self, path):
        status = self._pin(path)
        if stat.S_ISDIR(status.st_mode):
            names = (name for name in os.listdir(path) if not _is_gits(path, name))
            self._synced[status.st_ino] = {name: self._entry(f"{path}/{name}") for name in names}
        elif stat.S_ISREG(status.st_mode):
            self._synced[status.st_ino] = Path(path).read_bytes()

    def _entry(self, path):
        """Its mode, its time, and its inode or, for a symlink, its target."""
        status = self._pin(path)
        content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else status.st_ino
        return status.st_mode, status.st_mtime, content

    def _pin(self, path):
        with contextlib.suppress(OSError):
            self._pins.append(self._real["open"](path, os.O_RDONLY | os.O_NONBLOCK))
        return os.lstat(path)

    def _restore(self, folder, entries):
        for path in folder.iterdir():
            if path.name not in entries and path.name != ".git" and not _is_gits(folder, path.name):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, (mode, modified, inode) in entries.items():
            path = folder / name
            if stat.S_ISDIR(mode):
                path.mkdir(exist_ok=True)
                self._restore(path, self._synced.get(inode, {}))
            elif stat.S_ISLNK(mode) and not path.is_symlink():
                path.symlink_to(inode)
            elif stat.S_ISREG(mode) and (
                not path.exists() or path.read_bytes() != self._synced.get(inode, b"")
            ):
                path.write_bytes(self._synced.get(inode, b""))
                os.utime(path, (modified, modified))


def _is_gits(folder, name):
    """Git is another process, whose syncs cannot be seen here. What it writes counts as safe."""
    return os.path.basename(folder) == ".git" and "keepd.json" not in name
