"""Erases captures that were out of reach, in a git stash or in a moved project, once they reappear."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.disk.reading import signature
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.erasure.participant import (
    ConversationErasure,
    ConversationTraces,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
    Fork,
)
from keepd_daemon.erasure.service import execute_plans
from keepd_daemon.history.captures import list_capture_roots
from keepd_daemon.hosts.events import EventKind
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.project import Project, create_home_project
from keepd_daemon.projects.stashes import is_stashed
from keepd_daemon.server.call import Call
from keepd_protocol.errors import KeepdError


class _DeferredErasure(Struct):
    project_id: str
    traces: dict[str, ConversationTraces]
    fork_ids: list[str]


class _DeferredErasures(State):
    erasures: list[_DeferredErasure] = []


class DeferredCaptureErasure(ErasureParticipant):
    def __init__(self, home: Home, writer: Writer, participants: Sequence[ErasureParticipant]) -> None:
        """`participants` hold the captures and the caches that derive from them."""
        self._path = home.state / "deferred-erasures.json"
        self._asker, self._writer, self._participants = create_home_project(home), writer, participants
        self._signatures: dict[str, object] = {}  # of each project's capture directories, at the last attempt
        self._lock = threading.Lock()
        self._project_ids: set[str] = set()
        with contextlib.suppress(KeepdError):
            self._project_ids = {erasure.project_id for erasure in self._read_erasures()}

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, ConversationErasure):
            return ErasurePlan()
        stashed = list(filter(_has_stashed_captures, request.capture_projects))
        traces = {name: replace(each, item_ids=set()) for name, each in request.traces.items()}
        fork_ids = [fork.conversation_id for fork in request.forks]
        added = [
            _DeferredErasure(project_id, traces, fork_ids)
            for project_id in (*request.unavailable_projects, *(project.id for project in stashed))
        ]

        def stage(transaction: Transaction) -> None:
            if added:
                self._write_erasures(transaction, [*self._read_erasures(transaction), *added])

        def list_unreachable(changed_paths: list[str]) -> Iterator[str]:
            for project in stashed:
                yield f"a git stash of {project.base}: keepd erases its snapshots and logs if it is applied"
            for path in request.unavailable_projects.values():
                yield f"snapshots and logs of the project that was at {path}, until keepd runs in it again"

        return ErasurePlan(stage=stage, list_unreachable=list_unreachable)

    def react(self, hook: HookCall) -> None:
        """Runs before the briefing, which would quote a snapshot that has just reappeared."""
        may_brief = hook.event.kind is EventKind.START or not hook.conversation.briefed
        if may_brief and self._project_ids and hook.project.id in self._project_ids:
            self._retry_erasures(hook.project)

    def erase_before_request(self, call: Call) -> None:
        """The first request in a moved project may read its captures before `poll` can find them."""
        with contextlib.suppress(KeepdError):  # `status` and `doctor` must work when writes fail
            if self._project_ids and call.project.id in self._project_ids:
                self._retry_erasures(call.project)

    def poll(self) -> None:
        for project_id in self._project_ids:
            if project := find_project_by_id(self._asker, ProjectId(project_id)):
                with contextlib.suppress(KeepdError):  # the writer has recorded the failure
                    self._retry_erasures(project)

    def _retry_erasures(self, project: Project) -> None:
        with self._lock:
            may_reappear = _has_stashed_captures(project)
            signatures = [signature(root / "sessions") for root in list_capture_roots(project)]
            if may_reappear and self._signatures.get(project.id) == signatures:
                return
            for erasure in self._read_erasures():
                if erasure.project_id == project.id:
                    self._retry_erasure(project, erasure, is_final=not may_reappear)
            self._signatures[project.id] = signatures

    def _retry_erasure(self, project: Project, erasure: _DeferredErasure, is_final: bool) -> None:
        request = ConversationErasure(
            project=project,
            traces=erasure.traces,
            capture_projects=(project,),
            forks=tuple(map(Fork, erasure.fork_ids)),
            is_deferred=True,
        )
        plans = [participant.plan_erasure(request) for participant in self._participants]

        def stage(transaction: Transaction) -> None:
            for plan in plans:
                plan.stage(transaction)

        preview = Transaction()
        stage(preview)
        if preview.operations:
            execute_plans(plans, lambda: self._writer.commit(stage))
        if is_final:
            self._writer.commit(
                lambda transaction: self._write_erasures(
                    transaction, [each for each in self._read_erasures(transaction) if each != erasure]
                )
            )

    def _read_erasures(self, transaction: Transaction | None = None) -> list[_DeferredErasure]:
        return (read_state(self._path, _DeferredErasures, transaction) or _DeferredErasures()).erasures

    def _write_erasures(self, transaction: Transaction, erasures: list[_DeferredErasure]) -> None:
        write_state(transaction, self._path, _DeferredErasures(erasures))
        transaction.on_commit(lambda: setattr(self, "_project_ids", {each.project_id for each in erasures}))


def _has_stashed_captures(project: Project) -> bool:
    directories = {
        os.path.relpath(root / "sessions", project.base) for root in (project.knowledge, project.memory)
    }
    repository = project.repository
    return repository is not None and any(
        is_stashed(repository, each) for each in directories if not each.startswith("../")
    )
