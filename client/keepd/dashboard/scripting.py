"""The JSON routes for scripts, with the shapes that kon's dashboard gave them."""

import sys
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from keepd.dashboard.request import PageRequest
from keepd.dashboard.views.todos import newest_first
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import ListSessionFiles
from keepd_protocol.sessions import (
    MAX_PAGE,
    ChangeSession,
    Deleted,
    DeleteSession,
    Selection,
    SessionRef,
    SetStatus,
    Status,
)
from keepd_protocol.todos import DeleteTodo, SetTodoStatus, Todo, TodoStatus


class _SessionPatch(Struct):
    status: Status | None = None
    current_agent: str | UnsetType | None = UNSET


class _TodoPlace(Struct):
    project_path: str


class _TodoPatch(_TodoPlace):
    status: TodoStatus


def sessions(request: PageRequest) -> list[dict[str, Any]]:
    return _files(request, "all")


def waiting(request: PageRequest) -> list[dict[str, Any]]:
    return _files(request, "waiting")


def patch_session(request: PageRequest) -> dict[str, bool]:
    patch = request.body(_SessionPatch)
    if patch == _SessionPatch():
        raise KeepdError(ErrorCode.BAD_REQUEST, "Give `status`, `current_agent` or both.")
    request.ask(ChangeSession(_session(request), SetStatus(patch.status, patch.current_agent)))
    return {"ok": True}


def delete_session(request: PageRequest) -> Deleted:
    return request.ask(DeleteSession(_session(request)))


def todos(request: PageRequest) -> list[Todo]:
    return newest_first(request).todos[request.number("offset") :][: _limit(request)]


def patch_todo(request: PageRequest) -> Todo:
    patch = request.body(_TodoPatch)
    return request.ask(SetTodoStatus(request.path_parts["id"], patch.status, patch.project_path))


def delete_todo(request: PageRequest) -> dict[str, Todo]:
    return {
        "deleted": request.ask(DeleteTodo(request.path_parts["id"], request.body(_TodoPlace).project_path))
    }


def _files(request: PageRequest, selection: Selection) -> list[dict[str, Any]]:
    start, files = request.number("offset"), []
    stop = start + _limit(request)
    for offset in range(start, stop, MAX_PAGE):
        page = request.ask(
            ListSessionFiles(selection, request.everywhere, offset, min(MAX_PAGE, stop - offset))
        )
        if not page:
            break
        files += page
    return files


def _limit(request: PageRequest) -> int:
    return request.number("limit") if "limit" in request.query else sys.maxsize


def _session(request: PageRequest) -> SessionRef:
    return SessionRef(request.path_parts["id"], anywhere=request.everywhere)
