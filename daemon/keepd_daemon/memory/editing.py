"""Correcting a section of a Markdown document, or a decision record, where it stands."""

import re

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.rewording import edit_by_hand, with_private_parts
from keepd_daemon.entries.store import Found
from keepd_daemon.memory.entries import document_entries
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.markdown import sections, tag_lines
from keepd_daemon.text.privacy import private_line_ranges, public_file
from keepd_protocol.errors import ErrorCode, KeepdError

_ADR_NUMBER = re.compile(r"\AADR-\d+\s*[:—–-]?\s*", re.I)


def reword_section(transaction: Transaction, found: Found, title: str, body: str) -> str:
    """Returns the entry's id, which changes with a section's title."""
    text, entry = transaction.text(found.path), found.entry
    require_merged(found.path, text)
    public, lines = public_file(text), text.split("\n")
    is_adr = entry.kind == "adr"
    now = entry if is_adr else _entry_at(found, public)
    section = next((part for part in reversed(sections(public)) if part.heading == entry.line - 1), None)
    if now is None or section is None or (now.id, now.body) != (entry.id, entry.body):
        raise KeepdError(ErrorCode.CONFLICT, f"{found.path} changed meanwhile.", "Look the entry up again.")
    start, end = section.start, len(lines) if is_adr else section.end
    if any(span.start < edge < span.stop for span in private_line_ranges(text) for edge in (start, end)):
        raise edit_by_hand(found.path, "Private text reaches past this section")
    if body != entry.body:
        old = "\n".join(lines[start:end])
        tags = [line for name in entry.categories for line in tag_lines(name)] + tag_lines("", entry.tags)
        kept = [line for line in tags if line in old]
        lines[start:end] = [*[""] * old.startswith("\n"), with_private_parts(body, old), *kept, ""]
    if title != entry.title:
        if not section.level:
            raise edit_by_hand(found.path, "Its title is the file's name")
        prefix = entry.title.removesuffix(section.title)  # the document's own title
        name = f"{entry.title.partition(':')[0]}: {_ADR_NUMBER.sub('', title)}" if is_adr else title
        heading = f"{'#' * section.level} {name if is_adr else name.removeprefix(prefix)}"
        lines[section.heading : start] = [
            with_private_parts(heading, "\n".join(lines[section.heading : start]))
        ]
    edited = "\n".join(lines)
    new = entry if is_adr else _entry_at(found, public_file(edited))
    if new is None or not (is_adr or len(sections(public_file(edited))) == len(sections(public))):
        message = "The text would not read as this one section, so nothing was changed."
        raise KeepdError(ErrorCode.INVALID, message, "It needs a body, with no `#` or `##` heading.")
    transaction.edit_text(found.path, lambda _: edited)
    return new.id


def _entry_at(found: Found, public: str) -> Entry | None:
    entries = document_entries(found.path, public, found.entry.kind, found.entry.scope)
    return next((entry for entry in entries if entry.line == found.entry.line), None)
