"""Sessions and todos as stores: their entries for search, their problems, and their part in a purge."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from functools import partial

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.json_file import Fields, read_object, typed, write_object
from keepd_daemon.entries.rewording import with_private_parts
from keepd_daemon.entries.store import (
    MAX_WATCHED_PER_FOLDER,
    ChangeSource,
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
    Subject,
)
from keepd_daemon.erasure.participant import (
    TEXT_FILES,
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
    list_collection_copies,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import every_repo_folder, find_repo_folder, in_user_store
from keepd_daemon.sessions import lifecycle, todos, views
from keepd_daemon.sessions.artifacts import MAX_DEPTH, public_artifact
from keepd_daemon.sessions.ids import is_id
from keepd_daemon.sessions.index import SessionIndexes
from keepd_daemon.sessions.preferences import preference_problems
from keepd_daemon.sessions.scope import SessionScope
from keepd_daemon.sessions.session import FILE_NAME, Contents, Place, Session
from keepd_daemon.sessions.workflows import all_workflows
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.entry import Entry, Scope, content_id
from keepd_daemon.text.erasing import MARK
from keepd_protocol.changes import SESSION, TODO
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

KINDS = ("session", "artifact")
MAX_REPORTED = 20
_SUFFIXES = (".md", ".json", ".txt")
_DEPTH = MAX_DEPTH + 1


class SessionStore(EntryEditor, ErasureParticipant, ChangeSource, StatusCheck):
    def __init__(self, indexes: SessionIndexes) -> None:
        self._indexes = indexes

    def collections(self, project: Project) -> Iterator[Collection]:
        with contextlib.suppress(KeepdError):  # `status` names the file
            for repo in SessionScope(project).folders:
                read, listing = partial(_read_entries, repo), partial(_files, self._indexes, project, repo)
                yield Collection(
                    repo / "sessions", Scope.PROJECT, KINDS, read, True, _SUFFIXES, _DEPTH, listing=listing
                )

    def list_problems(self, project: Project) -> Iterator[Problem]:
        errors = list(preference_problems(project))
        try:
            damaged = [
                text
                for index in self._indexes.fresh(SessionScope(project).folders)
                for text in index.problems()
            ]
            yield from map(Problem, damaged[:MAX_REPORTED])
            all_workflows(project)
        except KeepdError as error:
            errors.append(error)
        yield from (Problem(error.message, error.remedy) for error in errors)

    def count_items(self, project: Project) -> dict[str, int]:
        scope = SessionScope(project)
        indexes = zip(scope.folders, self._indexes.fresh(scope.folders), strict=True)
        counts = (
            index.count(path for path in index.project_paths() if scope.in_project(repo, path))
            for repo, index in indexes
        )
        return {"session": sum(counts)}

    def list_copies(self, project: Project) -> Iterator[Copy]:
        for store in project.stores:
            yield from map(Copy, walk_files(find_repo_folder(project, store).path, TEXT_FILES))
        yield from list_collection_copies(self.collections(project))

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        if found.entry.kind != "session":
            return super().edit(project, found, title, body)
        if body != found.entry.body:
            message = "A session's log is a record of what happened, so only its title can be changed."
            raise KeepdError(ErrorCode.INVALID, message, "Nothing was changed.")

        def plan(transaction: Transaction) -> str:
            fields = read_object(found.path, transaction) or {}
            task = with_private_parts(title, str(fields.get("task") or ""))
            write_object(transaction, found.path, fields | {"task": task})
            return found.entry.id

        return plan

    def remove(self, project: Project, found: Found) -> Plan[object]:
        if found.entry.kind == "session":
            return partial(_blank_session, path=found.path)
        return super().remove(project, found)

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        return ErasurePlan(list_unreachable=self._list_id_copies)

    def _list_id_copies(self, files: list[str]) -> Iterator[str]:
        if FILE_NAME in map(os.path.basename, files):
            yield "the ids of sessions, which hold their first words until deleted"

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        match in_user_store(path, projects):
            case ["projects", _, "sessions", *names], str(owner):
                name = names[0].removesuffix(".json") if names else ""
                return Subject(SESSION, owner, name if is_id(name) else "")
        return None

    def list_watched_paths(self, project: Project, subscribed: bool) -> Iterator[str]:
        """The open sessions of every repository, so once is enough."""
        for repo in every_repo_folder(project) if subscribed else ():
            yield f"{repo}/sessions"
            index = self._indexes.of(repo)
            if index.is_quick:
                index.refresh()
            for place in (head.place for head in index.open_heads()[-MAX_WATCHED_PER_FOLDER:]):
                yield from (place.folder.location, place.flat_file.location)
                yield from (
                    f"{place.folder}/{name}" for name in list_names(place.folder)[:MAX_WATCHED_PER_FOLDER]
                )

    def creates_watched_directory(self, path: str) -> bool:
        return path.endswith(f"/{FILE_NAME}")  # the agent writes a session's artifacts itself


class TodoStore(ErasureParticipant, ChangeSource, StatusCheck):
    def count_items(self, project: Project) -> dict[str, int]:
        return {"todo": len(todos.TodoFile(str(project.base)).todos())}

    def list_copies(self, project: Project) -> Iterable[Copy]:
        return [Copy(todos.todos_path(str(project.base)))]

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        suffix = f"/.kon/{todos.FILE_NAME}"
        locations = (copy.path.location for copy in request.quoting)
        directories = [location.removesuffix(suffix) for location in locations if location.endswith(suffix)]

        def stage(transaction: Transaction) -> None:
            for directory in directories:
                with contextlib.suppress(KeepdError):  # the text is still erased from a damaged file
                    todos.TodoFile(directory, transaction).erase_text(
                        transaction, request.erasers[False].erase
                    )

        return ErasurePlan(stage=stage)

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        folder = path.removesuffix(f"/.kon/{todos.FILE_NAME}")
        return Subject(TODO, folder) if folder != path else None

    def list_watched_paths(self, project: Project, subscribed: bool) -> Iterator[str]:
        yield todos.todos_path(str(project.base)).location


def log_id(session_id: str) -> str:
    """The id of the session's entry."""
    return content_id("session", session_id)


