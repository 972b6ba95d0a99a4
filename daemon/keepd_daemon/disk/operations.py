"""The steps a transaction is made of. Each can be applied, undone, or finished after a crash.

None of them overwrites or takes back an edit made by someone else.
"""

import errno
import os
import stat
from functools import cached_property

from msgspec import Struct

from keepd_daemon.disk import durable
from keepd_daemon.disk.reading import Signature, signature


class OutsideEdit(Exception):
    """The file is no longer as the transaction found it."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


class Step(Struct, tag_field="op", dict=True):
    path: str

    @cached_property
    def found(self) -> os.stat_result | None:
        """As it was when first asked for. An undo puts back the mode and the date too."""
        try:
            return os.stat(self.path)
        except FileNotFoundError, NotADirectoryError:
            return None

    def prepare(self) -> None:
        """Do what can fail for lack of space, without changing what readers see."""

    def clean_up(self) -> None:
        """Remove what `prepare` left."""

    def sync_parent(self) -> None:
        durable.sync_path(os.path.dirname(self.path))

    def sync_as_found(self) -> None:
        """A process that crashed may have applied or undone this step without syncing it."""
        if os.path.isdir(os.path.dirname(self.path)):
            self.sync_parent()


class MakeFolder(Step, tag="make_folder"):
    private: bool

    def prepare(self) -> None:
        if not os.path.isdir(self.path):
            os.mkdir(self.path, 0o700 if self.private else 0o777)
        self.sync_parent()

    def apply(self) -> None:
        """Made by `prepare`, since temporary files go inside."""

    def undo(self) -> None:
        """An empty folder is not harmless: it can switch a project on, or pass for a canon workspace."""
        RemoveFolder(self.path).apply()

    def started(self) -> bool:
        return False

    def finish(self) -> None:
        self.prepare()


class RemoveFolder(Step, tag="remove_folder"):
    def apply(self) -> None:
        try:
            if self.found and stat.S_ISDIR(self.found.st_mode):
                os.rmdir(self.path)
        except OSError as error:
            # A file that appeared meanwhile is someone else's, and keeps its folder.
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise
        self.sync_as_found()

    def undo(self) -> None:
        if self.found:
            os.makedirs(self.path, stat.S_IMODE(self.found.st_mode), exist_ok=True)
            self.sync_parent()

    def started(self) -> bool:
        return not os.path.lexists(self.path)

    def finish(self) -> None:
        self.apply()


class RemoveLink(Step, tag="remove_link"):
    target: str

    def apply(self) -> None:
        if os.path.islink(self.path):
            os.unlink(self.path)
            self.sync_parent()

    def undo(self) -> None:
        if self.started():
            os.symlink(self.target, self.path)
            self.sync_parent()

    def started(self) -> bool:
        return not os.path.lexists(self.path)

    def finish(self) -> None:
        self.apply()


class Replace(Step, tag="replace"):
    """None stands for no file, so this also creates and deletes."""

    old: bytes | None
    new: bytes | None
    private: bool
    exclusive: bool = False  # for a lock that other programs take with O_EXCL

    @property
    def temporary(self) -> str:
        folder, name = os.path.split(self.path)
        return f"{folder}/.{name}.keepd-tmp"

    def prepare(self) -> None:
        if self.found and self.old is not None and not os.access(self.path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", self.path)
        self._stage(self.new)

    def apply(self) -> None:
        self._swap(self.old, self.new)

    def undo(self) -> None:
        if self.started():
            self._stage(self.old, backdated=True)
            self._swap(self.new, self.old)

    def started(self) -> bool:
        return durable.read_from(self.path) == self.new

    def finish(self) -> None:
        if not self.started():
            self.prepare()
            self.apply()

    def clean_up(self) -> None:
        if os.path.lexists(self.temporary):
            os.unlink(self.temporary)
            self.sync_parent()

    def _stage(self, data: bytes | None, backdated: bool = False) -> None:
        if data is None:
            return
        if self.found is None:
            durable.write_new(self.temporary, data, 0o600 if self.private else 0o666)
            return
        durable.write_new(self.temporary, data, stat.S_IMODE(self.found.st_mode), exact_mode=True)
        if backdated:
            os.utime(self.temporary, ns=(self.found.st_atime_ns, self.found.st_mtime_ns))

    def _swap(self, expected: bytes | None, data: bytes | None) -> None:
        if durable.read_from(self.path) != expected:
            raise OutsideEdit(self.path)
        if data is None:
            os.unlink(self.path)
        elif self.exclusive:
            self._create()
        else:
            os.replace(self.temporary, self.path)
        self.sync_parent()

    def _create(self) -> None:
        """A link, unlike a rename, fails if the name was taken a moment ago."""
        try:
            os.link(self.temporary, self.path)
        except FileExistsError:
            raise OutsideEdit(self.path) from None
        except OSError:  # a file system without hard links
            os.replace(self.temporary, self.path)
        else:
            os.unlink(self.temporary)


class Append(Step, tag="append"):
    """Adds to an existing file, at the cost of the added bytes."""

    before: Signature
    data: bytes

    def apply(self) -> None:
        if signature(self.path) != self.before:
            raise OutsideEdit(self.path)
        self._write(self.data)

    def undo(self) -> None:
        if self._torn_or_whole_tail():
            durable.truncate(self.path, self.before.size)
        elif self.started():
            raise OutsideEdit(self.path)

    def started(self) -> bool:
        return self._torn_or_whole_tail() or self._present()

    def finish(self) -> None:
        if self._present():
            return
        if self._torn_or_whole_tail():
            durable.truncate(self.path, self.before.size)
        if not os.path.exists(self.path):
            raise OutsideEdit(self.path)
        self._write(self.data)

    def sync_as_found(self) -> None:
        if os.path.isfile(self.path):
            durable.sync_path(self.path)

    def _write(self, data: bytes) -> None:
        with durable.opened(self.path, os.O_WRONLY | os.O_APPEND) as descriptor:
            durable.write_all(descriptor, data)
            durable.sync(descriptor)

    def _torn_or_whole_tail(self) -> bool:
        """Whether the file ends in these bytes, or the start of them. A power cut can pad them with zeros."""
        tail = durable.read_from(self.path, self.before.size) or b""
        return 0 < len(tail) <= len(self.data) and self.data.startswith(tail.rstrip(b"\0"))

    def _present(self) -> bool:
        now = signature(self.path)
        if now is None or now == self.before:
            return False
        # An edit further up moves the bytes, so they are looked for everywhere unless the file only grew.
        grew = self._torn_or_whole_tail()
        return self.data in (durable.read_from(self.path, self.before.size if grew else 0) or b"")


Operation = MakeFolder | RemoveFolder | RemoveLink | Replace | Append
