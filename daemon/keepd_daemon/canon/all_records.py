"""All of canon in memory, for one run: finding records by id, and writing new ones by the type's rules."""

import os
from datetime import datetime
from functools import cached_property

from keepd_daemon.canon.claims.to_record import NewRecord, Skip
from keepd_daemon.canon.documents import Document, Edits
from keepd_daemon.canon.records import Record, RecordFile
from keepd_daemon.canon.schema import CHANGELOG_FILE, IDENTITY_FILE, STATE_FILE, file_header, quote, type_of
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.front_matter import find_front_matter, set_field
from keepd_daemon.text.privacy import unclosed_line
from keepd_protocol.errors import KeepdError


class CanonFile(RecordFile):
    def __init__(self, path: StorePath) -> None:
        give_way()
        self.path = path
        self.document: Document | None = None
        try:
            self.document = Document(path)
            text = self.document.file.text
        except KeepdError:
            text = _legible_part(path)  # its ids are still taken
        super().__init__(text)

    @cached_property
    def write_error(self) -> str:
        """Why nothing can be written here."""
        name = self.path.relative
        if self.path.first_symlink():
            return f"{name} is behind a symlink"
        if self.document is None:
            return f"{name} cannot be read as text"
        folder = os.path.dirname(self.path)
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        paths = [folder, str(self.path)] if self.document.exists else [folder]
        if not os.path.isdir(folder) or not all(os.access(path, os.W_OK) for path in paths):
            return f"{name} cannot be written"
        if (front_matter := find_front_matter(self.head)) and not front_matter.closed:
            return f"the front matter of {name} is never closed"
        if line := unclosed_line(self.document.file.text):
            return f"{name} has an unclosed private tag on line {line}"
        return ""

    def stamp(self, now: str) -> None:
        times: list[tuple[datetime, str]] = []
        for record in self.records if self.path.relative in (STATE_FILE, IDENTITY_FILE) else ():
            give_way()  # the first look at each parses it
            times += filter(None, [record.current_since])
        if times:
            self.head = set_field(self.head, "as_of", quote(max(times)[1]))
        self.head = set_field(self.head, "updated_at", quote(now))


class CanonRecords:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files = {path.relative: CanonFile(path) for path in workspace.record_files()}
        # The changelog comes first, so that it holds an id only if no other file does.
        ordered = sorted(self._files.values(), key=lambda file: file.path.relative != CHANGELOG_FILE)
        self._holders = {record_id: file for file in ordered for record_id in file.by_id}
        self._changed: dict[CanonFile, None] = {}

    @property
    def changed_files(self) -> int:
        return len(self._changed)

    def holder(self, record_id: str) -> CanonFile | None:
        return self._holders.get(record_id)

    def file(self, relative: str) -> CanonFile:
        if relative not in self._files:
            self._files[relative] = CanonFile(self._workspace.path(relative))
        return self._files[relative]

    def write(self, new: NewRecord, target: str, now: str) -> None:
        """Writing the same record again only finishes what is missing. Raises Skip, before any change."""
        try:
            files = [self.file(target), *([self.file(CHANGELOG_FILE)] if new.type == "identity" else [])]
        except KeepdError:
            raise Skip("target_file cannot be used as a file name") from None
        holder = self.holder(new.id)
        present = holder.by_id[new.id] if holder else None
        displaced = self._displaced_by(new)
        for file in [*files, *([displaced] if displaced else [])]:
            if file.write_error:
                raise Skip(file.write_error)
        text = new.render(now)
        if holder and present and not _is_torn(holder, present, new):
            if not _cites(present, new.evidence):
                self._upsert(holder, present, new, now, is_target=holder is files[0])
                return
            text = present.text
            files = files if new.type == "identity" else []
        elif holder and holder not in files:
            raise Skip("draft_record_id is already used by another record")
        for file in files:
            self._put(file, new, text, now)
        if displaced:
            old = displaced.by_id[new.supersedes]
            old.set("status", "corrected" if new.type == "event" else "deprecated")
            old.set("updated_at", quote(now))
            self._changed[displaced] = None

    def take_edits(self, now: str) -> Edits:
        edits: Edits = {}
        for file in self._changed:
            assert file.document is not None
            file.stamp(now)
            edits[file.document] = file.text
        self._changed = {}
        return edits

    def _displaced_by(self, new: NewRecord) -> CanonFile | None:
        """The file whose record must lose its active status."""
        if not new.supersedes:
            return None
        holder = self.holder(new.supersedes)
        if holder is None:
            raise Skip("supersedes points to unresolved record_id")
        old = holder.by_id[new.supersedes]
        if (old.get("type").lower() or type_of(old.id)) != new.type:
            raise Skip("supersedes points to a record of another type")
        return holder if old.active and holder.path.relative != CHANGELOG_FILE else None

    def _upsert(self, holder: CanonFile, present: Record, new: NewRecord, now: str, is_target: bool) -> None:
        same_fact = new.type == "fact" and present.active and present.get("summary") == new.summary
        if not (is_target and same_fact) or new.supersedes:
            raise Skip("draft_record_id is already used by another record")
        present.add_evidence(new.evidence)
        present.set("confidence", new.confidence)
        present.set("updated_at", quote(now))
        self._changed[holder] = None

    def _put(self, file: CanonFile, new: NewRecord, text: str, now: str) -> None:
        present = file.by_id.get(new.id)
        if present is None:
            if not file.records and not file.head.strip():
                file.head = file_header(new.type, file.path.relative, now)
            file.append(new.id, text)
        elif _is_torn(file, present, new):
            present.rewrite(text.rstrip() + ("\n" if present is file.records[-1] else "\n\n"))
        else:
            return
        self._changed[file] = None
        if file.path.relative != CHANGELOG_FILE:
            self._holders[new.id] = file


def _cites(record: Record, citation: str) -> bool:
    claim = citation.rpartition("/")[2]
    return any(cited.rpartition("/")[2] == claim for cited in record.get_list("evidence"))


def _is_torn(file: RecordFile, record: Record, new: NewRecord) -> bool:
    """Whether it is the start of this very record, left by an applier that died while appending."""
    if not record.parts.fenced:
        return _cites(record, new.evidence) or new.render("").startswith(record.text.rstrip())
    cut_short = record is file.records[-1] and record.body != new.body and new.body.startswith(record.body)
    return cut_short and record.get_list("evidence") == [new.evidence]


def _legible_part(path: StorePath) -> str:
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except KeepdError:
        return ""
