"""Named migrations of keepd's own state, applied once and recorded in `migrations.json`."""

import logging
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_protocol.errors import KeepdError

type MigrationPlans = Generator[Plan[object]]

log = logging.getLogger(__name__)


class Migration(NamedTuple):
    """Each plan that `generate_plans` yields is one commit. `name` is recorded after the last.

    Plans must be idempotent: after a crash or an error, the next start runs the migration from its beginning.
    A migration that yields no plan is not recorded, so it also covers state that is restored later.
    """

    name: str
    generate_plans: Callable[[], MigrationPlans]
    is_repeatable: bool = (
        False  # never recorded: it deletes its input, which a restored backup may bring back
    )


class _AppliedMigrations(State):
    names: list[str] = []


class Migrator:
    def __init__(self, state_directory: StorePath, writer: Writer) -> None:
        self._path = state_directory / "migrations.json"
        self._writer = writer
        self._lock = threading.Lock()
        self._attempted_names: set[str] = set()

    def apply(self, *migrations: Migration) -> None:
        """Apply `migrations` in order, each at most once per process. Concurrent callers wait."""
        with self._lock:
            for migration in migrations:
                if migration.name not in self._attempted_names:
                    self._attempted_names.add(migration.name)
                    try:
                        self._apply_if_pending(migration)
                    except KeepdError as error:
                        log.warning("Migration %s failed: %s", migration.name, error.message)
                    except Exception:
                        log.exception("Migration %s failed", migration.name)

    def _apply_if_pending(self, migration: Migration) -> None:
        if migration.name in self._read_names():
            return
        has_plans, errors = False, []
        with closing(migration.generate_plans()) as plans:
            for plan in plans:
                has_plans = True
                try:
                    self._writer.commit(plan)
                except KeepdError as error:  # one unreadable file must not block the remaining plans
                    errors.append(error)
        if errors:
            raise errors[0]
        if has_plans and not migration.is_repeatable:
            self._writer.commit(partial(self._record_name, migration.name))

    def _read_names(self, transaction: Transaction | None = None) -> list[str]:
        return (read_state(self._path, _AppliedMigrations, transaction) or _AppliedMigrations()).names

    def _record_name(self, name: str, transaction: Transaction) -> None:
        write_state(transaction, self._path, _AppliedMigrations([*self._read_names(transaction), name]))
