"""claude-mem's observations and session summaries.

A row's project key is the repository's directory name, `repository/worktree`, the origin's `owner/name`,
or a name that the user configured. `sdk_sessions.project_key_source` says which.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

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

REQUIRED_COLUMNS = {
    "observations": ("id", "project", "type", "narrative or text", "created_at"),
    "sdk_sessions": ("project",),
}

_SUMMARY_COLUMNS = ("investigated", "learned", "completed", "next_steps", "notes")
_SENSITIVE = "They are marked sensitive."


def read_candidates(database: Database, ownership: Ownership, skipped: Counter[str]) -> Iterator[Candidate]:
    sessions = {key: row for row in database.read_rows("sdk_sessions") if (key := _get_session_id(row))}

    def get_session(row: Row) -> Row:
        return sessions.get(_get_session_id(row)) or defaultdict(str)

    def select_rows(table: str) -> Iterator[Row]:
        for row in database.read_rows(table):
            if _matches_project(row, get_session(row), ownership):
                yield row
            else:
                skipped[OTHER_PROJECT] += 1

    observations = list(select_rows("observations"))
    inferred_directories = _infer_directories(observations, str(ownership.project.base))

    def build_candidate(row: Row, note: Note) -> Candidate:
        directory = get_absolute_path(get_session(row), "cwd")
        return Candidate(
            note,
            directory or inferred_directories.get(_get_session_id(row), ""),
            # Worktrees get deleted, and an `owner/name` key or a merge outlives its directory.
            may_have_moved="/" in row["project"] or bool(row["merged_into_project"]),
            exclusion_reason=_get_exclusion_reason(row),
        )

    for row in observations:
        yield build_candidate(row, _build_observation_note(row))
    for row in select_rows("session_summaries"):
        yield build_candidate(row, _build_summary_note(row))


def _matches_project(row: Row, session: Row, ownership: Ownership) -> bool:
    key = normalize_name(row["merged_into_project"] or row["project"])
    # A session can save a row under another key. Its directory says nothing about that row's project.
    is_session_key = key == normalize_name(session["project"])
    directory = get_absolute_path(session, "cwd")
    if is_session_key and directory and ownership.is_own_directory(directory):
        return True
    if key and key == ownership.origin_slug:
        return True
    is_slug = is_session_key and session["project_key_source"] == "git-remote"
    return not is_slug and key.partition("/")[0] in ownership.names


def _infer_directories(observations: list[Row], project_directory: str) -> dict[str, str]:
    """Map session ids to directories by the absolute paths they touched, for sessions without `cwd`."""
    directories = {}
    for row in observations:
        session_id = _get_session_id(row)
        for path in _list_files(row):
            parent, separator, _ = path.partition(f"/{row['project']}/")
            if path.startswith(f"{project_directory}/"):
                directories[session_id] = project_directory
            elif separator and path.startswith("/") and "/." not in parent:
                directories.setdefault(session_id, f"{parent}/{row['project']}")
    return directories


def _get_exclusion_reason(row: Row) -> str:
    if row["type"] == "sensitive":
        return _SENSITIVE
    return SUPERSEDED if row["superseded_by"] else ""


def _build_observation_note(row: Row) -> Note:
    facts = "\n".join(f"- {fact}" for fact in _decode_strings(row["facts"]))
    files = ", ".join(_list_files(row))
    texts = dict.fromkeys(
        [row["subtitle"], row["narrative"], row["text"], facts, files and f"Files: {files}"]
    )
    note = build_note(row, row["title"], *texts, source=f"claude-mem observation {row['id']}")
    note.tags = tuple(_decode_strings(row["concepts"]))
    return note


def _build_summary_note(row: Row) -> Note:
    parts = (f"{key.replace('_', ' ').capitalize()}: {row[key]}" for key in _SUMMARY_COLUMNS if row[key])
    note = build_note(
        row, f"Past session: {row['request']}", *parts, source=f"claude-mem summary {row['id']}"
    )
    note.tags = PAST_SESSION_TAGS
    return note


def _get_session_id(row: Row) -> str:
    return row["memory_session_id"] or row["sdk_session_id"]


def _list_files(row: Row) -> list[str]:
    return list(dict.fromkeys([*_decode_strings(row["files_modified"]), *_decode_strings(row["files_read"])]))


def _decode_strings(value: str) -> list[str]:
    """Decode a JSON array of strings. Any other text becomes a single item."""
    try:
        return msgspec.json.decode(value or "[]", type=list[str] | None) or []
    except msgspec.MsgspecError:
        return [value]
