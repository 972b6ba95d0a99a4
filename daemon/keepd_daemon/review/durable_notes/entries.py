"""The vault's established notes as entries, and whether their evidence still holds."""

import os
from collections.abc import Iterator

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import signature
from keepd_daemon.entries.conflicts import conflict_problems
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.projects.lookup import find_enclosing_project, find_occupant
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.projects.settings import Settings
from keepd_daemon.review.durable_notes.vault import NoteFile, Vault, read_note
from keepd_daemon.review.evidence import Finding, cited_file, find_excerpt
from keepd_daemon.text.entry import Entry, Scope, Trust
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

DURABLE_NOTE = "knowledge"  # the kind, as it is stored and sent


def vault_problems(project: Project, settings: Settings) -> Iterator[Problem]:
    if not isinstance(settings.knowledge_workspace, str):
        return
    vault, hidden = Vault(project, settings), Forgotten(project).hidden
    for path in vault.paths():
        try:
            file = read_note(path)
        except KeepdError as error:
            yield Problem(error.message, error.remedy)
            continue
        current = file and file.established and file.note.status == "current" and file.id not in hidden
        if file and current and (reason := staleness(project, file)):
            yield Problem(f"{path} is {reason}.", "Check the note, then update or supersede it.")
    yield from conflict_problems(vault.paths())
    yield from (Problem(clash.message, clash.remedy) for clash in shared_ids(vault).values())


def staleness(project: Project, file: NoteFile) -> str:
    """Empty unless a cited file has lost its excerpt. Transcripts expire, which says nothing of a note."""
    home = file.note.word("ck_project")
    folder = str(project.worktree) if is_own(project, file) else home
    for citation in file.note.citations if os.path.isdir(folder) else ():
        if citation.source.lower().startswith(("conversation", "correction:")) or "://" in citation.source:
            continue
        path = cited_file(citation.source, folder, str(project.home.path))
        finding = Finding.TOO_SHORT if path.endswith(".jsonl") else find_excerpt(path, citation.excerpt)
        if finding in (Finding.ABSENT, Finding.PRIVATE):
            return f"possibly stale: {citation.source} no longer holds the excerpt"
        # Without its project, a relative source may well be another repository's.
        if finding is Finding.NO_SOURCE and (home or os.path.isabs(citation.source)):
            return f"possibly stale: {citation.source} is gone"
    return ""


def is_own(project: Project, file: NoteFile) -> bool:
    """One that names no project is every project's."""
    home = file.note.word("ck_project")
    if not home:
        return True
    status = signature(file.path)
    modified_at = status.modified_ns / 1e9 if status else 0
    owner_id = find_occupant(project, find_enclosing_project(project, home), home, lambda: modified_at)
    directory = find_repo_folder(project)
    return owner_id in directory.tokens or (not os.path.isdir(home) and home in directory.former_paths)


def shared_ids(vault: Vault) -> dict[str, KeepdError]:
    """Copying a note in an editor copies its id too."""
    paths: dict[str, list[str]] = {}
    for file in vault.notes:
        paths.setdefault(file.id, []).append(str(file.path))
    remedy = "Remove that property from the copy."
    return {
        note_id: KeepdError(ErrorCode.CONFLICT, f"{' and '.join(found)} have the same ck_id.", remedy)
        for note_id, found in paths.items()
        if len(found) > 1
    }


def note_entries(project: Project, scope: Scope, path: StorePath) -> list[Entry]:
    file = read_note(path)
    if file is None or not file.established:
        return []
    note = file.note
    sources = ", ".join(dict.fromkeys(filter(None, (citation.source for citation in note.citations))))
    stale = staleness(project, file)
    return [
        Entry(
            id=file.id,
            kind=DURABLE_NOTE,
            title=note.title if note.status == "current" else f"{note.title} ({note.status})",
            body=note.claim if note.review_state else note.text,
            date=file_date(path),
            path=path.location,
            line=1,
            scope=scope,
            trust=Trust.APPROVED if note.review_state else Trust.WORKING,
            tags=tuple(tag.lower().lstrip("#") for tag in note.words("tags")),
            source=f"{sources} ({stale})" if stale else sources,
            superseded_by=note.word("ck_superseded_by") if note.status == "superseded" else "",
        )
    ]
