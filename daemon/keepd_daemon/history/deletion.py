"""Turns `history forget` and expired conversations into requests to `ErasureService`."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from keepd_daemon.conversations.lookup import find_conversation_project
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.disk.reading import signature
from keepd_daemon.entries.catalog import period_bounds
from keepd_daemon.erasure.participant import ConversationErasure, ConversationTraces, Fork
from keepd_daemon.erasure.service import ErasureService
from keepd_daemon.history import finding
from keepd_daemon.history.archive import file_name, read_rows
from keepd_daemon.history.erasure_targets import ErasureTarget, TargetSelector
from keepd_daemon.history.forks import ForkFinder
from keepd_daemon.history.places import Place
from keepd_daemon.history.retention import Retention
from keepd_daemon.history.service import History
from keepd_daemon.history.traces import collect_traces, open_transcripts
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.lookup import (
    create_missing_project,
    find_enclosing_project,
    find_occupant,
    find_project_by_id,
    get_project_path,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.server.call import Call
from keepd_daemon.text.credentials import masking_also
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.history import ForgetHistory, HistoryForgot

# A transaction keeps the files that it replaces in memory, and delays the hooks' writes.
CONVERSATIONS_PER_COMMIT = 200
BYTES_PER_COMMIT = 16 * 1024 * 1024
_UNREACHABLE = [
    "the hosts' own transcripts, and backups",
    "entries, summaries and sessions that were saved from it",
    "a snapshot that was committed or pulled; a pushed one, until the next push",
]


class ConversationDeleter:
    def __init__(
        self,
        history: History,
        registry: Registry,
        retention: Retention,
        erasure: ErasureService,
        flush_captures: Callable[[], None],
    ) -> None:
        self._history, self._registry, self._erasure = history, registry, erasure
        self._retention, self._flush_captures = retention, flush_captures
        self._expiry_lock = threading.Lock()

    def forget_conversations(self, call: Call, request: ForgetHistory) -> HistoryForgot:
        """A failed transcript source never prevents erasure. The reply names what it leaves unprotected."""
        id_prefix = request.conversation.strip()
        if bool(id_prefix) == bool(request.project or request.before):
            message = "Name a conversation, or else a project or a date."
            raise KeepdError(ErrorCode.INVALID, message, "Nothing was changed.")
        if not request.dry_run:
            self._flush_captures()
        project = find_enclosing_project(call.project, request.project) if request.project else call.project
        selector = TargetSelector(self._history, self._registry, project)
        if id_prefix:
            targets = selector.select_by_id(id_prefix)
        else:
            project_id: ProjectId | None = project.id
            if request.project and not project.base.is_dir():
                project_id = find_occupant(call.project, project, request.project, time.time)
            elif request.all_projects and not request.project:
                project_id = None
            cutoff = period_bounds(request.before)[0] if request.before else float("inf")
            targets = selector.select_ended_before(cutoff, project_id)
        if selector.listing_errors and not targets:
            hosts = ", ".join(selector.listing_errors)
            message = f"No conversation matches, but listing the transcripts failed for {hosts}."
            raise KeepdError(
                ErrorCode.NOT_FOUND, message, "Nothing was changed. Upgrade keepd, then forget again."
            )
        if id_prefix and not targets:
            raise finding.not_found(id_prefix)
        unreachable = [
            *_UNREACHABLE,
            *(
                f"a later import from {error}: forget again once it is listed"
                for error in selector.listing_errors
            ),
        ]
        file_errors = " ".join(error.message for error in selector.unattributed_errors)
        if request.dry_run:
            unreachable += [error.message for error in selector.unattributed_errors]
        else:
            unreachable += self._erase_targets(project, targets, expired=False)
            if file_errors:
                raise KeepdError(
                    ErrorCode.UNREADABLE,
                    f"Conversations forgotten: {len(targets):,}. Not erased, but may match: {file_errors}",
                    "Run `keepd history forget NAME` for each such NAME.jsonl, or repair it.",
                )
        return HistoryForgot([target.conversation_id for target in targets], list(dict.fromkeys(unreachable)))

    def expire_conversations(self, asker: Project) -> set[str]:
        """Return the ids of those that expired. One that goes on is archived from then on."""
        with self._expiry_lock:
            if not self._retention.list_expired(asker):
                return set()
            self._flush_captures()  # a turn that is not archived yet may keep its conversation
            targets = self._retention.list_expired(asker)
            self._erase_targets(asker, targets, expired=True)
        return {target.conversation_id for target in targets}

    def _erase_targets(self, asker: Project, targets: list[ErasureTarget], expired: bool) -> list[str]:
        """Return descriptions of the copies that remain."""
        fork_finder = ForkFinder(
            self._history, self._registry, asker, {each.conversation_id for each in targets}
        )
        targets_by_project = defaultdict(list)
        for target in targets:
            targets_by_project[target.project_id].append(target)
        unreachable: list[str] = []
        for project_targets in targets_by_project.values():
            for batch in self._split_into_batches(project_targets):
                self._history.check_running()
                request = self._build_request(asker, batch, None if expired else fork_finder, unreachable)
                unreachable += self._erasure.erase_conversations(request)
        return unreachable

    def _split_into_batches(self, targets: Iterable[ErasureTarget]) -> Iterator[list[ErasureTarget]]:
        batch: list[ErasureTarget] = []
        byte_count = 0
        for target in targets:
            if len(batch) == CONVERSATIONS_PER_COMMIT or byte_count >= BYTES_PER_COMMIT:
                yield batch
                batch, byte_count = [], 0
            batch.append(target)
            file_signature = signature(self._history.archive / file_name(target.conversation_id))
            byte_count += file_signature.size if file_signature else 0
        yield batch

    def _build_request(
        self,
        asker: Project,
        targets: list[ErasureTarget],
        fork_finder: ForkFinder | None,
        unreachable: list[str],
    ) -> ConversationErasure:
        """`fork_finder` is None for expiry, which leaves forks whole. Adds read errors to `unreachable`."""
        traces: dict[str, ConversationTraces] = {}
        fork_ids: set[str] = set()
        directories = {targets[0].project_id: targets[0].directory}
        for target in targets:
            conversation_id, state = target.conversation_id, self._registry.peek(target.conversation_id)
            rows = read_rows(self._history.archive / file_name(conversation_id))
            paths = [
                *(row.progress.transcript for row in rows if row.progress),
                *(transcript.path for transcript in target.transcripts),
                state.transcript if state else "",
            ]
            reader = open_transcripts(conversation_id, target.host, paths, asker.caller.env)
            own = traces[conversation_id] = collect_traces(
                rows, reader.read_items() if fork_finder else (), state
            )
            unreachable += [f"a later import of a fork of the unreadable {error}" for error in reader.errors]
            if fork_finder:
                own_fork_ids, inherited_ids = fork_finder.find_forks(conversation_id, reader, own)
                fork_ids |= own_fork_ids
                own.item_ids -= inherited_ids
        for state in filter(None, map(self._registry.peek, (*traces, *fork_ids))):
            directories |= state.former_projects | {state.project_id: state.worktree}
        find_project = cache(
            lambda project_id: find_project_by_id(asker, project_id, directories[project_id])
        )
        index = read_index(asker.home).projects
        item_ids = {each for own in traces.values() for each in own.item_ids}
        return ConversationErasure(
            project=find_project(targets[0].project_id)
            or create_missing_project(asker, targets[0].project_id, targets[0].directory),
            traces=traces,
            capture_projects=tuple(filter(None, map(find_project, directories))),
            unavailable_projects={
                project_id: get_project_path(asker, project_id, directory)
                for project_id, directory in directories.items()
                if not find_project(project_id) and project_id in index and index[project_id].is_enabled
            },
            forks=tuple(map(partial(self._build_fork, asker, fork_finder, item_ids), fork_ids))
            if fork_finder
            else (),
            expired=fork_finder is None,
        )

    def _build_fork(self, asker: Project, fork_finder: ForkFinder, item_ids: set[str], fork_id: str) -> Fork:
        state = self._registry.peek(fork_id)
        project = find_conversation_project(asker, state) if state else None
        if not (state and project):  # without its settings, no text can be masked
            return Fork(fork_id)
        settings = Place(project).settings
        with masking_also(lambda: settings.secret_patterns):
            return Fork(fork_id, project, fork_finder.build_activity(state, item_ids))
