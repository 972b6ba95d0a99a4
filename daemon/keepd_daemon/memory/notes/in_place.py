"""Notes as entries, read where they are."""

import os
import re
import time
from collections import Counter

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, signature
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.memory.notes.page import Part
from keepd_daemon.memory.notes.reading import Form, Reading, read_note_text
from keepd_daemon.memory.notes.sources import source_name
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.encoding import TextFile
from keepd_daemon.text.entry import Entry, Scope, content_id
from keepd_daemon.text.markdown import sections, split_tags, tag_word, without_comments
from keepd_daemon.text.privacy import public_file

_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d")


class _Read(Struct, frozen=True):
    reading: Reading
    sections: list[tuple[int, str, str]]  # the line, title and ordinal of each, as a plain document has them


class PlacedNote:
    """One file. `name` is its path from where the user stands. Raises KeepdError."""

    def __init__(self, path: StorePath, scope: Scope, name: str, in_memory: bool) -> None:
        read = _files.get(path)
        self.path, self.name, self.reading = path, name, read.reading
        self._scope, self._place = scope, path.relative if in_memory else name
        # Any file in a memory was once read as a document, and those ids are held by people.
        self._document_ids = {
            content_id(scope, "document", path.relative, title, ordinal): line
            for line, title, ordinal in (read.sections if in_memory else ())
        }
        self._id_by_line = {line: held for held, line in self._document_ids.items()}
        self.is_document = in_memory and read.reading.form is Form.NOTE  # and read as one
        day = file_date(path)
        self.entries = [self._entry(part, day) for part in self.reading.parts]

    @property
    def document_ids(self) -> list[str]:
        return list(self._document_ids)

    def current_id(self, any_id: str) -> str:
        if (line := self._document_ids.get(any_id)) is None:
            return any_id
        return next((entry.id for entry in self.entries if entry.last_line > line), any_id)

    def _entry(self, part: Part, day: str) -> Entry:
        lines = range(part.start, part.end)
        held = (self._id_by_line[line] for line in lines if line in self._id_by_line)
        successor = os.path.join(os.path.dirname(self._place), part.successor)
        is_linked = part.successor and not self._document_ids
        return Entry(
            id=next(held, content_id(self._scope, "note", self._place, part.key)),
            kind=part.kind,
            title=one_line(part.title),
            body=part.body,
            date=part.date or day,
            path=self.path.location,
            line=part.start + 1,
            scope=self._scope,
            categories=tuple(map(tag_word, part.categories)),
            tags=tuple(filter(None, map(tag_word, part.tags))),
            source=source_name(self.name),
            superseded_by=content_id(self._scope, "note", successor, "") if is_linked else "",
            last_line=part.end,
        )


def file_date(path: StorePath) -> str:
    if named := _DATED_NAME.match(path.name):
        return named[0]
    found = signature(path)
    return time.strftime("%Y-%m-%d", time.localtime(found.modified_ns / 1e9)) if found else ""


def _load(path: StorePath) -> _Read:
    text = (read_masked_text(path, MAX_DOCUMENT_BYTES) or TextFile()).text
    public = public_file(text)
    lines, found = public.split("\n"), []
    seen: Counter[str] = Counter()
    for section in sections(public):
        seen[section.title] += 1
        if without_comments(split_tags("\n".join(lines[section.start : section.end]))[0]).strip():
            found.append((section.heading, section.title, str(seen[section.title])))
    return _Read(read_note_text(path, text), found)


_files = FileCache(_load)
