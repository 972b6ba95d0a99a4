"""The erasure participants for what hooks capture beside history: snapshots, handoffs and the two logs."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial

from msgspec.structs import replace

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import owner_of
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.erasure.participant import (
    ConversationErasure,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.history.traces import hash_file_name, hash_prefix
from keepd_daemon.memory.attribution import compute_hash, read_attributions
from keepd_daemon.memory.corrections import QUEUE_NAME, without_corrections
from keepd_daemon.memory.observations import parse_observations
from keepd_daemon.memory.saving import Saver
from keepd_daemon.memory.snapshots import list_snapshot_owners
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.record import read_record, update_record
from keepd_protocol.context import Correction

_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\d-observations\.md")
_SNAPSHOT_NAME = re.compile(r"\d.*(?<!-observations)\.md")
_HANDOFF_NAME = re.compile(r".*-handoff-.*\.md")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_SECONDS = 86_400
# A hook's clock and a transcript's differ by up to this much.
_MARGIN_SECONDS = 2

type _TimeSpans = list[tuple[float, float]]


class CaptureErasure(ErasureParticipant, ABC):
    """A purge reaches these files through the memory's own `list_copies`."""

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, ConversationErasure):
            return ErasurePlan()

        def stage(transaction: Transaction) -> None:
            for project in request.capture_projects:
                self.stage_removal(transaction, request, project)

        return ErasurePlan(stage=stage)

    @abstractmethod
    def stage_removal(self, transaction: Transaction, request: ConversationErasure, project: Project) -> None:
        """Stage the removal of what the conversations of `request` left in `project`."""


class SnapshotErasure(CaptureErasure):
    def __init__(self, registry: Registry, saver: Saver) -> None:
        self._registry, self._saver = registry, saver

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        """A fork's current snapshot is rewritten in place, which keeps the user's notes in it."""
        removal = super().plan_erasure(request)
        if not isinstance(request, ConversationErasure):
            return removal
        rewrites = [
            self._saver.snapshot_plan(fork.project, state, git_wait=0)
            for fork in request.forks
            if fork.project and fork.project.enabled and fork.activity
            if (state := self._registry.peek(fork.conversation_id)) and state.snapshot
        ]

        def stage(transaction: Transaction) -> None:
            for rewrite in rewrites:
                rewrite(transaction)
            removal.stage(transaction)

        return ErasurePlan(stage=stage)

    def stage_removal(self, transaction: Transaction, request: ConversationErasure, project: Project) -> None:
        states = map(self._registry.peek, request.affected_ids)
        current_paths = {state.snapshot for state in states if state and request.is_deferred}
        for path in find_snapshots(project, request.affected_ids):
            if str(path) not in current_paths and not transaction.pending(path):
                transaction.delete(path)


class HandoffErasure(CaptureErasure):
    def stage_removal(self, transaction: Transaction, request: ConversationErasure, project: Project) -> None:
        owners = set(map(owner_of, request.affected_ids))
        for path in _list_files(project, ".handoffs", _HANDOFF_NAME):
            if path.name.partition("-handoff-")[2].removesuffix(".md") in owners:
                transaction.delete(path)


