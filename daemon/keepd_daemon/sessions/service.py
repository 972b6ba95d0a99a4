"""Finding, starting, changing and deleting sessions, with at most one open in each worktree.

A method that returns a plan does the slow reading first, so call it off the writer's thread.
"""

import os
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import claim_repo_folder, every_repo_folder
from keepd_daemon.sessions import lifecycle
from keepd_daemon.sessions.artifacts import files_to_delete
from keepd_daemon.sessions.ids import free_id, is_id, session_slug
from keepd_daemon.sessions.index import Head, SessionIndexes
from keepd_daemon.sessions.preferences import task_window
from keepd_daemon.sessions.scope import SessionScope
from keepd_daemon.sessions.session import BEGIN, FILE_NAME, Place, Session
from keepd_daemon.sessions.workflows import find_workflow
from keepd_daemon.text.dates import timestamp
from keepd_daemon.text.privacy import public_text
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.sessions import CompleteAgent, Deleted, Outcome, SessionEvent, SessionRef, StartSession

Edit = Callable[[Session], None]


class Reopens(Exception):
    """The change opens a session, which a plan that shares its commit cannot do safely."""


class Sessions:
    """The sessions as one caller sees them. Made afresh for each request."""

    def __init__(self, indexes: SessionIndexes, project: Project) -> None:
        self.indexes = indexes
        self.project = project
        self.scope = SessionScope(project)

    def has_sessions(self) -> bool:
        if not any(store.is_dir() for store in self.project.stores):
            return False
        return any((repo / "sessions").is_dir() for repo in self.scope.folders)

    def is_quick(self) -> bool:
        """False until a large store has been read for the first time."""
        return all(self.indexes.of(repo).is_quick for repo in self.scope.folders)

    def open_heads(self, wait: bool = True) -> list[Head]:
        """The worktree's open sessions, newest first. Only another program leaves more than one."""
        folders = self.scope.folders
        if wait:
            heads = [head for index in self.indexes.fresh(folders) for head in index.open_heads()]
        else:
            heads = [head for repo in folders for head in self.indexes.of(repo).open_heads_so_far()]
        ours = (head for head in heads if self.scope.in_worktree(head.repo, head.project_path))
        return sorted(ours, key=lambda head: (head.started, head.modified_ns, head.id), reverse=True)

    def locate(self, ref: SessionRef | None) -> Place:
        if ref is None:
            if heads := self.open_heads():
                return heads[0].place
            raise KeepdError(ErrorCode.NOT_FOUND, "no open session found")
        if is_id(ref.id) and (place := next(self._places(ref), None)):
            return place
        raise _not_found(ref.id)

    def read(self, place: Place, transaction: Transaction | None = None) -> Session:
        session = Session.read(place, transaction)
        if session is None:
            raise _not_found(place.id)
        return session

    def start(self, request: StartSession) -> Plan[Outcome]:
        """Not groupable."""
        workflow = find_workflow(self.project, request.command)
        if request.pending is not None:
            workflow = replace(workflow, steps=tuple(request.pending))
        self.open_heads()

        def plan(transaction: Transaction) -> Outcome:
            # Afresh, since a plan just ahead of this one may have claimed the folder.
            rivals = Sessions(self.indexes, self.project).open_heads()
            if workflow.command != BEGIN and (begun := next((h for h in rivals if h.interactive), None)):
                raise KeepdError(
                    ErrorCode.CONFLICT,
                    f"refusing init during active {BEGIN} session {begun.id}:"
                    " reuse that id (`keepd session active`)",
                )
            now = timestamp()
            place = self._free_place(claim_repo_folder(transaction, self.project).path, request.task, now)
            fields = lifecycle.new_fields(place.id, workflow, request.task, str(self.project.worktree), now)
            if request.model:
                lifecycle.set_model(fields, request.model)
            # The others close first, so that not even a reader in mid-commit finds two open.
            superseded = self._supersede(transaction, rivals, place)
            self._write(transaction, Session(place, place.folder / FILE_NAME, fields))
            return Outcome(place.id, "in_progress", superseded)

        return plan

    def record(self, event: SessionEvent) -> Edit:
        def edit(session: Session) -> None:
            measured = isinstance(event, CompleteAgent) and event.usage
            window = task_window(self.project, session) if measured else None
            lifecycle.Machine(session, timestamp(), window).apply(event)

        return edit

    def change(self, place: Place, edit: Edit, may_reopen: bool = False) -> Plan[Outcome]:
        """Groupable unless `may_reopen`. Without that, a change that opens the session raises Reopens."""
        if may_reopen:
            self._rivals(self.read(place))

        def plan(transaction: Transaction) -> Outcome:
            session = self.read(place, transaction)
            was_open, before = session.is_open, session.snapshot()
            edit(session)
            superseded = []
            if session.is_open and not was_open:
                if not may_reopen:
                    raise Reopens
                superseded = self._supersede(transaction, self._rivals(session), place)
            if session.snapshot() != before:
                self._write(transaction, session)
            return Outcome(session.id, public_text(session.status), superseded)

        return plan

    def delete(self, place: Place) -> Plan[Deleted]:
        """Not groupable."""
        recorded = _project_path(place)
        present = self.scope.project_of(place.repo, recorded or "")
        projects = [recorded or "", str(present.worktree) if present else ""]

        def plan(transaction: Transaction) -> Deleted:
            if place.file() is None:
                raise _not_found(place.id)
            paths = files_to_delete(place, projects)
            for path in paths:
                (transaction.delete_tree if path.is_dir() else transaction.delete)(path)
            self.indexes.of(place.repo).expect_write(transaction, place.id)
            return Deleted([str(path) for path in paths])

        return plan

    def _places(self, ref: SessionRef) -> Iterator[Place]:
        for repo in [] if ref.repo else self.scope.folders:
            place = Place(repo, ref.id)
            if place.file() and (ref.anywhere or self._is_ours(place)):
                yield place
        for repo in every_repo_folder(self.project) if ref.anywhere or ref.repo else []:
            if ref.repo in ("", repo.name) and Place(repo, ref.id).file():
                yield Place(repo, ref.id)

    def _is_ours(self, place: Place) -> bool:
        recorded = _project_path(place)
        if recorded is None:
            return place.repo in self.scope.own
        return self.scope.in_project(place.repo, recorded)

    def _free_place(self, repo: StorePath, task: str, now: str) -> Place:
        """Free in every repository, because an id alone is enough to name a session."""
        folders = [f"{other}/sessions" for other in every_repo_folder(self.project)]

        def is_taken(candidate: str) -> bool:
            paths = (f"{folder}/{candidate}{suffix}" for folder in folders for suffix in ("", ".json"))
            return any(map(os.path.lexists, paths))

        return Place(repo, free_id(now, session_slug(task), is_taken))

    def _rivals(self, session: Session) -> list[Head]:
        """The open sessions of that session's worktree, which need not be the caller's."""
        repo, path = session.place.repo, session.loaded.project_path
        (index,) = self.indexes.fresh([repo])
        project = self.scope.project_of(repo, path)
        heads = [head for head in index.open_heads() if head.project_path == path]
        heads += Sessions(self.indexes, project).open_heads() if project else []
        return list(dict.fromkeys(heads))

    def _supersede(self, transaction: Transaction, rivals: list[Head], successor: Place) -> list[str]:
        closed = []
        for head in rivals:
            session = Session.read(head.place, transaction) if head.place != successor else None
            if session and session.is_open:
                lifecycle.supersede(session, successor.id, timestamp())
                self._write(transaction, session)
                closed.append(session.id)
        return closed

    def _write(self, transaction: Transaction, session: Session) -> None:
        session.write(transaction)
        self.indexes.of(session.place.repo).expect_write(transaction, session.id)


def _project_path(place: Place) -> str | None:
    """None if the file is damaged."""
    try:
        session = Session.read(place)
    except KeepdError:
        return None
    return session.loaded.project_path if session else None


def _not_found(session_id: str) -> KeepdError:
    return KeepdError(ErrorCode.NOT_FOUND, f"session not found: {session_id[:240]}")
