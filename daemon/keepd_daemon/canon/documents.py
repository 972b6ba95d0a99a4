"""Files that are read and worked on outside the writer, so that its transactions only compare and write."""

from collections.abc import Callable

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import decode_file, read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.encoding import TextFile


class Stale(Exception):
    """Someone changed a file after it was read. Read it again and redo the work."""


class Document:
    def __init__(self, path: StorePath) -> None:
        self.path = path
        self.data = read_bytes(path)
        self.file = TextFile() if self.data is None else decode_file(path, self.data)

    @property
    def exists(self) -> bool:
        return self.data is not None


Edits = dict[Document, str | None]  # the new text, or None to delete
Save = Callable[[Edits], None]


def save(writer: Writer, edits: Edits) -> None:
    """All in one transaction, each file keeping its encoding and line ends. Raises Stale."""
    encoded = {
        document: None if text is None else document.file.encode(text) for document, text in edits.items()
    }

    def plan(transaction: Transaction) -> None:
        for document, data in encoded.items():
            if transaction.read(document.path) != document.data:
                raise Stale(document.path)
            if data is None:
                transaction.delete(document.path)
            else:
                transaction.write(document.path, data)
                # A batch has its own rules for tags that span claims: see `canon.private_claims`.
                transaction.verbatim_paths.add(document.path.location)

    give_way()  # a hook that is under way may need the writer
    writer.commit(plan)
    for document, data in encoded.items():
        document.data = data