class ToolLogErasure(CaptureErasure):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def stage_removal(self, transaction: Transaction, request: ConversationErasure, project: Project) -> None:
        spans = [span for traces in request.traces.values() for span in traces.time_spans]
        # One more day on each side allows for a change of time zone.
        day_ranges = {
            (_format_time(start - _DAY_SECONDS)[:10], _format_time(end + _DAY_SECONDS)[:10])
            for start, end in spans
        }
        for path in _list_files(project, "sessions", _LOG_NAME):
            day = path.name[:10]
            if any(first <= day <= last for first, last in day_ranges):
                transaction.edit_text(path, partial(self._remove_rows, request, project, day))

    def _remove_rows(self, request: ConversationErasure, project: Project, day: str, text: str) -> str:
        attributions = read_attributions(project.home, day)
        erased_hashes = set(map(compute_hash, request.conversation_ids))
        is_unattributed_row_erased = self._create_heuristic(request, project, day)
        kept_counts: Counter[str] = Counter()
        kept_lines = []
        for line in text.split("\n"):
            row_hash = compute_hash(line)
            if owners := attributions.get(row_hash):
                # Two conversations can write the same row in the same second.
                kept_counts[row_hash] += 1
                other_count = sum(owner not in erased_hashes for owner in owners)
                is_erased = other_count < min(len(owners), kept_counts[row_hash])
            else:
                is_erased = is_unattributed_row_erased(line)
            if not is_erased:
                kept_lines.append(line)
        return "\n".join(kept_lines)

    def _create_heuristic(
        self, request: ConversationErasure, project: Project, day: str
    ) -> Callable[[str], bool]:
        """An unattributed row from an erased conversation's time is kept only if it matches another's."""
        spans = _format_spans([span for traces in request.traces.values() for span in traces.time_spans], day)
        own_hashes = {each for traces in request.traces.values() for each in traces.target_hashes}

        @cache
        def get_other_hashes() -> set[str]:
            others = [
                each.activity for each in self._registry.recent(project) if each.id not in request.traces
            ]
            return {
                *(hash_prefix(command) for other in others for command in (*other.checks, *other.failures)),
                *(hash_file_name(file) for other in others for file in other.files),
            }

        def is_erased(line: str) -> bool:
            for call in parse_observations(line):
                if any(start <= f"{day} {call.time}" <= end for start, end in spans):
                    hashes = {hash_prefix(call.target), hash_file_name(call.target)}
                    return bool(hashes & own_hashes) or not hashes & get_other_hashes()
            return False

        return is_erased


class CorrectionErasure(CaptureErasure):
    def stage_removal(self, transaction: Transaction, request: ConversationErasure, project: Project) -> None:
        erased_hashes = set(map(compute_hash, request.conversation_ids))
        request_hashes = {each for traces in request.traces.values() for each in traces.request_hashes}
        get_attributions = cache(partial(read_attributions, project.home))

        def is_erased(correction: Correction) -> bool:
            day = correction.time[:10]
            if _DAY.fullmatch(day) and (owners := get_attributions(day).get(compute_hash(correction.id))):
                return not erased_hashes.isdisjoint(owners)
            return hash_prefix(correction.text) in request_hashes

        for root in list_capture_roots(project):
            transaction.edit_text(root / QUEUE_NAME, partial(without_corrections, is_erased))
        handled = read_record(project).handled_corrections
        if (kept := [correction for correction in handled if not is_erased(correction)]) != handled:
            update_record(transaction, project, lambda record: replace(record, handled_corrections=kept))


def list_capture_roots(project: Project) -> list[StorePath]:
    """Return every directory in which `project` may have had captures, under any of its layouts."""
    return list(dict.fromkeys([*project.knowledge_roots, project.logs, project.personal, project.private]))


def find_snapshots(project: Project, conversation_ids: Collection[str]) -> Iterator[StorePath]:
    owners = set(map(owner_of, conversation_ids))
    for path in _list_files(project, "sessions", _SNAPSHOT_NAME):
        content = read_bytes(path) if os.path.isfile(path) else None
        if content and not owners.isdisjoint(list_snapshot_owners(content.decode(errors="replace"))):
            yield path


def _list_files(project: Project, directory_name: str, name_pattern: re.Pattern[str]) -> Iterator[StorePath]:
    for root in list_capture_roots(project):
        directory = root / directory_name
        yield from (directory / name for name in list_names(directory) if name_pattern.fullmatch(name))


def _format_spans(spans: _TimeSpans, day: str) -> list[tuple[str, str]]:
    """Return those that overlap `day`, in local time."""
    formatted = (
        (_format_time(start - _MARGIN_SECONDS), _format_time(end + _MARGIN_SECONDS)) for start, end in spans
    )
    return [(start, end) for start, end in formatted if start[:10] <= day <= end[:10]]


def _format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
