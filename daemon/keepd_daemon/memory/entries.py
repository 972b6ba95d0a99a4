"""The files of project and global memory, read as entries."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.entries.store import Collection
from keepd_daemon.memory.corrections import QUEUE_NAME
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.paths import is_entry_file, is_knowledge_file
from keepd_daemon.memory.notes.in_memory import is_foreign, note_in_memory
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.memory.notes.records import standing
from keepd_daemon.memory.session_files import session_file_kind
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.adr import adr_id, adr_number, parse_adr, successor_id
from keepd_daemon.projects.project import TEAM_RULES, MemoryRoots, Project
from keepd_daemon.text.entry import Entry, Scope, content_id
from keepd_daemon.text.markdown import sections, split_tags, tag_word, without_comments
from keepd_daemon.text.privacy import public_file
from keepd_daemon.text.standing import retired_tags
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS

_MEMORY_KINDS = (*KNOWLEDGE_KINDS, "context", "adr", "correction", "document")
_SESSION_KINDS = ("snapshot", "summary", "retro", "log")
_WORKING_NAMES = {f"{file.name}.md" for file in files.WORKING_FILES}
_RECENT_SECONDS = 0.25
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d")


def memory_collections(project: Project) -> Iterator[Collection]:
    for roots in project.scopes:
        try:
            folders = roots.knowledge_roots
        except KeepdError:
            continue  # it leads outside its scope, which `status` reports
        read = partial(_read_entries, roots, _Recent(roots))
        for root in folders:
            yield Collection(
                root,
                roots.scope,
                _MEMORY_KINDS,
                read,
                skip=("sessions", TEAM_RULES),
                memory_folder=True,
                home=roots.home,
            )
            yield Collection(
                root / "sessions",
                roots.scope,
                _SESSION_KINDS,
                read,
                history=True,
                memory_folder=True,
                home=roots.home,
            )


def document_entries(
    path: StorePath, public: str, kind: str, scope: Scope, date: str = ""
) -> Iterator[Entry]:
    """Any Markdown file, as an entry for each section that has text. Ids survive edits of the text."""
    lines = public.split("\n")
    found = sections(public)
    name = next((section.title for section in found if section.level == 1), path.stem)
    seen: Counter[str] = Counter()
    for section in found:
        seen[section.title] += 1
        text, categories, tags = split_tags("\n".join(lines[section.start : section.end]))
        if body := without_comments(text).strip():
            entry_id = content_id(scope, kind, path.relative, section.title, str(seen[section.title]))
            title = (
                f"{name}: {section.title}"
                if section.level == 2 and kind != "snapshot"
                else section.title or name
            )
            line = section.heading + 1
            day = date or file_date(path)
            yield Entry(
                entry_id, kind, title, body, day, path.location, line, scope, categories=categories, tags=tags
            )


class _Recent:
    """A knowledge base that serves a run of files, since making one for each of thousands would be slow."""

    def __init__(self, roots: MemoryRoots) -> None:
        self._roots, self._made_at = roots, 0.0
        self._base: KnowledgeBase | None = None

    def __call__(self) -> KnowledgeBase:
        if self._base is None or time.monotonic() - self._made_at > _RECENT_SECONDS:
            self._base, self._made_at = KnowledgeBase(self._roots), time.monotonic()
        return self._base


def _read_entries(roots: MemoryRoots, known: Callable[[], KnowledgeBase], path: StorePath) -> Iterable[Entry]:
    if is_knowledge_file(path):
        base = known() if is_entry_file(path) else KnowledgeBase(roots)
        entries = list(get_file_cache(roots.home).read(path, roots.scope).entries.values())
        return [base.marked(entry) for entry in entries if not base.is_forgotten(entry)]
    if is_foreign(path) and not (note := note_in_memory(roots, path)).is_document:
        return note.entries
    file = read_masked_text(path, MAX_DOCUMENT_BYTES)
    public = public_file(file.text) if file else ""
    relative = path.relative.lower()
    if relative.startswith("sessions/"):
        return document_entries(path, public, session_file_kind(path, public), roots.scope)
    if adr_number(path) is not None:
        return _adr_entries(path, public, roots.scope)
    if relative == "decisions/index.md":
        return ()
    kind = "context" if relative in _WORKING_NAMES else "correction" if relative == QUEUE_NAME else "document"
    return document_entries(path, public, kind, roots.scope)


def _adr_entries(path: StorePath, public: str, scope: Scope) -> Iterator[Entry]:
    if adr := parse_adr(path, public):
        heading = next((section for section in sections(public) if section.level == 1), None)
        text, categories, tags = split_tags("\n".join(public.split("\n")[heading.start if heading else 0 :]))
        if (status := standing(adr.status)) not in ("", "accepted"):
            tags += retired_tags(tag_word(status))
        yield Entry(
            id=adr_id(path, scope),
            kind="adr",
            title=f"ADR-{adr.number:03}: {adr.title}",
            body=without_comments(text).strip(),
            date=adr.date if _DATED_NAME.fullmatch(adr.date) else file_date(path),
            path=path.location,
            line=heading.heading + 1 if heading else 1,
            scope=scope,
            categories=categories,
            tags=tags + tuple(tag.strip().lower() for tag in adr.tags.split(",") if tag.strip()),
            superseded_by=successor_id(adr, scope),
        )
