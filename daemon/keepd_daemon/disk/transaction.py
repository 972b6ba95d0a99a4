"""A set of changes being planned. Reads see earlier changes; nothing reaches the disk until commit."""

import contextlib
import os
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk import reading
from keepd_daemon.disk.operations import Append, MakeFolder, Operation, RemoveFolder, RemoveLink, Replace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.lazy import Memo
from keepd_daemon.text.encoding import TextFile
from keepd_protocol.errors import ErrorCode, KeepdError


class Change(Struct, frozen=True):
    """What a commit did to one file. After a pure append, a cache need only read `appended`."""

    path: str
    before: reading.Signature | None = None
    after: reading.Signature | None = None
    appended: bytes | None = None


class Transaction(Memo):
    """Plans that share a commit use `once` for what all of them would look up, such as the branch."""

    def __init__(self, expand: Callable[[str], str] = str) -> None:
        """`expand` reverses the writer's `ContentFilter`, for plans that compare with stored text."""
        super().__init__()
        self.expand = expand
        self._staged: dict[str, Operation] = {}
        self._found: dict[str, bytes | None] = {}
        self.callbacks: list[Callable[[], None]] = []
        self.verbatim_paths: set[str] = set()  # which the `ContentFilter` must not rewrite

    def read(self, path: StorePath) -> bytes | None:
        staged = self._staged.get(path.location)
        if isinstance(staged, Replace):
            return staged.new
        found = self._original(path)
        return (found or b"") + staged.data if isinstance(staged, Append) else found

    def read_text(self, path: StorePath) -> TextFile | None:
        data = self.read(path)
        return None if data is None else reading.decode_file(path, data)

    def text(self, path: StorePath) -> str:
        """A missing file is empty."""
        return (self.read_text(path) or TextFile()).text

    def exists(self, path: StorePath) -> bool:
        staged = self._staged.get(path.location)
        return staged.new is not None if isinstance(staged, Replace) else bool(staged) or path.exists()

    def pending(self, path: StorePath) -> bytes:
        """The bytes that this transaction has so far written or appended to a file."""
        staged = self._staged.get(path.location)
        if isinstance(staged, Append):
            return staged.data
        return staged.new or b"" if isinstance(staged, Replace) else b""

    def write(self, path: StorePath, data: bytes) -> None:
        path.check_writable()
        _check_size(path, len(data))
        self._make_folders(os.path.dirname(path), path.private)
        self._staged[path.location] = Replace(path.location, self._original(path), data, path.private)

    def create(self, path: StorePath, data: bytes) -> None:
        """Write a file that the plan found missing. If someone makes it first, the plan runs again."""
        self.write(path, data)
        self._staged[path.location] = Replace(path.location, None, data, path.private, exclusive=True)

    def edit_text(self, path: StorePath, edit: Callable[[str], str]) -> bool:
        """Change a text file, keeping its encoding and line ends. A missing file is empty."""
        file = self.read_text(path) or TextFile()
        edited = edit(file.text)
        if edited != file.text:
            self.write(path, file.encode(edited))
        return edited != file.text

    def append(self, path: StorePath, data: bytes, seen: reading.Signature | None = None) -> None:
        """`seen` is the state of the file that the caller relied on, if it did not read it here."""
        self.once(("writable", path), path.check_writable)
        staged = self._staged.get(path.location)
        before = staged.before if isinstance(staged, Append) else seen or reading.signature(path)
        if isinstance(staged, Replace) or before is None:
            self.write(path, (self.read(path) or b"") + data)
        else:
            data = self.pending(path) + data
            _check_size(path, before.size + len(data))
            self._staged[path.location] = Append(path.location, before, data)

    def restage(self, operation: Replace | Append, data: bytes) -> None:
        """Replace the bytes that the staged `operation` writes by `data`."""
        self._staged[operation.path] = (
            replace(operation, new=data) if isinstance(operation, Replace) else replace(operation, data=data)
        )

    def delete(self, path: StorePath) -> None:
        path.check_writable()
        self._staged[path.location] = Replace(path.location, self._original(path), None, path.private)

    def make_folder(self, path: StorePath) -> None:
        path.check_writable()
        self._make_folders(path.location, path.private)

    def delete_tree(self, folder: StorePath) -> None:
        """Symlinks inside are removed, never followed."""
        folder.check_writable()
        for name in reading.list_names(folder):
            child = folder / name
            if os.path.islink(child):
                self._staged[child.location] = RemoveLink(child.location, os.readlink(child))
            elif child.is_dir():
                self.delete_tree(child)
            else:
                self.delete(child)
        if folder.is_dir():
            self._staged[folder.location] = RemoveFolder(folder.location)

    def on_commit(self, callback: Callable[[], None]) -> None:
        """Update memory once the change is durable, and before any later transaction is planned."""
        self.callbacks.append(callback)

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, what it staged is dropped."""
        staged, callbacks = dict(self._staged), list(self.callbacks)
        try:
            yield
        except BaseException:
            self._staged, self.callbacks = staged, callbacks
            raise

    def attempt[T](self, part: Callable[[Transaction], T], refusals: list[KeepdError]) -> T | None:
        """For what the rest can do without. If it is refused, or lacks permission, it alone is dropped."""
        before = dict(self._staged)
        try:
            with self.savepoint():
                result = part(self)
                for operation in self.operations:
                    if operation is not before.get(operation.path):
                        _check_permitted(operation)
        except KeepdError as refusal:
            refusals.append(refusal)
            return None
        return result

    @property
    def operations(self) -> list[Operation]:
        return [op for op in self._staged.values() if not (isinstance(op, Replace) and op.old == op.new)]

    def _original(self, path: StorePath) -> bytes | None:
        if path.location not in self._found:
            self._found[path.location] = reading.read_bytes(path)
        return self._found[path.location]

    def _make_folders(self, folder: str, private: bool) -> None:
        if folder not in self._staged and not os.path.isdir(folder):
            self._make_folders(os.path.dirname(folder), private)
            self._staged[folder] = MakeFolder(folder, private)


def describe_change(operation: Operation) -> Change:
    """Call this right after the commit."""
    after = reading.signature(operation.path)
    if not isinstance(operation, Append):
        return Change(operation.path, after=after)
    only_ours = after is not None and after.size == operation.before.size + len(operation.data)
    return Change(operation.path, operation.before, after, operation.data if only_ours else None)


def _check_permitted(operation: Operation) -> None:
    # All but an append also change the folder.
    paths = [operation.path, *[os.path.dirname(operation.path)] * (not isinstance(operation, Append))]
    for path in paths:
        if os.path.exists(path) and not os.access(path, os.W_OK):
            message = f"Could not write {path}: it is read-only."
            raise KeepdError(ErrorCode.WRITE_FAILED, message, "Check its permissions.")


def _check_size(path: StorePath, size: int) -> None:
    if size > reading.MAX_FILE_BYTES:
        raise KeepdError(
            ErrorCode.TOO_LARGE,
            f"{path} would grow past {reading.MAX_FILE_BYTES:,} bytes.",
            "Move its older part to another file.",
        )
