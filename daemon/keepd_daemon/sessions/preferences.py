"""What the caller's environment, and the store's `config.json` and `context_profile.json`, say."""

import contextlib
import math
from collections.abc import Iterable, Iterator

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.json_file import Fields, read_object, write_object
from keepd_daemon.projects.project import Project
from keepd_daemon.sessions.session import Session
from keepd_protocol.errors import KeepdError

CONFIG = "config.json"
PROFILE = "context_profile.json"
DEFAULT_THRESHOLD = 0.8


def task_window(project: Project, session: Session, budget: int | None = None) -> int | None:
    def candidates() -> Iterator[object]:
        yield budget
        yield project.caller.env.get("KON_TASK_CONTEXT_BUDGET")
        yield from stored(project, CONFIG, "task_context_budget")
        yield session.loaded.context_window_size
        yield from stored(project, PROFILE, "context_window_size")

    return next((int(number) for number in _numbers(candidates()) if number >= 1), None)


def refresh_threshold(project: Project, given: float | None) -> float:
    if given is not None:
        return given
    variable = _numbers([project.caller.env.get("KON_TASK_CONTEXT_THRESHOLD")])
    return min(1.0, max(0.1, next(variable, DEFAULT_THRESHOLD)))


def orchestrator_model(project: Project, session: Session) -> str | None:
    candidates = [
        session.loaded.orchestrator_model,
        *stored(project, PROFILE, "orchestrator_model"),
        project.caller.env.get("KON_ORCHESTRATOR_MODEL"),
        *stored(project, CONFIG, "orchestrator_model"),
    ]
    return next((name.strip() for name in candidates if isinstance(name, str) and name.strip()), None)


def update_profile(transaction: Transaction, project: Project, values: Fields) -> None:
    path = project.stores[0] / PROFILE
    write_object(transaction, path, (read_object(path, transaction) or {}) | values)


def stored(project: Project, name: str, key: str) -> Iterator[object]:
    """The key's value in each store. A damaged file says nothing, and `status` names it."""
    for store in project.stores:
        with contextlib.suppress(KeepdError):
            yield (read_object(store / name) or {}).get(key)


def preference_problems(project: Project) -> Iterator[KeepdError]:
    for path in (store / name for store in project.stores for name in (CONFIG, PROFILE)):
        try:
            read_object(path)
        except KeepdError as error:
            yield error


def _numbers(values: Iterable[object]) -> Iterator[float]:
    for value in values:
        with contextlib.suppress(ValueError):
            if math.isfinite(number := float(str(value))):
                yield number
