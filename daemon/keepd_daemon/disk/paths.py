"""Paths that cannot leave their store."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from keepd_protocol.errors import ErrorCode, KeepdError

# Leaves room, within the usual 255, for the name of a temporary file.
MAX_NAME_BYTES = 230


class StorePath(Struct, frozen=True):
    """A path at or below `root`. Reads and transactions accept nothing else.

    The root is trusted and has no symlinks. `private` closes new files and folders to other users.
    """

    root: str
    location: str
    private: bool = False

    @classmethod
    def at(cls, root: str | Path, private: bool = False) -> StorePath:
        resolved = os.path.realpath(root)
        return cls(resolved, resolved, private)

    def __truediv__(self, name: str) -> StorePath:
        """One level down. `name` may come from anyone."""
        unsafe = name in ("", ".", "..") or "/" in name or "\0" in name or "\n" in name
        if unsafe or len(os.fsencode(name)) > MAX_NAME_BYTES:
            raise KeepdError(
                ErrorCode.UNSAFE_PATH,
                f"{name[:80]!r} cannot be used as a file name in {self}.",
                "Use a short, plain name without slashes.",
            )
        return StorePath(self.root, f"{self.location}/{name}", self.private)

    def __fspath__(self) -> str:
        return self.location

    def __str__(self) -> str:
        return self.location

    def join(self, relative: str) -> StorePath:
        path = self
        for name in relative.split("/"):
            path /= name
        return path

    @property
    def name(self) -> str:
        return os.path.basename(self.location)

    @property
    def stem(self) -> str:
        return os.path.splitext(self.name)[0]

    @property
    def relative(self) -> str:
        return self.location[len(self.root) + 1 :]

    def exists(self) -> bool:
        return os.path.lexists(self.location)

    def is_dir(self) -> bool:
        return os.path.isdir(self.location)

    def first_symlink(self) -> str | None:
        path = self.root
        for name in filter(None, self.relative.split("/")):
            path = f"{path}/{name}"
            try:
                if stat.S_ISLNK(os.lstat(path).st_mode):
                    return path
            except OSError:
                break
        return None

    def check_writable(self) -> None:
        if link := self.first_symlink():
            raise KeepdError(
                ErrorCode.UNSAFE_PATH,
                f"{link} is a symlink, and keepd never writes through one.",
                "Replace it with a real file or folder.",
            )

    def check_readable(self) -> None:
        if (link := self.first_symlink()) and not is_within(os.path.realpath(self.location), self.root):
            raise KeepdError(
                ErrorCode.UNSAFE_PATH,
                f"{link} is a symlink that leads out of its store, so it is not read.",
                "Replace it with a real file or folder.",
            )


def unfollowed_links(folder: StorePath, depth: int) -> Iterator[KeepdError]:
    """Why each link at or below a folder is passed over, to `depth` folders down."""
    try:
        folder.check_readable()
        if os.path.islink(folder):
            if not os.path.exists(folder):
                raise KeepdError(
                    ErrorCode.UNSAFE_PATH, f"{folder} is a symlink to nothing.", "Mend or remove it."
                )
        elif depth >= 0:
            with os.scandir(folder) as entries:
                below = [entry for entry in entries if entry.is_symlink() or entry.is_dir()]
            for name in sorted(entry.name for entry in below):
                if name.isprintable() and not name.startswith("."):
                    yield from unfollowed_links(StorePath(folder.root, f"{folder}/{name}"), depth - 1)
    except KeepdError as error:
        yield error
    except OSError:
        pass  # missing, or reported as closed


def is_within(path: str | Path, directory: str | Path) -> bool:
    return f"{path}/".startswith(f"{str(directory).rstrip('/')}/")
