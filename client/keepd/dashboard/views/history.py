"""History: past conversations by day, search as you type, and one conversation as a chat."""

from itertools import groupby

from msgspec import Struct
from starlette.responses import Response

from keepd.dashboard.pages import render
from keepd.dashboard.request import PAGE_SIZE, Done, Page, PageRequest, if_found
from keepd.dashboard.wording import day, short_path
from keepd_protocol.history import (
    Among,
    ConversationDigest,
    ConversationText,
    DigestHistory,
    ForgetHistory,
    ListHistory,
    PastConversation,
    SearchHistory,
    ShowHistory,
)
from keepd_protocol.hosts import KNOWN_HOSTS
from keepd_protocol.overview import ListAudiences, OutlineHistory

TURNS_PER_PAGE = 15
FILTERS = ("host", "branch", "file")


class Opened(Struct):
    text: ConversationText  # one page of it
    turn: int  # the one to show first


class _Named(Struct):
    conversation: str


def page(request: PageRequest) -> Response:
    query, offset = request.query, request.number("offset")
    words = query.get("q", "").strip()
    found = _find(request, words, offset)
    shown = found[:PAGE_SIZE]
    groups = groupby(shown, lambda past: "Best matches" if words else day(past.updated))
    opened = if_found(lambda: _open(request)) if "conversation" in query else None
    audiences = digest = None
    if isinstance(opened, Opened) and "keep" in query:
        audiences = if_found(lambda: request.ask(ListAudiences(), opened.text.project))
    elif isinstance(opened, Opened) and "digest" in query:
        digest = request.ask(DigestHistory(opened.text.conversation)).text
    return render(
        request,
        "history",
        groups=[(title, list(group)) for title, group in groups],
        page=Page(offset, len(found) > PAGE_SIZE),
        outline=request.ask(OutlineHistory(request.everywhere)),
        hosts=KNOWN_HOSTS,
        opened=opened,
        audiences=audiences,
        digest=digest,
    )


def digest(request: PageRequest) -> ConversationDigest:
    return request.ask(DigestHistory(request.query.get("conversation", "")))


def forget(request: PageRequest) -> Done:
    forgot = request.ask(ForgetHistory(request.body(_Named).conversation))
    return Done("The conversation is erased from history.", notes=[*map(short_path, forgot.unreachable)])


def _find(request: PageRequest, words: str, offset: int) -> list[PastConversation]:
    """One more than a page, if there is."""
    filters = {name: request.query.get(name, "").strip() for name in FILTERS}
    among = Among(all_projects=request.everywhere, **filters)
    if words:
        return [
            *request.ask(SearchHistory(request.query["q"], PAGE_SIZE + 1, among, offset, unfinished=True))
        ]
    return request.ask(ListHistory(among, PAGE_SIZE + 1, offset))


def _open(request: PageRequest) -> Opened:
    """The pages of a conversation are fixed, so that they do not move while it grows."""
    conversation = request.query["conversation"]
    total = request.ask(ShowHistory(conversation, 1)).total_turns
    turn = total if request.query.get("turn") == "last" else min(max(request.number("turn"), 1), total)
    first, half = turn - (turn - 1) % TURNS_PER_PAGE, TURNS_PER_PAGE // 2
    text = request.ask(ShowHistory(conversation, min(first + half, total), half))
    text.turns = [one for one in text.turns if one.turn >= first]
    return Opened(text, turn)
