"""Removing the items of a 0.3.0 archive that readers exclude, such as turns copied from another host."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from keepd_daemon.conversations.activity import activity_of
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.history.archive import Header, decoded, file_name, item_id
from keepd_daemon.history.captures import find_snapshots
from keepd_daemon.history.catalog import remove_rows
from keepd_daemon.history.facts import convert_to_facts
from keepd_daemon.history.guarded_source import create_source
from keepd_daemon.history.service import History
from keepd_daemon.hook_priority import give_way
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.project import create_home_project
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache


class ExcludedItemMigration:
    def __init__(self, history: History, registry: Registry, clear_caches: Callable[[], None]) -> None:
        self._history, self._registry, self._clear_caches = history, registry, clear_caches

    def generate_plans(self) -> MigrationPlans:
        if not self._history.exists:
            return
        affected, source_errors = self._history.use(self._find_affected_conversations)
        for header, excluded_ids in affected:
            yield from self._migrate_conversation(header, excluded_ids)
        if source_errors:
            raise KeepdError(ErrorCode.UNREADABLE, f"Listing excluded items failed: {source_errors[0]}.")
        yield lambda _: None  # records the migration even if no conversation was affected

    def _find_affected_conversations(self, cache: Cache) -> tuple[list[tuple[Header, set[str]]], list[str]]:
        """Return each affected conversation with its excluded ids, and the errors of transcript sources."""
        affected, source_errors = [], []
        for record in cache.catalog.records("listed"):
            self._history.check_running()
            give_way()
            if source := create_source(record.header.host):
                with open(cache.archive / file_name(record.header.conversation), "rb") as file:
                    rows = [row for row, _ in decoded(file) if row]
                paths = {row.progress.transcript for row in rows if row.progress}
                excluded_ids = {item_id(key) for path in paths for key in source.list_excluded_keys(path)}
                if any(row.id in excluded_ids for row in rows):
                    affected.append((record.header, excluded_ids))
                elif source.error:
                    source_errors.append(source.error)
        if affected:
            self._history.drop_cache()  # a briefing must not read it before the rows are removed
        return affected, source_errors

    def _migrate_conversation(self, header: Header, excluded_ids: set[str]) -> MigrationPlans:
        project = find_project_by_id(
            create_home_project(self._history.home), header.repository, header.project
        )
        path = self._history.archive / file_name(header.conversation)
        lines = (read_bytes(path) or b"").splitlines()[1:]
        old_rows = [row for row, _ in decoded(lines) if row and not row.subagent]
        affects_snapshot = any(row.id in excluded_ids for row in old_rows)
        with self._registry.hold(header.conversation) as conversation:
            if conversation and affects_snapshot:
                facts = convert_to_facts(row for row in old_rows if row.id not in excluded_ids)
                previous, activity = conversation.activity, activity_of(facts, "")
                later = min(previous.later, len(activity.requests))
                conversation.activity = replace(activity, sync=previous.sync, later=later)
                conversation.snapshot, conversation.unsaved_work = None, True

        def plan(transaction: Transaction) -> None:
            if content := transaction.read(path):
                transaction.write(path, remove_rows(content, lambda row: row.id in excluded_ids))
            if affects_snapshot:
                for snapshot in find_snapshots(project, [header.conversation]) if project else ():
                    transaction.delete(snapshot)
                self._registry.save(transaction, header.conversation)

        with self._history.rewrite_files([path.name]):
            yield plan
            self._clear_caches()
