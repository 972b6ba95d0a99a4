"""Memory: search as you type, adding and mending entries, what `check` found, and the next briefing."""

from typing import Literal

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import render
from keepd.dashboard.request import PAGE_SIZE, Done, Page, PageRequest, if_found
from keepd.dashboard.wording import short_path
from keepd_protocol.context import Brief
from keepd_protocol.envelope import Request
from keepd_protocol.knowledge import Add
from keepd_protocol.overview import Browse, Lineage, ListAudiences, TraceEntry
from keepd_protocol.recall import Where
from keepd_protocol.review import Forget, ListForgotten, Restore
from keepd_protocol.upkeep import Check, Checked, Edit, ListVersions, StillRight, Version

_PANES: dict[str, Request] = {  # type: ignore[type-arg]
    "briefing": Brief(),
    "forgotten": ListForgotten(),
    "check": Check(),
    "add": ListAudiences(),
}


class Opened(Struct):
    lineage: Lineage
    versions: list[Version]


class _Named(Struct):
    id: str
    project: str


class _Undo(_Named):
    version: str = ""


class _Edit(_Named):
    title: str
    body: str
    reason: str = ""
    version: str = ""


class _Pin(_Named):
    pin: bool


class _New(Struct):
    project: str
    kind: str
    title: str
    body: str
    audience: Literal["team", "me", "global"]
    conversation: str = ""
    turn: int = 0


def page(request: PageRequest) -> Response:
    query, project, offset = request.query, request.main_project, request.number("offset")
    where = Where(
        kinds=(query["kind"],) if "kind" in query else (),
        since=query.get("since", ""),
        include_global="global" in query,
        sessions="history" in query,
    )
    found = request.ask(Browse(query.get("q", ""), PAGE_SIZE, offset, where), project.path)
    pane = "entry" if "entry" in query else request.choice("pane", tuple(_PANES))
    detail = if_found(
        lambda: _open(request, project.path) if pane == "entry" else request.ask(_PANES[pane], project.path)
    )
    rows = detail.concerns if isinstance(detail, Checked) else detail if isinstance(detail, list) else []
    return render(
        request,
        "memory",
        project=project,
        found=found,
        page=Page(offset, found.more),
        pane=pane,
        detail=detail,
        rows=Page.of(request, len(rows), parameter="row"),
    )


def add(request: PageRequest) -> Done:
    form = request.body(_New)
    new = Add(form.kind, form.title, form.body, conversation=form.conversation, turn=form.turn)
    if form.audience == "global":
        new.global_scope = True
    else:
        new.audience = form.audience
    added = request.ask(new, form.project)
    address = "" if form.conversation else request.go("/view/memory", project=form.project, entry=added.id)
    said = f"Added. {added.seen_by}" if added.created else "That entry was there already."
    return Done(said, address=address, notes=[short_path(added.warning)] * bool(added.warning))


def edit(request: PageRequest) -> Done:
    form = request.body(_Edit)
    edited = request.ask(
        Edit(form.id, form.title, form.body, reason=form.reason, version=form.version), form.project
    )
    return Done(short_path(edited.message), address=request.link("/view/memory", entry=edited.id, edit=""))


def pin(request: PageRequest) -> Done:
    form = request.body(_Pin)
    return Done(short_path(request.ask(Edit(form.id, pin=form.pin), form.project).message))


def undo(request: PageRequest) -> Done:
    form = request.body(_Undo)
    edited = request.ask(Edit(form.id, undo=True, version=form.version), form.project)
    return Done(short_path(edited.message), address=request.link("/view/memory", entry=edited.id))


def still_right(request: PageRequest) -> Done:
    form = request.body(_Named)
    quieted = request.ask(StillRight(form.id), form.project)
    return Done("Kept as it is." if quieted else "It was no longer listed.")


def forget(request: PageRequest) -> Done:
    form = request.body(_Named)
    request.ask(Forget(form.id), form.project)
    return Done("Forgotten. It is out of search and briefings.")


def restore(request: PageRequest) -> Done:
    form = request.body(_Named)
    request.ask(Restore(form.id), form.project)
    return Done("Restored.")


def _open(request: PageRequest, project: str) -> Opened:
    """An id from before an edit still leads to its entry."""
    asked = request.query["entry"]
    versions = if_found(lambda: request.ask(ListVersions(asked), project))
    if not isinstance(versions, list):
        versions = []  # such as a snapshot, which is searched but never edited
    ids = [version.id for version in versions]
    return Opened(request.ask(TraceEntry(ids[-1] if ids else asked, ids[:-1]), project), versions)
