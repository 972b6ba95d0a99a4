"""Sessions as they are shown: one at a time or a page of them, and always without private text."""

import contextlib
import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from keepd_daemon.projects.repo_folder import every_repo_folder
from keepd_daemon.sessions.artifacts import list_artifacts
from keepd_daemon.sessions.index import FolderIndex, Head, by_change
from keepd_daemon.sessions.service import Sessions
from keepd_daemon.sessions.session import Session
from keepd_daemon.text.dates import in_utc
from keepd_daemon.text.privacy import public_text
from keepd_protocol import sessions as messages
from keepd_protocol.errors import ErrorCode, KeepdError

_Wanted = tuple[FolderIndex, set[str]]  # a folder, and the project paths that are wanted from it


def card(session: Session) -> messages.SessionCard:
    loaded = session.loaded
    shown = messages.SessionCard(
        id=session.id,
        repo=session.place.repo.name,
        project_path=loaded.project_path,
        task=loaded.task,
        command=loaded.command,
        status=session.status,
        started_at=in_utc(loaded.started_at),
        current_agent=loaded.current_agent,
        interactive=session.interactive,
        steps=list(_steps(session)),
        checkpoint=session.gate and replace(session.gate, ts=in_utc(session.gate.ts)),
        usage_totals=loaded.usage_totals,
        failure=_failure(session),
    )
    return _public(shown, messages.SessionCard)


def public_log(session: Session, latest: int = 0) -> list[messages.Row]:
    return _public(
        [replace(row, ts=in_utc(row.ts)) for row in session.loaded.log[-latest:]], list[messages.Row]
    )


def detail(session: Session, artifact_text: bool) -> messages.SessionDetail:
    return messages.SessionDetail(
        **msgspec.structs.asdict(card(session)),
        path=str(session.path),
        orchestrator_model=public_text(session.loaded.orchestrator_model),
        log=public_log(session),
        artifacts=list(list_artifacts(session.place, artifact_text)),
    )


def page(store: Sessions, request: messages.ListSessions) -> messages.SessionPage:
    sessions, counts, problems = _select(store, request)
    return messages.SessionPage([card(session) for session in sessions], counts, problems)


def public_files(store: Sessions, request: messages.ListSessions) -> list[dict[str, Any]]:
    """A page as it is stored, with keys that keepd does not know."""
    return [_filtered(session.fields | {"id": session.id}) for session in _select(store, request)[0]]


def _select(
    store: Sessions, request: messages.ListSessions
) -> tuple[Iterator[Session], dict[messages.Selection, int], list[str]]:
    if request.offset < 0 or not 0 <= request.limit <= messages.MAX_PAGE:
        raise KeepdError(
            ErrorCode.INVALID, f"A page has 0 to {messages.MAX_PAGE} sessions, from offset 0 or later."
        )
    folders = _wanted_folders(store, request.everywhere)
    active = [head for index, paths in folders for head in index.open_heads() if head.project_path in paths]
    waiting = [head for head in active if head.waiting_since is not None]
    blocked = [
        head for index, paths in folders for head in index.blocked_heads() if head.project_path in paths
    ]
    active += blocked * request.blocked_apart
    total = sum(index.count(paths) for index, paths in folders)
    counts: dict[messages.Selection, int] = {
        "all": total,
        "active": len(active),
        "past": total - len(active),
        "waiting": len(waiting),
    }
    if request.blocked_apart:
        counts["blocked"] = len(blocked)
    stop = min(request.offset + request.limit, total)
    heads: Iterable[Head]
    if request.selection == "waiting":
        heads = sorted(waiting, key=lambda head: (head.waiting_since, head.id))
    elif request.selection in ("active", "blocked"):
        heads = sorted(active if request.selection == "active" else blocked, key=by_change, reverse=True)
        heads = sorted(heads, key=lambda head: head.repo.name) if request.everywhere else heads
    else:
        heads = _latest_first(folders, request, stop)
    sessions = _read(itertools.islice(heads, min(request.offset, stop), stop))
    return sessions, counts, [text for index, _ in folders for text in index.problems()]


def _wanted_folders(store: Sessions, everywhere: bool) -> list[_Wanted]:
    scope = store.scope
    folders = every_repo_folder(store.project) if everywhere else scope.folders
    return [
        (
            index,
            {path for path in index.project_paths() if everywhere or scope.in_project(index.repo, path)},
        )
        for index in store.indexes.fresh(sorted(folders, key=lambda repo: repo.name))
    ]


def _latest_first(folders: list[_Wanted], request: messages.ListSessions, stop: int) -> Iterator[Head]:
    def wanted(head: Head) -> bool:
        return request.selection == "all" or not (head.is_open or (head.is_blocked and request.blocked_apart))

    for _, group in itertools.groupby(folders, lambda folder: request.everywhere and folder[0].repo.name):
        runs = [index.page(paths, wanted, stop) for index, paths in group]
        yield from heapq.merge(*runs, key=by_change, reverse=True)


def _read(heads: Iterable[Head]) -> Iterator[Session]:
    for head in heads:
        with contextlib.suppress(KeepdError):  # damaged just now; the next page names it
            if session := Session.read(head.place):
                yield session


def _failure(session: Session) -> str:
    rows = reversed(session.loaded.log if session.status == "blocked" else [])
    return next((row.summary for row in rows if row.agent in session.loaded.steps_failed), "")


def _steps(session: Session) -> Iterator[messages.Step]:
    loaded = session.loaded
    if session.interactive:
        yield from (messages.Step(turn.summary, "done") for turn in loaded.turns)
        return
    yield from (messages.Step(name, "done") for name in loaded.steps_completed)
    yield from (messages.Step(name, "failed") for name in loaded.steps_failed)
    if loaded.current_agent:
        yield messages.Step(loaded.current_agent, "active")
    pending = list(loaded.steps_pending)
    for name in loaded.steps_waiting:
        if name in pending:
            pending.remove(name)  # it stays pending until the user answers, but is one step
        yield messages.Step(name, "waiting")
    yield from (messages.Step(name, "pending") for name in pending)


def _public[T](value: T, kind: type[T]) -> T:
    """Every string is filtered, so that no field can be forgotten."""
    return msgspec.convert(_filtered(msgspec.to_builtins(value)), kind)


def _filtered(value: Any) -> Any:
    if isinstance(value, dict):
        return {public_text(key): _filtered(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_filtered(item) for item in value]
    return public_text(value) if isinstance(value, str) else value
