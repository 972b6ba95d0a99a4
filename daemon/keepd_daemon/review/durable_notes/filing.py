"""Where a durable note or its proposal goes in the vault, and writing it there."""

import os
import re
import uuid
from functools import cached_property, partial

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import unreadable
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import require_closed
from keepd_daemon.entries.catalog import whole_id
from keepd_daemon.private_text.extraction import Extractor
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.review.durable_notes import note_text
from keepd_daemon.review.durable_notes.entries import is_own
from keepd_daemon.review.durable_notes.format import RELATIONS, REVIEW, Note, Revision
from keepd_daemon.review.durable_notes.vault import NoteFile, Vault, create_folders, parse_note_file
from keepd_daemon.review.inbox import Item
from keepd_daemon.review.inbox_kind import scope_error
from keepd_daemon.review.proposal_kind import changed_meanwhile
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.dates import now
from keepd_daemon.text.privacy import is_private_file, public_text, unclosed_line
from keepd_daemon.text.wording import gist
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Proposal

MAX_NAME_CHARACTERS = 200
_FILE_NAME_BYTES = 180
# What Obsidian or a file system does not allow in a note's name.
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|#^\[\]]')


class Filing:
    """For one request. Raises KeepdError if the project has no usable vault."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self.vault = Vault(project, settings)
        self._project = project

    @cached_property
    def waiting(self) -> dict[str, NoteFile]:
        """This project's undecided proposals, by key, in whichever folder they lie."""
        undecided = (
            file
            for file in self.vault.files
            if file.note.review_state in ("", "pending", "deferred") and not file.established
        )
        return {key_of(file): file for file in filter(partial(is_own, self._project), undecided)}

    def place(self, item: Item) -> str:
        return "" if note_error(item.proposal) else str(self.target(item))

    def target(self, item: Item) -> StorePath:
        """The note of that name, wherever in the folder its owner has put it, or else a new file."""
        vault, proposal, waiting = self.vault, item.proposal, self.waiting.get(item.key)
        folder, name = vault.folder_for(proposal.scope), proposal.slug or proposal.name
        existing = vault.named_in(folder, name) or vault.named_in(folder, _file_stem(name))
        if waiting and is_within(str(waiting.path), str(folder)) and not (existing or proposal.slug):
            return waiting.path
        return existing.path if existing else folder / f"{_file_stem(name)}.md"

    def is_taken(self, item: Item) -> bool:
        waiting, path = self.waiting.get(item.key), self.target(item)
        return path.exists() and (waiting is None or waiting.path != path)

    def effect(self, item: Item) -> str:
        kept = "replaces the claim of that note, and keeps its id, properties and history"
        effect = kept if self.is_taken(item) else "creates the note"
        return effect + f"; supersedes {item.proposal.supersedes}" * bool(item.proposal.supersedes)

    def superseded(self, proposal: Proposal) -> NoteFile | None:
        if not proposal.supersedes:
            return None
        found = self.vault.named(
            whole_id(proposal.supersedes, lambda: (file.id for file in self.vault.notes))
        )
        if len(found) != 1:
            message = f"{'Several notes are' if found else 'No note is'} called {proposal.supersedes[:80]!r}."
            raise KeepdError(ErrorCode.NOT_FOUND, message, "Give the id of the note to supersede.")
        return found[0]

    def save(self, transaction: Transaction, item: Item, path: StorePath, event: str) -> str:
        """Write the note, retire its proposal and what it supersedes, and return its id."""
        proposal, waiting = self._extract_private_text(transaction, item), self.waiting.get(item.key)
        superseded = self.superseded(proposal)
        create_folders(transaction, self.vault.root)
        if transaction.read(path) is not None and (waiting is None or waiting.path != path):
            revision, old = self._revision(transaction, path, proposal.name)
            if waiting:
                self.file_proposal(transaction, item, "approved", f"{event}, as [[{path.stem}]]")
            if old:
                proposal = replace(proposal, tags=list(dict.fromkeys([*old.words("tags"), *proposal.tags])))
                event += f". It replaces:\n{earlier}" if (earlier := note_text.earlier_text(old)) else ""
        else:
            source = waiting.path if waiting else path
            revision, old = self._revision(transaction, source, proposal.name, waiting)
            if source != path:
                transaction.delete(source)
        self._stamp(revision, old, item, "approved")
        revision.set_property("ck_status", "current")
        note_text.as_note(revision, old, proposal)
        revision.add_to_section(REVIEW, f"- {now()}: {event}")
        entry_id = (old.word("ck_id") if old else "") or item.key
        if superseded and superseded.path != path:
            revision.add_to_section(RELATIONS, f"- supersedes [[{superseded.path.stem}]]")
            earlier_note, _ = self._revision(transaction, superseded.path, superseded.note.title)
            earlier_note.set_property("ck_status", "superseded")
            earlier_note.set_property("ck_superseded_by", entry_id)
            earlier_note.add_to_section(REVIEW, f"- {now()}: superseded by [[{path.stem}]]")
            transaction.edit_text(superseded.path, lambda _: earlier_note.text)
        transaction.edit_text(path, lambda _: revision.text)
        saved = parse_note_file(path, revision.text)
        if saved is None or gist(saved.note.claim) != gist(public_text(proposal.body)):
            message = "The claim would not read back from the note as it was proposed."
            raise KeepdError(ErrorCode.INVALID, message, "Close its code fences.")
        return saved.id

    def file_proposal(self, transaction: Transaction, item: Item, state: str, event: str) -> StorePath:
        vault, waiting = self.vault, self.waiting.get(item.key)
        proposal = replace(self._extract_private_text(transaction, item), name=one_line(item.proposal.name))
        name = f"{_file_stem(proposal.name) or 'Proposal'} {item.key[:8]}.md"
        path = waiting.path if waiting else vault.root / "proposals" / name
        create_folders(transaction, vault.root)
        revision, old = self._revision(transaction, path, proposal.name, waiting)
        self._stamp(revision, old, item, state)
        place = self.place(item)
        effect = f"`{os.path.relpath(place, vault.root)}`: {self.effect(item)}" if place else ""
        note_text.as_proposal(revision, old, proposal, effect)
        revision.add_to_section(REVIEW, f"- {now()}: {event}")
        transaction.edit_text(path, lambda _: revision.text)
        return path

    def _extract_private_text(self, transaction: Transaction, item: Item) -> Proposal:
        """Other tools sync a vault, so it gets placeholders even if it is in no repository."""
        extractor = Extractor(PrivateTextStorage(self._project.home), transaction, "note.md")
        return replace(item.proposal, body=extractor.extract_new_blocks("", item.proposal.body))

    def _revision(
        self, transaction: Transaction, path: StorePath, title: str, seen: NoteFile | None = None
    ) -> tuple[Revision, Note | None]:
        path.check_writable()
        text = transaction.text(path)
        if is_private_file(text):
            raise unreadable(path, "is private as a whole", "Choose another name with --slug.")
        require_closed(path, unclosed_line(text))
        current = parse_note_file(path, text)
        if seen and current != seen:
            raise changed_meanwhile(seen.path.name)
        return Revision(text, title), current.note if current else None

    def _stamp(self, revision: Revision, old: Note | None, item: Item, state: str) -> None:
        for key, value in (("ck_id", item.key), ("ck_status", "current")):
            if not (old and old.word(key)):
                revision.set_property(key, value)
        revision.set_property("ck_review_state", state)
        revision.set_property("ck_project", str(self._project.base))


def note_error(proposal: Proposal) -> str:
    if "\n" in proposal.name or len(proposal.name) > MAX_NAME_CHARACTERS or not _file_stem(proposal.name):
        return f"The name must be one line of up to {MAX_NAME_CHARACTERS} characters, with a word in it."
    if proposal.slug != _file_stem(proposal.slug):
        return f"The slug {proposal.slug[:80]!r} cannot name a note's file: use a short, plain name."
    return scope_error(proposal)


def key_of(file: NoteFile) -> str:
    return file.note.word("ck_id") or str(uuid.uuid5(uuid.NAMESPACE_URL, str(file.path)))


def _file_stem(name: str) -> str:
    plain = one_line(_NOT_IN_FILE_NAMES.sub(" ", name))
    return plain.encode()[:_FILE_NAME_BYTES].decode(errors="ignore").strip(". ")
