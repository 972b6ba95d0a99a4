"""Forgetting, restoring and purging entries of any store. Each store is changed as little as it allows."""

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.catalog import Catalog, create_purged_error, whole_id
from keepd_daemon.entries.tombstones import Forgotten, remove_alias, remove_tombstone
from keepd_daemon.erasure.service import ErasureService
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.dates import today
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Forget, Forgot, ListForgotten, Restore


class ForgetHandlers:
    def __init__(self, catalog: Catalog, erasure: ErasureService) -> None:
        self._catalog = catalog
        self._erasure = erasure

    def routes(self) -> list[Route]:
        return [
            route(Forget, self.forget),
            route(Restore, self.restore),
            route(ListForgotten, self.list_forgotten),
        ]

    def forget(self, call: Call, request: Forget) -> Forgot:
        if request.dry_run and not request.purge:
            raise KeepdError(ErrorCode.INVALID, "`--dry-run` requires `--purge`.", "Nothing was changed.")
        project = call.project
        found = self._catalog.find(project, self._catalog.shown_id(project, request.id))
        entry = found.entry
        if request.purge:
            if not request.dry_run and request.id.strip().lower() not in map(str.lower, found.ids):
                message = "A purge cannot be undone, so it needs the whole id."
                raise KeepdError(ErrorCode.INVALID, message, f"That is {entry.id}.")
            return self._erasure.purge_entry(call, found, request.dry_run)
        if found.purged:
            raise create_purged_error(entry.id)
        forget = self._erasure.plan_forget(project, found)

        def plan(transaction: Transaction) -> Forgot:
            forget(transaction)
            return Forgot(entry.id, entry.kind, "forgotten", entry.title, today())

        return call.commit(plan)

    def restore(self, call: Call, request: Restore) -> Forgot:
        project = call.project
        entry_id = whole_id(
            request.id, lambda: (gone.id for gone in self.list_forgotten(call, ListForgotten()))
        )
        found = self._catalog.find(project, self._catalog.shown_id(project, entry_id), prefer_forgotten=True)
        entry = found.entry
        if found.purged:
            raise create_purged_error(entry.id)
        if not found.forgotten:
            raise KeepdError(
                ErrorCode.CONFLICT, f"Entry {entry.id} is not forgotten.", "See `keepd forget --list`."
            )
        unmark = found.store.restore(project, found)

        def plan(transaction: Transaction) -> Forgot:
            unmark(transaction)
            remove_tombstone(transaction, project, entry.id, entry.scope)
            remove_alias(transaction, project, entry.id)
            return Forgot(entry.id, entry.kind, "restored", entry.title, today())

        return call.commit(plan)

    def list_forgotten(self, call: Call, request: ListForgotten) -> list[Forgot]:
        listed = [
            Forgot(gone.id, gone.kind, "purged" if gone.purged else "forgotten", gone.title, gone.date)
            for gone in Forgotten(call.project).tombstones
        ]
        for store in self._catalog.stores:
            listed = store.list_forgotten(call.project, listed)
        return listed
