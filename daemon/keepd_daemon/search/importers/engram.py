"""engram's observations and session summaries."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.memory.notes.page import opening_words
from keepd_daemon.search.importers.notes import Note
from keepd_daemon.search.importers.ownership import Ownership, normalize_name
from keepd_daemon.search.importers.rows import (
    OTHER_PROJECT,
    PAST_SESSION_TAGS,
    SUPERSEDED,
    Candidate,
    Database,
    Row,
    build_note,
    get_absolute_path,
)
from keepd_daemon.text.dates import parse_time
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.standing import retired_tags
from keepd_protocol.errors import KeepdError

REQUIRED_COLUMNS = {
    "observations": ("id", "session_id", "type", "title", "content", "project", "created_at"),
    "sessions": ("id", "project", "directory"),
}

# engram records a repository's first name in this file of the git directory, and keeps using that name.
_BINDING_FILE = "engram-project-identity.json"


def read_candidates(database: Database, ownership: Ownership, skipped: Counter[str]) -> Iterator[Candidate]:
    project, repository = ownership.project, ownership.project.repository
    bound_name = _read_name(repository.common_dir, _BINDING_FILE, "project") if repository else ""
    configured_name = _read_name(project.worktree, ".engram/config.json", "project_name")
    names = {*ownership.names, bound_name, configured_name} - {""}
    sessions = {row["id"]: row for row in database.read_rows("sessions")}
    former_directories = _find_former_directories(list(sessions.values()), bound_name, ownership)
    superseded_ids = {
        row["target_id"]
        for row in database.read_rows("memory_relations")
        if (row["relation"], row["judgment_status"]) == ("supersedes", "judged") and row["target_id"]
    }

    def build_candidate(note: Note, session: Row, exclusion_reason: str = "") -> Candidate:
        directory = get_absolute_path(session, "directory")
        return Candidate(note, directory, directory in former_directories, exclusion_reason)

    for row in database.read_rows("observations"):
        session = sessions.get(row["session_id"]) or defaultdict(str)
        if normalize_name(row["project"] or session["project"]) not in names:
            skipped[OTHER_PROJECT] += 1
        elif row["superseded_by_sync_id"] or row["sync_id"] in superseded_ids:
            yield build_candidate(_build_observation_note(row), session, SUPERSEDED)
        elif row["deleted_at"]:
            skipped["They were deleted there."] += 1
        else:
            yield build_candidate(_build_observation_note(row), session)
    for row in sessions.values():
        if row["summary"] and normalize_name(row["project"]) in names:
            title = f"Past session: {opening_words(public_text(row['summary']))}"
            note = build_note(row, title, row["summary"], source=f"engram session {row['id']}")
            note.tags = PAST_SESSION_TAGS
            yield build_candidate(note, row)


def _read_name(directory: Path, filename: str, key: str) -> str:
    """Return the project name at `key` of a JSON file, or "" if it is missing or invalid."""
    with contextlib.suppress(KeepdError, msgspec.MsgspecError):
        if file := read_text(StorePath.at(directory).join(filename)):
            name = msgspec.json.decode(file.text, type=dict[str, object]).get(key)
            return normalize_name(name) if isinstance(name, str) else ""
    return ""


def _find_former_directories(sessions: list[Row], bound_name: str, ownership: Ownership) -> set[str]:
    """After a rename, return the directories whose sessions all precede those in the current directory."""
    if bound_name in ("", normalize_name(ownership.project.base.name)):
        return set()
    start_times = defaultdict(list)
    for row in sessions:
        if normalize_name(row["project"]) == bound_name and get_absolute_path(row, "directory"):
            start_times[row["directory"]].append(row["started_at"])
    own_times = (min(times) for path, times in start_times.items() if ownership.is_own_directory(path))
    renamed_at = min(own_times, default=None)
    return {path for path, times in start_times.items() if renamed_at is None or max(times) < renamed_at}


def _build_observation_note(row: Row) -> Note:
    note = build_note(row, row["title"], row["content"], source=f"engram observation {row['id']}")
    note.tags = (row["topic_key"],) if row["topic_key"] else ()
    if row["type"] == "session_summary":
        note.tags += PAST_SESSION_TAGS
    elif (expiry := parse_time(row["expires_at"])) and expiry < datetime.now(UTC):
        note.tags += retired_tags("expired")
    return note
