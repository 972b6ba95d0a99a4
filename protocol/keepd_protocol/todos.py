"""A project's todo list. No reply holds private text."""

from typing import Literal

from msgspec import Struct

from keepd_protocol.envelope import Request

TodoStatus = Literal["open", "done"]


class Todo(Struct, omit_defaults=True):
    id: str
    text: str
    status: str
    created_at: str
    completed_at: str | None
    project_path: str
    warnings: list[str] = []  # only in the reply to `AddTodo`


class TodoList(Struct):
    todos: list[Todo]
    problems: list[str]  # the files that were skipped, and why


class ListTodos(Request[TodoList], tag="todo.list"):
    """This project's in the order of its file, or with `everywhere` every project's, newest first."""

    status: Literal["all", "open", "done"] = "all"
    everywhere: bool = False
    newest_first: bool = False  # also for one project


class AddTodo(Request[Todo], tag="todo.add"):
    """Add an open todo. Credentials in it are masked."""

    text: str


class SetTodoStatus(Request[Todo], tag="todo.set"):
    """Complete or reopen a todo. `project_path` is a listed todo's, and defaults to the caller's project."""

    id: str
    status: TodoStatus
    project_path: str = ""


class DeleteTodo(Request[Todo], tag="todo.delete"):
    """Remove a todo, and return it."""

    id: str
    project_path: str = ""
