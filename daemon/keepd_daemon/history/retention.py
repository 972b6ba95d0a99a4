"""`history_retention_days`: which conversations expire, and which expired ones an import restores."""

import functools
import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.history.archive import file_name
from keepd_daemon.history.erasure_targets import ErasureTarget
from keepd_daemon.history.service import History
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.project import Project, create_home_project

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

RETENTION_KEY = "history_retention_days"
_DAY_SECONDS = 86_400

# Given a project's id and last path, returns the time before which its conversations expire, or 0.
type _CutoffGetter = Callable[[ProjectId, str], float]


class Retention:
    def __init__(self, history: History, registry: Registry, writer: Writer) -> None:
        self._history, self._registry, self._writer = history, registry, writer

    def list_expired(self, asker: Project) -> list[ErasureTarget]:
        return self._list_ended_before(functools.cache(partial(_find_cutoff, asker)))

    def count_expiring(self, asker: Project, days: int | None, is_global: bool) -> int:
        """Count the conversations that would expire if the setting became `days`. None unsets it."""
        if days is None and not is_global:
            days = load_config(asker, REQUEST_WAIT, global_only=True).settings.history_retention_days

        def get_cutoff(project_id: ProjectId, directory: str) -> float:
            if is_global:
                project = find_project_by_id(asker, project_id, directory)
                is_affected = (
                    not project or load_config(project, REQUEST_WAIT).sources.get(RETENTION_KEY) != "project"
                )
            else:
                is_affected = project_id == asker.id
            return _compute_cutoff(days or 0) if is_affected else 0

        return len(self._list_ended_before(functools.cache(get_cutoff), include_stubs=False)) if days else 0

    def restore_expired(self, conversation_ids: Iterable[str]) -> None:
        """Delete the files of `conversation_ids`, so that an import reads their transcripts again."""
        if names := list(map(file_name, conversation_ids)):

            def plan(transaction: Transaction) -> None:
                for name in names:
                    transaction.delete(self._history.archive / name)

            with self._history.rewrite_files(names):
                self._writer.commit(plan)

    def _list_ended_before(
        self, get_cutoff: _CutoffGetter, include_stubs: bool = True
    ) -> list[ErasureTarget]:
        def list_archived(cache: Cache) -> tuple[list[ErasureTarget], set[str]]:
            targets = []
            for project_id, directory in cache.catalog.rows(
                "SELECT repository, project FROM conversations WHERE host != '' GROUP BY repository"
            ):
                cutoff = get_cutoff(project_id, directory)
                condition = "repository = ? AND (listed OR has_stub) AND updated < ? ORDER BY number"
                targets += [
                    ErasureTarget.from_record(record)
                    for record in cache.catalog.records(condition, project_id, cutoff)
                    # 0.3.0 left the captures of the conversations that it expired.
                    if record.listed
                    or (include_stubs and record.is_legacy_stub and record.expired_end < cutoff)
                ]
            return targets, set(cache.catalog.column("SELECT id FROM conversations WHERE listed"))

        targets, archived_ids = self._history.use(list_archived) if self._history.exists else ([], set())
        archived_ids.update(target.conversation_id for target in targets)
        return targets + [
            ErasureTarget.from_state(state)
            for state in self._registry.list_stored()
            if state.id not in archived_ids and (state.snapshot or state.activity.requests)
            if state.last_event_at < get_cutoff(state.project_id, state.project)
        ]


def find_restorable(asker: Project, cache: Cache) -> dict[str, list[str]]:
    """Return the transcript paths of each expired conversation that the current retention allows."""
    get_cutoff, restorable = functools.cache(partial(_find_cutoff, asker)), {}
    for record in cache.catalog.records("has_stub AND host != ''"):
        header = record.header
        if record.expired_end >= get_cutoff(header.repository, header.project):
            paths = cache.catalog.list_transcript_paths(record.number)
            # One that went on after it expired would lose the turns whose transcript is missing.
            if not record.listed or all(
                os.path.exists(path) or os.path.exists(path.rpartition("#")[0]) for path in paths
            ):
                restorable[header.conversation] = paths
    return restorable


def _find_cutoff(asker: Project, project_id: ProjectId, directory: str) -> float:
    project = find_project_by_id(asker, project_id, directory)
    config = load_config(project or create_home_project(asker.home), REQUEST_WAIT, global_only=not project)
    return _compute_cutoff(config.settings.history_retention_days)


def _compute_cutoff(days: int) -> float:
    return time.time() - days * _DAY_SECONDS if days else 0
