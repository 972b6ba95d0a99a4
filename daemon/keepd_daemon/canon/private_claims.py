"""Keeping the private text and likely secrets that others wrote in a batch out of a run's commit."""

import re
from collections.abc import Iterator

from keepd_daemon.canon.batch import Batch, Section
from keepd_daemon.canon.claims.parse import ANNOTATION_HEADING
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.private_text.extraction import Extractor
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.text.placeholders import Span, find_clear_blocks, make_private, replace_spans, strip_tags
from keepd_daemon.text.privacy import is_private_file, public_file, public_part, unclosed_line
from keepd_daemon.text.secrets import find_secrets, hide_secrets

_PRIVATE_FIELD = re.compile(r"^[-* \t]*private[ \t]*:", re.M | re.I)
_PRIVATE_METADATA = "---\nprivate: true\n---\n"


def find_private_claims(text: str) -> Iterator[Span]:
    """Yield the metadata and text of each claim of a batch that has a `private` field and stands in clear."""
    batch = Batch(text)
    offset = len(batch.preamble)
    for section in batch.sections:
        heading, _, rest = section.content.partition("\n")
        own = ANNOTATION_HEADING.split(rest)[0].rstrip()
        shown = public_part(own).strip()
        is_clear = _PRIVATE_FIELD.search(shown) and shown != _PRIVATE_METADATA.strip()
        if is_clear and not (section.hidden or unclosed_line(own)) and section.claim.private:
            yield offset + len(heading) + 1, offset + len(heading) + 1 + len(own)
        offset += len(section.text)


def hide_private_claims(text: str) -> str:
    """Turn each result of `find_private_claims` into private blocks."""
    return replace_spans(text, find_private_claims(text), lambda own: _PRIVATE_METADATA + make_private(own))


def extract_from_batch(transaction: Transaction, workspace: Workspace, name: str) -> None:
    """Move the private blocks and likely secrets that lie within one claim of the pending batch `name`."""
    path = workspace.pending(name)
    extract = Extractor(PrivateTextStorage(workspace.home), transaction, name).extract_from_value
    processed = Batch(transaction.expand(transaction.text(workspace.processed(name))))
    stored = Batch(transaction.text(workspace.processed(name)))

    def extract_section(section: Section) -> str:
        if section.hidden:
            return section.text
        # A claim that is handed in again must equal its processed copy, placeholders included.
        copy, stored_copy = processed.find(section.id), stored.find(section.id)
        if copy and stored_copy and strip_tags(copy.content) == strip_tags(section.content):
            return stored_copy.content + section.text.removeprefix(section.content)
        return extract(hide_private_claims(section.text))

    def edit(text: str) -> str:
        batch = Batch(text)
        if is_private_file(batch.preamble):
            return text
        return extract(batch.preamble) + "".join(map(extract_section, batch.sections))

    transaction.edit_text(path, edit)
    transaction.verbatim_paths.add(path.location)


def build_public_batch(workspace: Workspace, path: StorePath, _committed: bytes | None) -> bytes | None:
    """Return the version of a batch to commit, or None if the file holds nothing private in clear.

    What `extract_from_batch` leaves is a private batch, a block around claims, or an unclosed tag.
    """
    file, storage = Document(path).file, PrivateTextStorage(workspace.home)
    batch = Batch(file.text)
    is_exposed = (
        any(section.claim.private for section in batch.sections)
        or find_clear_blocks(file.text)
        or find_secrets(file.text, storage.is_allowed)
    )
    return (
        file.encode(public_file(hide_secrets(batch.public_text, storage.is_allowed))) if is_exposed else None
    )
