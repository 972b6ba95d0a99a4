"""Now: who is waiting, and who is about to run out of context."""

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import attention_of, render
from keepd.dashboard.request import Done, Page, PageRequest
from keepd_protocol.context import Sync
from keepd_protocol.overview import ListConversations
from keepd_protocol.sessions import ListSessions

CARDS_PER_PAGE = 24
BLOCKED_SESSIONS = 3


class _Release(Struct):
    conversation: str
    project: str


def page(request: PageRequest) -> Response:
    attention = attention_of(request)
    measured = (live for live in attention.conversations if live.usage.percent is not None)
    fullest = max(measured, key=lambda live: live.usage.percent or 0, default=None)
    shown = Page.of(request, len(attention.conversations), CARDS_PER_PAGE)
    stuck = request.ask(ListSessions("blocked", request.everywhere, limit=BLOCKED_SESSIONS)).sessions
    return render(request, "now", attention, fullest=fullest, page=shown, stuck=stuck)


def release(request: PageRequest) -> Done:
    form = request.body(_Release)
    live = request.ask(ListConversations(), form.project)
    # A sync now would stand in for one that the agent may yet owe.
    if not any(one.usage.blocked and one.usage.conversation == form.conversation for one in live):
        return Done(problems=["This conversation is no longer blocked, so nothing was done."])
    synced = request.ask(Sync(form.conversation), form.project)
    said = ["Snapshot saved."] * bool(synced.snapshots) + ["The block is lifted."] * bool(synced.released)
    return Done(" ".join(said), synced.warnings)
