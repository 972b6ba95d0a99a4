"""Todo lists: this project's, or every known project's."""

import os

from msgspec.structs import replace

from keepd_daemon.conversations.known_projects import known_projects
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import unmask_phrases
from keepd_daemon.projects.repo_folder import claim_repo_folder, every_repo_folder, recorded_path
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.sessions.todos import TodoFile
from keepd_daemon.text.cleaning import explicit
from keepd_daemon.text.credentials import mask, masking_warnings
from keepd_daemon.text.dates import moment
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.todos import AddTodo, DeleteTodo, ListTodos, SetTodoStatus, Todo, TodoList


class TodoHandlers:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def routes(self) -> list[Route]:
        return [
            route(ListTodos, self.list_todos),
            route(AddTodo, self.add_todo),
            route(SetTodoStatus, self.set_todo_status),
            route(DeleteTodo, self.delete_todo),
        ]

    def list_todos(self, call: Call, request: ListTodos) -> TodoList:
        found = TodoList([], [])
        for folder in self._known_projects(call) if request.everywhere else [str(call.project.base)]:
            try:
                found.todos += [
                    todo for todo in TodoFile(folder).todos() if request.status in ("all", todo.status)
                ]
            except KeepdError as error:
                found.problems.append(str(error))
        if request.everywhere or request.newest_first:
            found.todos = sorted(found.todos, key=lambda todo: moment(todo.created_at))[::-1]
        return found

    def add_todo(self, call: Call, request: AddTodo) -> Todo:
        project, text = call.project, explicit(request.text, "todo").strip()
        if not text:
            raise KeepdError(ErrorCode.INVALID, "text must be non-empty")
        masked, warnings = mask(text), masking_warnings(text)

        def plan(transaction: Transaction) -> Todo:
            claim_repo_folder(transaction, project)  # its meta.json is how the list is found from elsewhere
            todo = TodoFile(str(project.base), transaction).add(transaction, masked)
            unmask_phrases(transaction, project, masked)
            return replace(todo, warnings=warnings)

        return call.commit(plan, groupable=True)

    def set_todo_status(self, call: Call, request: SetTodoStatus) -> Todo:
        folder = self._project_folder(call, request.project_path)

        def plan(transaction: Transaction) -> Todo:
            return TodoFile(folder, transaction).set_status(transaction, request.id, request.status)

        return call.commit(plan, groupable=True)

    def delete_todo(self, call: Call, request: DeleteTodo) -> Todo:
        folder = self._project_folder(call, request.project_path)
        return call.commit(
            lambda transaction: TodoFile(folder, transaction).delete(transaction, request.id), groupable=True
        )

    def _known_projects(self, call: Call) -> list[str]:
        """Also the very folder in each `meta.json`: kon may have recorded a worktree or a subfolder."""
        recorded = filter(os.path.isdir, map(recorded_path, every_repo_folder(call.project)))
        bases = (str(project.base) for project in known_projects(self._registry, call.project))
        return list(dict.fromkeys([*bases, *map(os.path.realpath, recorded)]))

    def _project_folder(self, call: Call, project_path: str) -> str:
        if project_path and project_path not in self._known_projects(call):
            message = f"{project_path[:240]} is not a project that keepd knows."
            raise KeepdError(ErrorCode.INVALID, message, "Give the project_path of a listed todo.")
        return project_path or str(call.project.base)
