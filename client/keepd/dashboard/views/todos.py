"""Todos, of one project or all."""

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import render
from keepd.dashboard.request import Done, Page, PageRequest
from keepd_protocol.todos import AddTodo, DeleteTodo, ListTodos, SetTodoStatus, TodoList, TodoStatus

TABS = ("open", "done", "all")


class _New(Struct):
    text: str
    project: str


class _Named(Struct):
    id: str
    project: str


class _Marked(_Named):
    status: TodoStatus


def page(request: PageRequest) -> Response:
    listed, tab = newest_first(request), request.choice("show", TABS)
    by_tab = {name: [todo for todo in listed.todos if name in ("all", todo.status)] for name in TABS}
    shown = Page.of(request, len(by_tab[tab]))
    return render(request, "todos", tab=tab, by_tab=by_tab, page=shown, problems=listed.problems)


def add(request: PageRequest) -> Done:
    form = request.body(_New)
    request.ask(AddTodo(form.text), form.project)
    return Done("Todo added.")


def mark(request: PageRequest) -> Done:
    form = request.body(_Marked)
    request.ask(SetTodoStatus(form.id, form.status, form.project))
    return Done("Todo completed." if form.status == "done" else "Todo reopened.")


def delete(request: PageRequest) -> Done:
    form = request.body(_Named)
    request.ask(DeleteTodo(form.id, form.project))
    return Done("Todo deleted.")


def newest_first(request: PageRequest) -> TodoList:
    return request.ask(ListTodos(everywhere=request.everywhere, newest_first=True))
