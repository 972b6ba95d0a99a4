"""The routes, and how a handler's result or failure becomes a response."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from keepd.dashboard import scripting
from keepd.dashboard.access import Access, Keys
from keepd.dashboard.pages import render_error
from keepd.dashboard.request import PageRequest, Site
from keepd.dashboard.stream import Stream
from keepd.dashboard.views import history, memory, now, review, sessions, todos
from keepd_protocol.errors import ErrorCode, KeepdError

Handler = Callable[[PageRequest], object]

MAX_BODY_BYTES = 4 * 1024 * 1024

PAGES: dict[str, Handler] = {
    "/": now.page,
    "/view/sessions": sessions.page,
    "/view/waiting": sessions.queue,
    "/view/todos": todos.page,
    "/view/review": review.page,
    "/view/memory": memory.page,
    "/view/history": history.page,
}
CALLS: dict[str, Handler] = {
    "POST /do/release": now.release,
    "POST /do/finish-session": sessions.finish,
    "POST /do/delete-session": sessions.delete,
    "POST /do/add-todo": todos.add,
    "POST /do/mark-todo": todos.mark,
    "POST /do/delete-todo": todos.delete,
    "POST /do/decide": review.decide,
    "POST /do/edit": review.edit,
    "POST /do/add-entry": memory.add,
    "POST /do/edit-entry": memory.edit,
    "POST /do/undo-edit": memory.undo,
    "POST /do/pin": memory.pin,
    "POST /do/still-right": memory.still_right,
    "POST /do/forget": memory.forget,
    "POST /do/restore": memory.restore,
    "GET /do/digest": history.digest,
    "POST /do/forget-conversation": history.forget,
    "GET /sessions": scripting.sessions,
    "GET /sessions/waiting": scripting.waiting,
    "PATCH /sessions/{id}": scripting.patch_session,
    "DELETE /sessions/{id}": scripting.delete_session,
    "GET /todos": scripting.todos,
    "PATCH /todos/{id}": scripting.patch_todo,
    "DELETE /todos/{id}": scripting.delete_todo,
}
_STATUSES: dict[int, tuple[str, ...]] = {
    400: (ErrorCode.BAD_REQUEST, ErrorCode.INVALID, ErrorCode.CREDENTIAL, ErrorCode.UNCLOSED_PRIVATE),
    404: (ErrorCode.NOT_FOUND,),
    409: (ErrorCode.CONFLICT, ErrorCode.UNREADABLE, ErrorCode.UNSAFE_PATH),
    413: (ErrorCode.TOO_LARGE,),
    503: (ErrorCode.UNAVAILABLE, ErrorCode.BUSY),
}


def create_app(site: Site, keys: Keys, stream: Stream) -> ASGIApp:
    routes = [
        *(_route(site, f"GET {path}", handler, is_page=True) for path, handler in PAGES.items()),
        *(_route(site, line, handler, is_page=False) for line, handler in CALLS.items()),
        Route("/events", stream.respond),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    return Access(Starlette(routes=routes), keys)


def _route(site: Site, line: str, handler: Handler, is_page: bool) -> Route:
    async def respond(request: Request) -> Response:
        try:
            result = await run_in_threadpool(handler, PageRequest(site, request, await _body(request)))
        except KeepdError as error:
            status = next((status for status, codes in _STATUSES.items() if error.code in codes), 500)
            if is_page:
                return render_error(PageRequest(site, request, b""), error, status)
            return _json({"error": str(error), "code": error.code}, status)
        return result if isinstance(result, Response) else _json(result)

    method, path = line.split()
    return Route(path, respond, methods=[method])


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise KeepdError(ErrorCode.TOO_LARGE, f"The body is over {MAX_BODY_BYTES:,} bytes.")
    return bytes(body)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
