"""Forgetting and purging a section of a Markdown document, or a decision record."""

from collections.abc import Iterator

from msgspec.structs import replace

from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import remove_excerpt
from keepd_daemon.entries.store import EntryEditor, Found
from keepd_daemon.entries.tombstones import Tombstone
from keepd_daemon.memory.entries import document_entries
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.memory.working.hidden_lines import hide_lines, unhide_lines, without_lines
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.markdown import sections
from keepd_daemon.text.privacy import public_file
from keepd_protocol.errors import ErrorCode, KeepdError


def hide(transaction: Transaction, found: Found) -> None:
    """A section that was forgotten may have gained new text since."""
    file = transaction.read_text(found.path)
    public = public_file(file.text) if file else ""
    if public.strip() if found.entry.kind == "adr" else _document_entry(found, public):
        transaction.edit_text(
            found.path, lambda text: hide_lines(text, *_extent(found, text), found.entry.id)
        )


def without_section(found: Found, text: str) -> str:
    text = unhide_lines(text, found.entry.id)
    return without_lines(text, *_extent(found, text, with_heading=found.entry.kind == "document"))


def find_hidden(store: EntryEditor, project: Project, stone: Tombstone) -> Iterator[Found]:
    roots = project if stone.project_id else project.user
    for path in (root.join(stone.path) for root in roots.knowledge_roots):
        file = read_text(path)
        if file is None:
            continue
        text = unhide_lines(file.text, stone.id)
        # If git has removed the marker, the tombstone's excerpt hides the lines.
        if text != file.text or (stone.excerpt and remove_excerpt(text, stone.excerpt) != text):
            whole = Entry(
                stone.id, stone.kind, stone.title, public_file(text), "", path.location, 1, roots.scope
            )
            found = store.found(whole, path)
            yield replace(found, entry=_document_entry(found, whole.body) or whole, forgotten=True)


def _extent(found: Found, text: str, with_heading: bool = False) -> tuple[int, int]:
    """The lines of a document that its entry stands on, in the text as it is now."""
    require_merged(found.path, text)
    public = public_file(text)
    parts = sections(public)
    if found.entry.kind == "adr":
        return parts[0].start, public.count("\n") + 1
    entry = _document_entry(found, public)
    if entry is None:
        raise KeepdError(ErrorCode.CONFLICT, f"{found.path} changed meanwhile.", "Look the entry up again.")
    section = [part for part in parts if part.heading == entry.line - 1][-1]
    return section.heading if with_heading else section.start, section.end


def _document_entry(found: Found, public: str) -> Entry | None:
    entries = document_entries(found.path, public, found.entry.kind, found.entry.scope)
    return next((entry for entry in entries if entry.id == found.entry.id), None)
