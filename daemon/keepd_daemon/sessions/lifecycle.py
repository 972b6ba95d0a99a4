"""The state machine. Every change of a session's status is made here, and nothing here does I/O.

    start-agent, user-continued, a turn of a begin session     → in_progress
    wait-for-user                                              → waiting
    complete-agent, once no step is left                       → the workflow's closing status
    fail-agent                                                 → blocked
    finish, being superseded                                   → completed
    set-status                                                 → the status given

A superseded session still records steps, but only set-status moves it.
"""

from typing import assert_never

from msgspec import UNSET

from keepd_daemon.entries.json_file import Fields
from keepd_daemon.sessions import task_agents
from keepd_daemon.sessions.session import BEGIN, OPEN, Session
from keepd_daemon.sessions.workflows import built_in
from keepd_protocol import sessions as events
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.sessions import DEFAULT_USAGE_SOURCE, TASK_AGENTS, SessionEvent, Status, Usage, Workflow

USER = "User"
SYSTEM = "System"
_SUPERSEDED = "Superseded by "
_REOPENED = "Reopened after being superseded."
_BLOCKED = "BLOCKED:"


def new_fields(session_id: str, workflow: Workflow, task: str, project_path: str, now: str) -> Fields:
    fields: Fields = {
        "id": session_id,
        "task": task,
        "command": workflow.command,
        "project_path": project_path,
        "started_at": now,
        "status": "in_progress",
        "current_agent": None,
        "steps_completed": [],
        "steps_pending": list(workflow.steps),
        "steps_failed": [],
        "steps_waiting": [],
        "log": [],
    }
    if workflow.command == BEGIN:
        fields |= {"mode": "interactive", "turns": []}
    if workflow.closing != built_in(workflow.command).closing:
        fields["closing"] = workflow.closing  # so that it holds even if the definition changes
    return fields


def supersede(session: Session, successor: str, now: str) -> None:
    session.fields |= {"status": "completed", "current_agent": None}
    session.items("log").append(_row(now, SYSTEM, f"{_SUPERSEDED}new session {successor}."))


def is_superseded(session: Session) -> bool:
    """Told from the log, because that is the only mark that kon's own script leaves."""
    if session.is_open:
        return False
    latest = next(filter(is_status_row, reversed(session.loaded.log)), None)
    return latest is not None and latest.summary.startswith(_SUPERSEDED)


def is_status_row(row: events.Row) -> bool:
    """Whether the row only says that the session was superseded or reopened."""
    return row.agent == SYSTEM and row.summary.startswith((_SUPERSEDED, _REOPENED))


def set_model(fields: Fields, event: events.SetModel) -> bool:
    given = {"model": event.model, "model_id": event.model_id, "model_params": event.params}
    fields |= {f"orchestrator_{key}": value for key, value in given.items() if value not in ("", None)}
    return event != events.SetModel()


