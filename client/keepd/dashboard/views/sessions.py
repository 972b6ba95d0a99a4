"""Sessions, and the queue of those that wait at a gate."""

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import attention_of, render
from keepd.dashboard.request import Done, Page, PageRequest, if_found
from keepd_protocol.sessions import (
    ChangeSession,
    DeleteSession,
    Finish,
    ListSessions,
    Selection,
    SessionDetail,
    SessionRef,
    SetStatus,
    ShowSession,
)

TABS: tuple[Selection, ...] = ("all", "active", "blocked", "past")
LOG_ROWS_PER_PAGE = 100


class _Named(Struct):
    id: str
    repo: str
    status: str = ""  # as the page showed it, like `gate`
    gate: str = ""


def page(request: PageRequest) -> Response:
    return _render(request, request.choice("show", TABS))


def queue(request: PageRequest) -> Response:
    return _render(request, "waiting")


def finish(request: PageRequest) -> Done:
    form, session = request.body(_Named), request.ask(ShowSession(_named(request)))
    if (form.status, form.gate) != (session.status, session.checkpoint.ts if session.checkpoint else ""):
        change = "was finished already" if session.status == "completed" else "has moved on meanwhile"
        return Done(problems=[f"This session {change}, so nothing was done."])
    # A blocked session is not open, so it has no turn to finish.
    event = SetStatus("completed") if form.status == "blocked" else Finish()
    request.ask(ChangeSession(_named(request), event))
    return Done("Session finished.")


def delete(request: PageRequest) -> Done:
    request.ask(DeleteSession(_named(request)))
    return Done("Session deleted, with its artifacts.")


def _render(request: PageRequest, selection: Selection) -> Response:
    attention = attention_of(request)
    shown = Page.of(request, attention.sessions[selection])
    listed = request.ask(
        ListSessions(selection, request.everywhere, shown.offset, shown.size, blocked_apart=True)
    )
    opened = log = None
    if session_id := request.query.get("session"):
        ref = SessionRef(session_id, request.everywhere, request.query.get("repo", ""))
        opened = if_found(lambda: request.ask(ShowSession(ref, artifact_text="artifact" in request.query)))
    if isinstance(opened, SessionDetail):
        log = Page.of(request, len(opened.log), LOG_ROWS_PER_PAGE, "row")
    return render(
        request, "sessions", attention, selection=selection, listed=listed, page=shown, opened=opened, log=log
    )


def _named(request: PageRequest) -> SessionRef:
    form = request.body(_Named)
    return SessionRef(form.id, repo=form.repo)
