"""The review inbox: the list, one item in full, and decisions on one or many."""

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import render
from keepd.dashboard.request import Done, Page, PageRequest, if_found
from keepd.dashboard.wording import plural, short_path
from keepd_protocol.overview import OutlineReview
from keepd_protocol.review import Action, Decide, Decision, EditReview, ReviewItem, ShowReview

TABS = ("pending", "deferred")
_OUTCOMES = {
    "approve": "approved",
    "project-only": "kept for the project only",
    "defer": "deferred",
    "reject": "rejected",
}


class Row(Struct):
    project: str
    item: ReviewItem


class _Choices(Struct, kw_only=True):
    scope: str = ""
    slug: str = ""
    overwrite: bool = False
    reason: str = ""


class _Decisions(_Choices):
    action: Action
    items: list[str] = []  # each an id, a space, and its project
    drafts: dict[str, _Choices] = {}  # in a batch: what was chosen in an item's own pane


def page(request: PageRequest) -> Response:
    rows: dict[str, Row] = {}
    problems: list[str] = []
    for project in request.in_view:
        inbox = request.ask(OutlineReview(), project.path)
        problems += inbox.problems
        for item in inbox.items:
            rows.setdefault(item.id, Row(project.path, item))  # projects may share a workspace
    oldest_first = sorted(rows.values(), key=lambda row: row.item.proposed_at)
    by_tab = {name: [row for row in oldest_first if row.item.state == name] for name in TABS}
    tab = request.choice("show", TABS)
    listed, shown = by_tab[tab], Page.of(request, len(by_tab[tab]))
    # The first item is shown unasked. Its id then goes into the page's address, so that no live update
    # can put another item under a finger that is about to approve.
    first = next((row.item.id for row in shown.cut(listed)), "")
    wanted = request.query.get("item") or request.query.get("first") or first
    # An editor stays with its item, even when an edit from elsewhere gives that a new id.
    edited = (row for row in rows.values() if row.item.key == request.query.get("edit"))
    row = rows.get(wanted) or next(edited, None)
    wanted = row.item.id if row else wanted
    opened = if_found(lambda: request.ask(ShowReview(wanted), row.project)) if row else None
    position = listed.index(row) if row in listed else 0
    others = [other.item.id for other in listed if other is not row]
    return render(
        request,
        "review",
        tab=tab,
        by_tab=by_tab,
        page=shown,
        problems=list(dict.fromkeys(problems)),
        wanted=wanted,
        opened=opened,
        project=row.project if row else "",
        following=others[min(position, len(others) - 1)] if others else "",
    )


def decide(request: PageRequest) -> Done:
    form = request.body(_Decisions)
    by_project: dict[str, list[Decision]] = {}
    for item in form.items:
        (item_id, _, project), chosen = item.partition(" "), form.drafts.get(item, form)
        scope = chosen.scope if form.action == "approve" else ""
        decision = Decision(item_id, form.action, scope, chosen.slug.strip(), chosen.overwrite, chosen.reason)
        by_project.setdefault(project, []).append(decision)
    results = [one for project, batch in by_project.items() for one in request.ask(Decide(batch), project)]
    done = [short_path(result.message) for result in results if not result.error]
    problems = [short_path(result.error.message) for result in results if result.error]
    summary = f"{plural(len(done), 'item')} {_OUTCOMES[form.action]}."
    return Done(summary if len(done) > 1 else "".join(done), problems)


def edit(request: PageRequest) -> Done:
    fields = request.body(dict[str, str])
    item_id, project = fields.pop("id", ""), fields.pop("project", "")
    item = request.ask(EditReview(item_id, fields=fields), project)
    said = "Nothing was changed." if item.id == item_id else "Edited. It still waits for your decision."
    return Done(
        said, address=request.link(path="/view/review", item=item.id, show=item.state, edit="", first="")
    )