class Machine:
    """Applies one event to a session that has just been read."""

    def __init__(self, session: Session, now: str, window: int | None) -> None:
        self._session = session
        self._fields = session.fields
        self._now = now
        self._window = window  # of a task agent, in tokens
        self._late = is_superseded(session)

    def apply(self, event: SessionEvent) -> None:
        match event:
            case events.StartAgent():
                self._start(event)
            case events.CompleteAgent():
                self._complete(event)
            case events.FailAgent():
                self._fail(event)
            case events.LogTurn():
                self._log_turn(event)
            case events.PatchUsage():
                self._patch_usage(event)
            case events.WaitForUser():
                self._wait(event)
            case events.UserContinued():
                self._continue(event)
            case events.SetStatus():
                self._set_status(event)
            case events.Finish():
                self._finish(event)
            case events.SetTaskAgent():
                task_agents.remember(self._session, event)
            case events.ClearTaskAgents():
                task_agents.forget(self._session, event.scope)
            case events.SetModel():
                if set_model(self._fields, event):
                    self._fields["orchestrator_model_updated_at"] = self._now
            case _:
                assert_never(event)

    def _start(self, event: events.StartAgent) -> None:
        if self._late:
            self._log(SYSTEM, f"{event.agent} started after this session was superseded.")
            return
        self._leave("steps_pending", event.agent)
        self._fields["current_agent"] = event.agent
        self._move("in_progress")

    def _complete(self, event: events.CompleteAgent) -> None:
        session, agent = self._session, event.agent
        if repeats_last_step(session, agent):
            row = session.items("log")[-1]
            row["summary"] = event.summary
            if event.usage and not row.get("usage"):
                self._charge(row, event.usage)
                self._measure(agent, event.usage)
            return
        self._end_step(agent, "steps_completed")
        self._leave("steps_failed", agent)  # a retry has succeeded
        self._log(agent, event.summary, event.usage)
        self._measure(agent, event.usage)
        if not any(self._fields.get(key) for key in ("steps_pending", "steps_waiting", "steps_failed")):
            self._move(session.loaded.closing or built_in(session.loaded.command).closing)

    def _fail(self, event: events.FailAgent) -> None:
        loaded = self._session.loaded
        if repeats_last_step(self._session, event.agent) and loaded.steps_completed[-1:] == [event.agent]:
            self._fields["steps_completed"].pop()  # a hook counted it as done when it stopped
        self._leave("steps_failed", event.agent)
        self._end_step(event.agent, "steps_failed")
        summary = event.summary if event.summary.startswith(_BLOCKED) else f"{_BLOCKED} {event.summary}"
        self._log(event.agent, summary, event.usage)
        self._move("blocked")

    def _log_turn(self, event: events.LogTurn) -> None:
        self._log(event.agent, event.summary)
        if self._session.interactive:
            self._move("in_progress")
            if event.agent == USER:
                turns = self._session.items("turns")
                turns.append({"n": len(turns) + 1, "summary": event.summary})

    def _patch_usage(self, event: events.PatchUsage) -> None:
        rows = (row for row in reversed(self._fields.get("log") or []) if row.get("agent") == event.agent)
        row = next(rows, None)
        if row and event.usage:
            self._charge(row, event.usage)
        elif not row and event.summary:
            self._log(event.agent, event.summary, event.usage)

    def _wait(self, event: events.WaitForUser) -> None:
        if event.after == "milestone" and event.milestone is None:
            raise KeepdError(ErrorCode.INVALID, "--milestone N is required when --after milestone")
        if self._late:
            self._log(SYSTEM, f"Asked the user after this session was superseded: {event.summary}")
            return
        milestone = {} if event.milestone is None else {"milestone": event.milestone}
        checkpoint = {"summary": event.summary, "after": event.after, "ts": self._now, **milestone}
        self._fields |= {"current_agent": None, "checkpoint": checkpoint}
        self._join_once("steps_waiting", USER)
        self._move("waiting")

    def _continue(self, event: events.UserContinued) -> None:
        if self._fields.pop("checkpoint", None) is not None:
            self._leave("steps_pending", USER)
            self._join_once("steps_completed", USER)
        self._leave("steps_waiting", USER)
        self._log(USER, event.summary or "User approved — continuing.")
        self._move("in_progress")

    def _set_status(self, event: events.SetStatus) -> None:
        if event.status:
            self._fields["status"] = event.status
        if event.current_agent is not UNSET:
            self._fields["current_agent"] = event.current_agent
        if event.status == "completed":
            self._fields["current_agent"] = None
        if self._late and event.status in OPEN:
            self._log(SYSTEM, _REOPENED)

    def _finish(self, event: events.Finish) -> None:
        session = self._session
        if not session.is_open:
            message = f"session is not open: {session.id} (status={session.status[:40]!r})"
            raise KeepdError(ErrorCode.CONFLICT, message)
        self._fields["current_agent"] = None
        self._log(USER, event.summary or "Session closed by user.")
        self._move("completed")

    def _move(self, status: Status) -> None:
        if not self._late:
            self._fields["status"] = status

    def _end_step(self, agent: str, outcome: str) -> None:
        # Starting already took it off, and a second mention is a later step.
        if self._fields.get("current_agent") != agent:
            self._leave("steps_pending", agent)
        self._session.items(outcome).append(agent)
        self._fields["current_agent"] = None

    def _leave(self, key: str, name: str) -> None:
        if name in (self._fields.get(key) or []):
            self._fields[key].remove(name)

    def _join_once(self, key: str, name: str) -> None:
        if name not in self._session.items(key):
            self._fields[key].append(name)

    def _log(self, agent: str, summary: str, usage: Usage | None = None) -> None:
        row = _row(self._now, agent, summary)
        self._session.items("log").append(row)
        if usage:
            self._charge(row, usage)

    def _charge(self, row: Fields, usage: Usage) -> None:
        row["usage"] = (row.get("usage") or {}) | _tokens(usage)
        used = [row["usage"] for row in self._fields["log"] if row.get("usage")]
        totals = _tokens(Usage(_total(used, "input_tokens"), _total(used, "output_tokens")))
        self._fields["usage_totals"] = (self._fields.get("usage_totals") or {}) | totals

    def _measure(self, agent: str, usage: Usage | None) -> None:
        if usage and agent in TASK_AGENTS:
            task_agents.measure(self._session, agent, usage, self._window, self._now)


def repeats_last_step(session: Session, agent: str) -> bool:
    """A hook and the orchestrator both report a step. The row of a failure is never written over."""
    loaded = session.loaded
    is_last = bool(loaded.log) and loaded.log[-1].agent == agent
    return is_last and loaded.current_agent is None and agent not in loaded.steps_failed


def _row(now: str, agent: str, summary: str) -> Fields:
    return {"ts": now, "agent": agent, "summary": summary}


def _total(used: list[Fields], key: str) -> int:
    """A file written by hand may spell a number as a string."""
    return sum(int(float(usage.get(key) or 0)) for usage in used)


def _tokens(usage: Usage) -> Fields:
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "source": usage.source or DEFAULT_USAGE_SOURCE,
    }
