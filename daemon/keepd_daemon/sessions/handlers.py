"""The requests about sessions."""

from typing import Any

import msgspec
from msgspec import Struct

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.sessions import preferences, task_agents, views
from keepd_daemon.sessions.artifacts import artifact_path
from keepd_daemon.sessions.index import SessionIndexes
from keepd_daemon.sessions.service import Reopens, Sessions
from keepd_daemon.sessions.session import Session
from keepd_daemon.sessions.workflows import all_workflows
from keepd_daemon.text.cleaning import explicit
from keepd_daemon.text.credentials import mask, masking_warnings
from keepd_daemon.text.privacy import public_text
from keepd_protocol import sessions as messages
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import ListSessionFiles
from keepd_protocol.sessions import Outcome, SessionRef

MAX_NUMBER = 10**15


class SessionHandlers:
    def __init__(self, indexes: SessionIndexes) -> None:
        self._indexes = indexes

    def routes(self) -> list[Route]:
        return [
            route(messages.StartSession, self.start),
            route(messages.ChangeSession, self.change),
            route(messages.FindOpenSession, self.find_open),
            route(messages.DeleteSession, self.delete),
            route(messages.SessionPath, self.path),
            route(messages.GetTaskAgent, self.task_agent),
            route(messages.RefreshTaskAgents, self.refresh),
            route(messages.GetOrchestratorModel, self.model),
            route(messages.ShowSession, self.show),
            route(messages.ListSessions, self.list_sessions),
            route(ListSessionFiles, self.list_files),
            route(messages.ListWorkflows, self.workflows),
            route(messages.GetStoreFolders, self.folders),
        ]

    def start(self, call: Call, request: messages.StartSession) -> Outcome:
        request, warnings = _masked(_storable(request))
        return call.commit(_warning(self._store(call).start(request), warnings))

    def change(self, call: Call, request: messages.ChangeSession) -> Outcome:
        store = self._store(call)
        place = store.locate(request.session)
        event, warnings = _masked(_storable(request.event))
        edit = store.record(event)
        try:
            return call.commit(_warning(store.change(place, edit), warnings), groupable=True)
        except Reopens:
            return call.commit(_warning(store.change(place, edit, may_reopen=True), warnings))

    def find_open(self, call: Call, request: messages.FindOpenSession) -> str | None:
        heads = self._store(call).open_heads()
        return next((head.id for head in heads if head.interactive or not request.interactive), None)

    def delete(self, call: Call, request: messages.DeleteSession) -> messages.Deleted:
        store = self._store(call)
        return call.commit(store.delete(store.locate(request.session)))

    def path(self, call: Call, request: messages.SessionPath) -> str:
        return str(artifact_path(self._store(call).locate(request.session), request.artifact))

    def task_agent(self, call: Call, request: messages.GetTaskAgent) -> str | None:
        agents = self._read(call, request.session).loaded.task_agents.get(request.scope, {})
        return public_text(agents.get(request.agent, "")) or None

    def refresh(self, call: Call, request: messages.RefreshTaskAgents) -> bool:
        store = self._store(call)
        place = store.locate(request.session)
        threshold = preferences.refresh_threshold(call.project, request.threshold)

        def is_due(session: Session) -> bool:
            window = preferences.task_window(call.project, session, request.budget)
            return task_agents.refresh_is_due(session, request.scope, window, threshold)

        def clear_if_due(transaction: Transaction) -> bool:
            if due := is_due(store.read(place, transaction)):
                store.change(place, store.record(messages.ClearTaskAgents(request.scope)))(transaction)
            return due

        return call.commit(clear_if_due, groupable=True) if request.clear else is_due(store.read(place))

    def model(self, call: Call, request: messages.GetOrchestratorModel) -> str | None:
        model = preferences.orchestrator_model(call.project, self._read(call, request.session))
        return public_text(model or "") or None

    def show(self, call: Call, request: messages.ShowSession) -> messages.SessionDetail:
        store, ref = self._store(call), request.session
        if ref is None and not store.open_heads():
            latest = views.page(store, messages.ListSessions(limit=1)).sessions
            ref = SessionRef(latest[0].id, repo=latest[0].repo) if latest else None
        return views.detail(store.read(store.locate(ref)), request.artifact_text)

    def list_sessions(self, call: Call, request: messages.ListSessions) -> messages.SessionPage:
        return views.page(self._store(call), request)

    def list_files(self, call: Call, request: ListSessionFiles) -> list[dict[str, Any]]:
        return views.public_files(self._store(call), messages.ListSessions(**msgspec.structs.asdict(request)))

    def workflows(self, call: Call, request: messages.ListWorkflows) -> list[messages.Workflow]:
        return list(all_workflows(call.project).values())

    def folders(self, call: Call, request: messages.GetStoreFolders) -> messages.StoreFolders:
        repo, store = find_repo_folder(call.project).path, call.project.stores[0]
        return messages.StoreFolders(
            str(repo / "sessions"), str(repo / "memory"), str(store.join("public/memory"))
        )

    def _store(self, call: Call) -> Sessions:
        return Sessions(self._indexes, call.project)

    def _read(self, call: Call, ref: SessionRef) -> Session:
        store = self._store(call)
        return store.read(store.locate(ref))


def _masked[StructT: Struct](message: StructT) -> tuple[StructT, list[str]]:
    """Only its free text. Names and ids must stay as they are, to be found again."""
    texts = {name: getattr(message, name) for name in ("task", "summary") if hasattr(message, name)}
    masked = msgspec.structs.replace(message, **{name: mask(text) for name, text in texts.items()})
    return masked, masking_warnings(*texts.values())


def _warning(plan: Plan[Outcome], warnings: list[str]) -> Plan[Outcome]:
    return lambda transaction: msgspec.structs.replace(plan(transaction), warnings=warnings)


def _storable[StructT: Struct](message: StructT) -> StructT:
    """A request or an event, with each of its texts and numbers checked."""
    fields = msgspec.structs.asdict(message)
    return type(message)(**{name: _checked(value, name) for name, value in fields.items()})


def _checked(value: Any, name: str) -> Any:
    if isinstance(value, Struct):
        return _storable(value)
    if isinstance(value, list) and name == "pending":
        return [_checked(step, "step") for step in value]
    if isinstance(value, int) and not 0 <= value <= MAX_NUMBER:
        raise KeepdError(ErrorCode.INVALID, f"{name} must be from 0 to {MAX_NUMBER:,}")
    if name in ("agent", "step") and not value.strip():
        raise KeepdError(ErrorCode.INVALID, f"{name} must be non-empty")
    return explicit(value, name) if isinstance(value, str) else value
