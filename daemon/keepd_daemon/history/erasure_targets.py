"""Selects the conversations that `history forget` erases: archived, seen by hooks, or not yet imported."""

import contextlib
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.entries.tombstones import is_conversation_forgotten
from keepd_daemon.history import finding
from keepd_daemon.history.archive import SUFFIX, file_name, read_rows
from keepd_daemon.history.catalog import Record
from keepd_daemon.history.importing import Survey, Waiting
from keepd_daemon.history.service import History
from keepd_daemon.hook_priority import give_way
from keepd_daemon.hosts.transcripts.source import Transcript
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache


class ErasureTarget(Struct):
    conversation_id: str
    project_id: ProjectId
    directory: str  # of its project, when that was last seen
    host: str = ""
    transcripts: list[Transcript] = []  # those that an import would read

    @classmethod
    def from_record(cls, record: Record) -> ErasureTarget:
        header = record.header
        return cls(header.conversation, header.repository, header.project, header.host)

    @classmethod
    def from_state(cls, state: Conversation) -> ErasureTarget:
        return cls(state.id, state.project_id, state.project, state.host)


class TargetSelector:
    """For one request. It changes no file."""

    def __init__(self, history: History, registry: Registry, project: Project) -> None:
        self._history, self._registry, self._project = history, registry, project
        self.listing_errors: list[str] = []
        self.unattributed_errors: list[KeepdError] = []  # of unreadable archive files that may match

    def select_by_id(self, id_prefix: str) -> list[ErasureTarget]:
        """Transcripts are listed only if neither history nor the hooks know a matching conversation."""
        if state := self._registry.peek(id_prefix):
            targets = {state.id: ErasureTarget.from_state(state)}
        elif file_name(id_prefix) in self._list_unreadable() or self._is_forgotten(id_prefix):
            targets = {id_prefix: ErasureTarget(id_prefix, self._project.id, str(self._project.base))}
        else:
            targets = {state.id: ErasureTarget.from_state(state) for state in self._registry.recent()}
            if self._history.exists and (record := self._history.use(partial(finding.find, typed=id_prefix))):
                targets[record.header.conversation] = ErasureTarget.from_record(record)
        if not _match_prefix(id_prefix, targets):
            targets = {state.id: ErasureTarget.from_state(state) for state in self._registry.list_stored()}
            for record in (
                self._history.use(partial(_list_expired, id_prefix)) if self._history.exists else ()
            ):
                targets[record.header.conversation] = ErasureTarget.from_record(record)
            for waiting in self._list_waiting(all_projects=True, id_prefix=id_prefix):
                _add_transcript(targets, waiting)
        conversation_id = _match_prefix(id_prefix, targets)
        if conversation_id is None:
            return []
        # A copy of its file, such as one that a file synchronizer left after a conflict.
        for name, error in self._list_unreadable().items():
            if name != file_name(conversation_id) and f'"{conversation_id}"' in self._read_header_text(name):
                self.unattributed_errors.append(error)
        return [targets[conversation_id]]

    def select_ended_before(self, cutoff: float, project_id: ProjectId | None) -> list[ErasureTarget]:
        """Select from every project if `project_id` is None."""
        targets: dict[str, ErasureTarget] = {}
        end_times: dict[str, float] = {}
        for record in self._history.use(partial(_list_records, project_id)) if self._history.exists else ():
            targets[record.header.conversation] = ErasureTarget.from_record(record)
            end_times[record.header.conversation] = record.updated or record.expired_end
        for state in self._registry.list_stored():
            if project_id in (None, state.project_id) and state.id not in targets:
                targets[state.id], end_times[state.id] = ErasureTarget.from_state(state), state.last_event_at
        for waiting in self._list_waiting(all_projects=project_id != self._project.id):
            if project_id in (None, waiting.place.project.id):
                conversation_id = _add_transcript(targets, waiting)
                end_time = _read_end_time(waiting) if cutoff < float("inf") else 0
                end_times[conversation_id] = max(end_times.get(conversation_id, 0), end_time)
        for name, error in self._list_unreadable().items():
            conversation_id = name.removesuffix(SUFFIX)
            end_time = self._read_archived_end_time(name)
            end_times[conversation_id] = max(end_times.get(conversation_id, 0), end_time)
            if conversation_id in targets or end_time >= cutoff or self._registry.peek(conversation_id):
                continue
            if project_id and project_id in self._read_header_text(name):
                targets[conversation_id] = ErasureTarget(conversation_id, project_id, str(self._project.base))
            else:
                self.unattributed_errors.append(error)
        return [
            target
            for conversation_id, target in targets.items()
            if end_times[conversation_id] < cutoff and not self._is_erased(conversation_id)
        ]

    def _is_forgotten(self, conversation_id: str) -> bool:
        return is_conversation_forgotten(self._history.home, conversation_id)

    def _is_erased(self, conversation_id: str) -> bool:
        """A forgotten conversation that went on has new captures."""
        if not self._is_forgotten(conversation_id):
            return False
        state = self._registry.peek(conversation_id)
        return not (state and (state.snapshot or state.activity.requests))

    def _list_waiting(self, all_projects: bool, id_prefix: str = "") -> list[Waiting]:
        survey = Survey(
            self._history,
            self._registry,
            self._project,
            all_projects,
            include_excluded=True,
            id_prefix=id_prefix,
        )
        self.listing_errors = [
            f"{source.title} ({source.error})" for source in survey.sources if source.error
        ]
        return survey.waiting

    def _list_unreadable(self) -> dict[str, KeepdError]:
        return self._history.use(lambda cache: dict(cache.unreadable)) if self._history.exists else {}

    def _read_header_text(self, name: str) -> str:
        with contextlib.suppress(KeepdError):
            return (
                (read_bytes(self._history.archive / name) or b"").partition(b"\n")[0].decode(errors="replace")
            )
        return ""

    def _read_archived_end_time(self, name: str) -> float:
        with contextlib.suppress(KeepdError):
            return max((row.time for row in read_rows(self._history.archive / name)), default=0)
        return 0


