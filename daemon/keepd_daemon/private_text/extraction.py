"""Moving private text from a file that git can track to `PrivateTextStorage`.

The writer applies `PrivateTextFilter` to every transaction, so no command has to.
"""

import os
import re

from keepd_daemon.disk.operations import Append, Replace
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.private import own_store
from keepd_daemon.projects.project import CONTROL_PLANE, DEFAULT_MEMORY, OLDER_MEMORY
from keepd_daemon.text import placeholders
from keepd_daemon.text.encoding import TextFile, decode
from keepd_daemon.text.placeholders import STUB_FRONT_MATTER, Span, render_placeholder, replace_spans
from keepd_daemon.text.privacy import is_marked_private, is_private_file
from keepd_daemon.text.secrets import hide_forgotten_secrets, hide_secrets
from keepd_protocol.decoding import NotText

_MEMORY_DIRECTORIES = tuple(f"/{name}/" for name in (DEFAULT_MEMORY, OLDER_MEMORY, CONTROL_PLANE))
# The zero bytes are those of UTF-16 and UTF-32.
_PRIVATE_WORD = re.compile(rb"\0*".join(bytes([letter]) for letter in b"private"))
_FRONT_MATTER_BYTES = 8192


def is_trackable(home: Home, location: str) -> bool:
    """Whether `location` is in a git work tree, or in a store that is made to be in one. Runs no git."""
    if is_within(location, own_store(home).location) or is_within(location, home.state.location):
        return False
    if any(name in location for name in _MEMORY_DIRECTORIES) or is_within(location, f"{home.data}/canon"):
        return True
    return find_work_tree(location) is not None


def find_work_tree(location: str) -> str | None:
    directory = location
    while directory != (parent := os.path.dirname(directory)):
        if os.path.lexists(f"{parent}/.git"):
            return parent
        directory = parent
    return None


class PrivateTextFilter:
    """The writer's `ContentFilter`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._storage = PrivateTextStorage(home)

    def expand(self, text: str) -> str:
        return self._storage.expand_placeholders(text)

    def apply(self, transaction: Transaction) -> None:
        """Replace by placeholders the private text that `transaction` adds to trackable files.

        A block that a file held already is its author's: `status` reports it, and `doctor --fix` moves it.
        """
        for operation in transaction.operations:
            if isinstance(operation, Append):
                old, new, is_private_append = None, operation.data, _has_private_front_matter(operation.path)
            elif isinstance(operation, Replace) and operation.new:
                old, new, is_private_append = operation.old, operation.new, False
            else:
                continue
            if (
                not (is_private_append or _may_hold_private_text(new))
                or operation.path in transaction.verbatim_paths
            ):
                continue
            if not is_trackable(self._home, operation.path) or (file := _decode_text(new)) is None:
                continue
            extractor = Extractor(self._storage, transaction, os.path.basename(operation.path))
            if is_private_append:
                text = extractor.extract_stub_additions(file.text)
            elif isinstance(operation, Append):
                text = extractor.extract_new_blocks("", file.text)
            else:
                text = extractor.extract_from_new_version(
                    (_decode_text(old or b"") or TextFile()).text, file.text
                )
            if text != file.text:
                transaction.restage(operation, file.encode(text))


def extract_all_private_text(transaction: Transaction, home: Home, path: StorePath) -> bool:
    """Move the closed private blocks and likely secrets of `path`, or all of it if it is `private: true`."""
    extractor = Extractor(PrivateTextStorage(home), transaction, path.name)
    return transaction.edit_text(path, extractor.extract_all)


class Extractor:
    """Rewrites the text of one file, and stages in `transaction` the text that it takes out."""

    def __init__(self, storage: PrivateTextStorage, transaction: Transaction, file_name: str) -> None:
        self._storage = storage
        self._transaction = transaction
        self._file_name = file_name
        self._reusable_references: dict[str, list[str]] = {}

    def extract_all(self, text: str) -> str:
        if self._is_private_file(text):
            return self._extract_file(text)
        return placeholders.replace_values(self._file_name, text, self.extract_from_value)

    def extract_from_value(self, value: str) -> str:
        """Move the likely secrets and closed blocks. An unclosed tag is a typo that would take the rest."""
        is_allowed = self._storage.is_allowed
        value = hide_forgotten_secrets(hide_secrets(value, is_allowed), is_allowed)
        unclosed = placeholders.find_unclosed_block(value)
        return self._extract(value, [s for s in placeholders.find_clear_blocks(value) if s != unclosed])

    def extract_from_new_version(self, old_text: str, text: str) -> str:
        # Writing the same private text again must leave the file as it was.
        for reference in sorted(placeholders.find_references(old_text) - placeholders.find_references(text)):
            if (stored := self._storage.load_text(reference)) is not None:
                self._reusable_references.setdefault(stored, []).append(reference)
        is_authors_file = self._is_private_file(old_text) and not old_text.startswith(STUB_FRONT_MATTER)
        if self._is_private_file(text) and not is_authors_file:
            return self._extract_file(text)
        text = self.extract_new_blocks(old_text, text)
        if is_authors_file and is_marked_private(text):
            return self._extract(text, placeholders.find_added_lines(old_text, text))
        return text

    def extract_new_blocks(self, old_text: str, text: str) -> str:
        old_blocks = {
            value[start:end]
            for _, value in placeholders.iterate_values(self._file_name, old_text)
            for start, end in placeholders.find_clear_blocks(value)
        }
        was_unclosed = not placeholders.is_json_file(self._file_name) and placeholders.find_unclosed_block(
            old_text
        )

        def extract(value: str) -> str:
            unclosed = placeholders.find_unclosed_block(value) if was_unclosed else None
            spans = placeholders.find_clear_blocks(value)
            return self._extract(
                value, [s for s in spans if s != unclosed and value[slice(*s)] not in old_blocks]
            )

        return placeholders.replace_values(self._file_name, text, extract)

    def extract_stub_additions(self, text: str) -> str:
        spans = sorted([*placeholders.find_stub_additions(text), *placeholders.find_clear_blocks(text)])
        return self._extract(text, spans)

    def _extract_file(self, text: str) -> str:
        if text.startswith(STUB_FRONT_MATTER):
            return self.extract_stub_additions(text)
        return f"{STUB_FRONT_MATTER}{render_placeholder(self._save_text(text))}\n"

    def _extract(self, text: str, spans: list[Span]) -> str:
        return replace_spans(text, spans, lambda b: render_placeholder(self._save_text(b), b.count("\n")))

    def _save_text(self, text: str) -> str:
        references = self._reusable_references.get(text)
        return references.pop() if references else self._storage.save_text(self._transaction, text)

    def _is_private_file(self, text: str) -> bool:
        return self._file_name.lower().endswith(".md") and is_private_file(text)


def _may_hold_private_text(data: bytes) -> bool:
    lowered = data.lower()
    return b"private" in lowered or (b"\0" in data and _PRIVATE_WORD.search(lowered) is not None)


def _has_private_front_matter(location: str) -> bool:
    if not location.lower().endswith(".md"):
        return False
    try:
        with open(location, "rb", buffering=0) as file:
            head = file.read(_FRONT_MATTER_BYTES)
    except OSError:  # the append fails or is planned again
        return False
    if not _may_hold_private_text(head):
        return False
    # `head` can end inside a character of up to 4 bytes.
    candidates = (_decode_text(head[: len(head) - cut]) for cut in range(4))
    return is_marked_private(next(filter(None, candidates), TextFile()).text)


def _decode_text(data: bytes) -> TextFile | None:
    try:
        return decode(data)
    except NotText:
        return None
