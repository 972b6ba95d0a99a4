"""Where the open session stands: for the briefing, and for the guard, which forces no turn at a gate."""

import contextlib
from collections.abc import Iterator
from concurrent import futures

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.projects.project import Project
from keepd_daemon.sessions import views
from keepd_daemon.sessions.index import SessionIndexes
from keepd_daemon.sessions.service import Sessions
from keepd_daemon.sessions.session import Session
from keepd_daemon.sessions.store import log_id
from keepd_daemon.text.cleaning import captured, one_line, shorten
from keepd_protocol.errors import KeepdError
from keepd_protocol.sessions import SessionCard

SECTION_TOKENS = 350
LATEST_ROWS = 3
# Enough for a first reading to get through the newest sessions.
FIRST_READING_WAIT = 0.2


class SessionSummary:
    def __init__(self, indexes: SessionIndexes) -> None:
        self._indexes = indexes
        self._reader = futures.ThreadPoolExecutor(1, "session-index")

    def at_gate(self, project: Project) -> bool:
        with contextlib.suppress(KeepdError):
            session = self._open_session(project)
            return bool(session and session.gate)
        return False

    def runs_kon(self, project: Project) -> bool:
        with contextlib.suppress(KeepdError):
            session = self._open_session(project)
            return bool(session and views.card(session).command.startswith("/kon:"))
        return False

    def sections(self, context: BriefingContext) -> Iterator[Section]:
        session = self._open_session(context.project)
        if session and log_id(session.id) not in Forgotten(context.project).hidden:
            card = views.card(session)
            rows = [f"- {row.agent}: {_line(row.summary)}" for row in views.public_log(session, LATEST_ROWS)]
            lines = [f"{card.id} ({card.command}): {_line(card.task)}", *_waits_for(card), *rows]
            yield Section("Open session", Rank.FOCUS, [one_line(line) for line in lines], SECTION_TOKENS)

    def _open_session(self, project: Project) -> Session | None:
        store = Sessions(self._indexes, project)
        if not store.has_sessions():
            return None
        quick = store.is_quick()
        if not quick:
            futures.wait([self._reader.submit(store.open_heads)], FIRST_READING_WAIT)
        heads = store.open_heads(wait=quick)
        return Session.read(heads[0].place) if heads else None


def _waits_for(card: SessionCard) -> Iterator[str]:
    pending = [step.name for step in card.steps if step.state == "pending"]
    if gate := card.checkpoint:
        after = gate.after if gate.milestone is None else f"{gate.after} {gate.milestone}"
        yield f"It is waiting for the user, after {after}: {_line(gate.summary)}"
        yield "Start no agent until the user answers."
    elif card.status == "waiting":
        yield "It is waiting for the user to continue or finish it."
    elif card.current_agent:
        yield f"It is waiting for {card.current_agent}, who was started."
    elif card.interactive:
        yield "It stays open until it is finished; every turn reuses its id."
    if pending:
        yield f"Steps to come: {shorten(', '.join(pending), 300)}"


def _line(text: str) -> str:
    return captured(one_line(text), 200)