def _files(indexes: SessionIndexes, project: Project, repo: StorePath) -> Iterator[StorePath]:
    """Without those of a namesake that shares the folder."""
    (index,) = indexes.fresh([repo])
    scope = SessionScope(project)
    for path in walk_files(repo / "sessions", _SUFFIXES, _DEPTH):
        head = index.head(_session_id(repo, path))
        if scope.in_project(repo, head.project_path) if head else repo in scope.own:
            yield path


def _session_id(repo: StorePath, path: StorePath) -> str:
    top = _relative(repo, path).partition("/")[0]
    return top.removesuffix(".json").removesuffix("-summary.md")


def _relative(repo: StorePath, path: StorePath) -> str:
    return path.location.removeprefix(f"{repo}/sessions/")


def _read_entries(repo: StorePath, path: StorePath) -> Iterator[Entry]:
    session_id, relative = _session_id(repo, path), _relative(repo, path)
    if relative in (f"{session_id}/{FILE_NAME}", f"{session_id}.json"):
        session = Session.read(Place(repo, session_id))
        if session and session.path == path:
            yield _log_entry(session)
    elif (text := public_artifact(path)).strip():
        title = f"{path.name} of session {session_id}"
        entry_id = content_id("artifact", relative)
        yield Entry(entry_id, "artifact", title, text, _date(session_id[:8]), str(path), 1, Scope.PROJECT)


def _log_entry(session: Session) -> Entry:
    card = views.card(session)
    title = shorten(one_line(card.task), 200) or card.id
    lines = [f"{card.id} ({card.command}, {card.status})", *[card.task] * (card.task != title)]
    lines += [
        f"{row.agent}: {row.summary}" for row in views.public_log(session) if not lifecycle.is_status_row(row)
    ]
    lines += [f"Waiting for the user: {card.checkpoint.summary}"] if card.checkpoint else []
    entry_id, date = log_id(card.id), _date(card.started_at)
    return Entry(entry_id, "session", title, "\n".join(lines), date, str(session.path), 1, Scope.PROJECT)


def _date(spelling: str) -> str:
    try:
        return iso_date(spelling)
    except BadDate:
        return ""


def _blank_session(transaction: Transaction, path: StorePath) -> None:
    """Its task and log. Its steps and status stay."""
    fields = read_object(path, transaction)
    if fields is None:
        return
    log = zip(fields.get("log") or [], typed(path, fields, Contents).log, strict=True)
    rows: list[Fields] = [written for written, row in log if not lifecycle.is_status_row(row)]
    for part in [*rows, *(fields.get("turns") or []), fields.get("checkpoint") or {}]:
        if part.get("summary"):
            part["summary"] = MARK
    write_object(transaction, path, fields | {"task": MARK})
