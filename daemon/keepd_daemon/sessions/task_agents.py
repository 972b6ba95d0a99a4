"""Subagents that are resumed across milestones, and the rule for when to start fresh ones."""

from keepd_daemon.entries.json_file import Fields
from keepd_daemon.sessions.session import Session, TaskContext
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.sessions import TASK_AGENTS, SetTaskAgent, Usage


def remember(session: Session, event: SetTaskAgent) -> None:
    if event.agent not in TASK_AGENTS:
        raise KeepdError(ErrorCode.INVALID, f"agent must be one of {', '.join(TASK_AGENTS)}")
    if not event.task_id.strip():
        raise KeepdError(ErrorCode.INVALID, "task_id must be non-empty")
    scopes = _table(session, "task_agents")
    scopes[event.scope] = (scopes.get(event.scope) or {}) | {event.agent: event.task_id.strip()}


def forget(session: Session, scope: str) -> None:
    scopes = _table(session, "task_agents")
    scopes.pop(scope, None)
    if not scopes:
        del session.fields["task_agents"]


def measure(session: Session, agent: str, usage: Usage, window: int | None, now: str) -> None:
    tokens = usage.input_tokens + usage.output_tokens
    share = (
        {"context_window_size": window, "usage_percent": round(100 * tokens / window, 2)} if window else {}
    )
    _table(session, "task_context")[agent] = {"tokens": tokens, "source": "transcript", **share, "ts": now}
    if window and not session.loaded.context_window_size:
        session.fields["context_window_size"] = window


def refresh_is_due(session: Session, scope: str, window: int | None, threshold: float) -> bool:
    for agent in session.loaded.task_agents.get(scope, {}):
        context = session.loaded.task_context.get(agent, TaskContext())
        tokens = _last_usage(session, agent) if context.tokens is None else context.tokens
        # Rounded, because 100 * 0.55 is a little more than 55.
        if context.usage_percent is not None and context.usage_percent >= round(100 * threshold, 6):
            return True
        if window and tokens and tokens >= round(window * threshold, 6):
            return True
    return False


def _last_usage(session: Session, agent: str) -> int:
    used = (row.usage for row in reversed(session.loaded.log) if row.agent == agent and row.usage)
    return next((usage.total_tokens or usage.input_tokens + usage.output_tokens for usage in used), 0)


def _table(session: Session, key: str) -> Fields:
    table: Fields = session.fields.get(key) or {}
    session.fields[key] = table
    return table
