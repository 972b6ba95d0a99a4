"""The briefing's section on open todos."""

from collections.abc import Iterator

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.sessions.todos import TodoFile
from keepd_daemon.text.cleaning import captured, one_line
from keepd_protocol.errors import KeepdError

MAX_OFFERED = 20
SECTION_TOKENS = 300


def open_todos(context: BriefingContext) -> Iterator[Section]:
    """Without their ids, which are long and may hold words that the text no longer shows."""
    try:
        todos = [todo for todo in TodoFile(str(context.project.base)).todos() if todo.status == "open"]
    except KeepdError as error:
        yield Section("Todos were not read; tell the user", Rank.ATTENTION, [f"- {error}"], 200)
        return
    texts = (one_line(captured(todo.text, 200)) for todo in todos[::-1][:MAX_OFFERED])
    lines = [f"- {marked(text)}" for text in texts if text]
    more = max(0, len(todos) - MAX_OFFERED)
    yield Section("Open todos, newest first", Rank.PENDING, lines, SECTION_TOKENS, more, own_labels=True)