def _list_records(project_id: ProjectId | None, cache: Cache) -> list[Record]:
    """In the order of indexing, so that each batch rewrites few segments."""
    if project_id is None:
        return cache.catalog.records("(listed OR has_stub) AND host != '' ORDER BY number")
    return cache.catalog.records("(listed OR has_stub) AND repository = ? ORDER BY number", project_id)


def _list_expired(id_prefix: str, cache: Cache) -> list[Record]:
    condition = "has_stub AND host != '' AND id >= ? AND id < ?"
    return cache.catalog.records(condition, id_prefix, f"{id_prefix}\U0010ffff")


def _add_transcript(targets: dict[str, ErasureTarget], waiting: Waiting) -> str:
    conversation_id, project = waiting.transcript.conversation, waiting.place.project
    target = ErasureTarget(conversation_id, project.id, str(project.base), waiting.host)
    targets.setdefault(conversation_id, target).transcripts.append(waiting.transcript)
    return conversation_id


def _read_end_time(waiting: Waiting) -> float:
    end_time = 0.0
    stream = waiting.source.gained(waiting.transcript, waiting.progress.position)
    for item in stream:
        give_way()
        end_time = max(end_time, item.time)
    if stream.problem or not (end_time or waiting.progress.told):
        return max(end_time, waiting.source.stamp(waiting.transcript)[1] / 1e9)
    return end_time


def _match_prefix(id_prefix: str, conversation_ids: Collection[str]) -> str | None:
    """Return the id that equals `id_prefix`, else the only one that starts with it."""
    matches = sorted(each for each in conversation_ids if each.lower().startswith(id_prefix.lower()))
    if len(matches) > 1 and id_prefix not in matches:
        message = f"Several conversations start with {id_prefix!r}, among them {', '.join(matches[:3])}."
        raise KeepdError(ErrorCode.INVALID, message, "Give more of the id.")
    return id_prefix if id_prefix in matches else next(iter(matches), None)
