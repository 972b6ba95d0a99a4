"""Named migrations run once, and run again after a failure."""

import pytest

from keepd_daemon.disk.migrations import Migration, Migrator
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.writer import Writer
from keepd_protocol.errors import ErrorCode, KeepdError


@pytest.fixture
def apply_at_start(tmp_path):
    writer = Writer(str(tmp_path))
    writer.start()
    yield lambda *migrations: Migrator(StorePath.at(tmp_path), writer).apply(*migrations)
    writer.close()


def create_migration(name, *plans):
    return Migration(name, lambda: (plan for plan in plans))


def refuse_plan(transaction):
    raise KeepdError(ErrorCode.UNREADABLE, "The file is damaged.")


def test_a_recorded_migration_is_skipped(apply_at_start):
    calls = []
    for _ in range(2):
        apply_at_start(create_migration("first", calls.append))
    assert len(calls) == 1


def test_a_failed_migration_blocks_no_other_plan_and_runs_at_the_next_start(apply_at_start):
    calls = []
    failing = create_migration("failing", refuse_plan, lambda _: calls.append("remaining plan"))
    later = create_migration("later", lambda _: calls.append("later migration"))
    for _ in range(2):
        apply_at_start(failing, later)
    assert calls == ["remaining plan", "later migration", "remaining plan"]


def test_a_migration_without_plans_stays_pending(apply_at_start):
    calls = []
    apply_at_start(create_migration("first"))
    apply_at_start(create_migration("first", calls.append))
    assert len(calls) == 1
