"""Rendering a view inside the frame that all of them share."""

import jinja2
from msgspec import Struct
from starlette.responses import HTMLResponse

from keepd.dashboard import chart, chat, markup, wording
from keepd.dashboard.request import PageRequest
from keepd.history_text import item_words
from keepd_protocol.errors import KeepdError
from keepd_protocol.overview import BLOCKED, ListConversations, ListProjects, LiveConversation
from keepd_protocol.sessions import ListSessions, Selection

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("keepd.dashboard"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS = (
    *(wording.ago, wording.clock, wording.host_name, wording.plural, wording.short_path, wording.tokens),
    *(markup.diff_lines, markup.markdown, chart.draw, chat.parts, item_words, wording.day),
)
_templates.filters.update({function.__name__: function for function in _FILTERS})
_templates.tests["error"] = lambda value: isinstance(value, KeepdError)


class Attention(Struct):
    """What the navigation counts, on every page."""

    conversations: list[LiveConversation]
    sessions: dict[Selection, int]
    pending: int

    @property
    def blocked(self) -> int:
        return sum(live.state == BLOCKED for live in self.conversations)


def attention_of(request: PageRequest) -> Attention:
    # In the whole list, an item that projects share counts for only the first of them.
    projects = request.ask(ListProjects()) if request.chosen else request.projects
    return Attention(
        request.ask(ListConversations(request.everywhere)),
        request.ask(ListSessions(everywhere=request.everywhere, limit=0, blocked_apart=True)).counts,
        sum(project.pending for project in projects),
    )


def render(
    request: PageRequest, view: str, attention: Attention | None = None, **context: object
) -> HTMLResponse:
    template = _templates.get_template(f"{view}.html")
    return HTMLResponse(
        template.render(context, request=request, attention=attention or attention_of(request))
    )


def render_error(request: PageRequest, error: KeepdError, status: int) -> HTMLResponse:
    """It asks the daemon nothing."""
    template = _templates.get_template("error.html")
    return HTMLResponse(template.render(request=request, attention=None, error=error), status)
