from collections.abc import Sequence
from typing import Literal

from keepd.connection import Connection
from keepd_protocol import sessions, todos
from keepd_protocol.sessions import DEFAULT_SCOPE, Outcome, SessionRef


class SessionsApi(Connection):
    """A session is named by its id, or by a `SessionRef` to reach one in another repository."""

    def start_session(
        self,
        command: str,
        task: str,
        *,
        pending: Sequence[str] | None = None,
        model: sessions.SetModel | None = None,
    ) -> Outcome:
        """Start a session of the workflow `command`, superseding the open one."""
        return self.call(sessions.StartSession(command, task, None if pending is None else [*pending], model))

    def record(self, session: str | SessionRef, event: sessions.SessionEvent) -> Outcome:
        """Record an event of `keepd_protocol.sessions`, as in `record(id, StartAgent("Builder"))`."""
        return self.call(sessions.ChangeSession(_ref(session), event))

    def finish_session(self, session: str | SessionRef | None = None, summary: str = "") -> Outcome:
        """Close a session, by default the open one."""
        ref = None if session is None else _ref(session)
        return self.call(sessions.ChangeSession(ref, sessions.Finish(summary)))

    def open_session(self, *, interactive: bool = False) -> str | None:
        """The open session's id. With `interactive`, only if `/kon:begin` started it."""
        return self.call(sessions.FindOpenSession(interactive))

    def show_session(
        self, session: str | SessionRef | None = None, *, artifact_text: bool = False
    ) -> sessions.SessionDetail:
        """A session's timeline and artifacts."""
        return self.call(sessions.ShowSession(None if session is None else _ref(session), artifact_text))

    def list_sessions(
        self,
        selection: sessions.Selection = "all",
        *,
        everywhere: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> sessions.SessionPage:
        """A page of sessions, the latest change first."""
        return self.call(sessions.ListSessions(selection, everywhere, offset, limit))

    def delete_session(self, session: str | SessionRef) -> list[str]:
        """Delete a session and its artifacts, and return what was removed."""
        return self.call(sessions.DeleteSession(_ref(session))).deleted

    def session_path(self, session: str | SessionRef, artifact: str | None = None) -> str:
        """A session's folder, or where the named artifact goes."""
        return self.call(sessions.SessionPath(_ref(session), artifact))

    def task_agent(self, session: str | SessionRef, agent: str, scope: str = DEFAULT_SCOPE) -> str | None:
        """The id with which an agent can be resumed, if one was recorded."""
        return self.call(sessions.GetTaskAgent(_ref(session), agent, scope))

    def refresh_task_agents(
        self,
        session: str | SessionRef,
        *,
        scope: str = DEFAULT_SCOPE,
        budget: int | None = None,
        threshold: float | None = None,
        clear: bool = False,
    ) -> bool:
        """Whether a task agent's context is nearly full. If so, `clear` forgets the agents' ids."""
        return self.call(sessions.RefreshTaskAgents(_ref(session), scope, budget, threshold, clear))

    def orchestrator_model(self, session: str | SessionRef) -> str | None:
        """The model that was recorded for a session's orchestrator."""
        return self.call(sessions.GetOrchestratorModel(_ref(session)))

    def workflows(self) -> list[sessions.Workflow]:
        """The workflows that `start_session` accepts."""
        return self.call(sessions.ListWorkflows())

    def store_folders(self) -> sessions.StoreFolders:
        """The folders that hold this project's sessions and reviewed memories."""
        return self.call(sessions.GetStoreFolders())

    def add_todo(self, text: str) -> todos.Todo:
        """Add a todo to this project's list."""
        return self.call(todos.AddTodo(text))

    def list_todos(
        self, status: Literal["all", "open", "done"] = "all", *, everywhere: bool = False
    ) -> todos.TodoList:
        """The todos of this project, or of all."""
        return self.call(todos.ListTodos(status, everywhere))

    def set_todo_status(self, id: str, status: todos.TodoStatus, *, project_path: str = "") -> todos.Todo:
        """Complete or reopen a todo. `project_path` names another project's list."""
        return self.call(todos.SetTodoStatus(id, status, project_path))

    def delete_todo(self, id: str, *, project_path: str = "") -> todos.Todo:
        """Delete a todo. `project_path` names another project's list."""
        return self.call(todos.DeleteTodo(id, project_path))


def _ref(session: str | SessionRef) -> SessionRef:
    return SessionRef(session) if isinstance(session, str) else session
