"""Migrations of per-project state that 0.3.0 and earlier keyed by path."""

import os
from functools import partial

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.state import read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.lookup import find_enclosing_project, migrate_project_key
from keepd_daemon.projects.own_state import OwnState
from keepd_daemon.projects.project import create_home_project
from keepd_daemon.projects.record import ProjectRecord
from keepd_daemon.projects.trust import TrustedValues, build_trust_key, get_trust_path
from keepd_daemon.text.entry import content_id


def migrate_project_records(home: Home) -> MigrationPlans:
    """Rename each `projects/ID.json` that is named after a path."""
    asker = create_home_project(home)

    def migrate_record(path: StorePath, transaction: Transaction) -> None:
        record = read_state(path, ProjectRecord, transaction)
        if record and path.name == f"{content_id(record.path)}.json":
            migrate_project_key(transaction, asker, record.path)
            rename_state(
                transaction, path, OwnState(find_enclosing_project(asker, record.path), "projects").path()
            )

    for path in list(walk_files(home.state / "projects", (".json",))):
        yield partial(migrate_record, path)


def migrate_trust(home: Home) -> MigrationPlans:
    """Replace the absolute paths in `trust.json` by keys that start with a project id."""
    asker, path = create_home_project(home), get_trust_path(home)

    def plan(transaction: Transaction) -> None:
        files = (read_state(path, TrustedValues, transaction) or TrustedValues()).files
        by_id = {key: digests for key, digests in files.items() if not os.path.isabs(key)}
        migrated = dict(by_id)
        for location in files.keys() - by_id.keys():
            # With a marker, the same digests were also stored under `token:relative path`.
            twins = [
                key.partition(":")
                for key, digests in by_id.items()
                if digests == files[location] and location.endswith(key.partition(":")[2].lstrip("./"))
            ]
            keys = [f"{token}:{location}" for token, _, relative in twins if relative.startswith("../")]
            project = find_enclosing_project(asker, os.path.dirname(location))
            if not twins or any(token == project.id for token, _, _ in twins):
                keys.append(build_trust_key(project, location))
            for key in keys:
                migrated[key] = files[location] | migrated.get(key, {})
        write_state(transaction, path, TrustedValues(migrated))

    if (state := read_state(path, TrustedValues)) and any(map(os.path.isabs, state.files)):
        yield plan


def rename_state(transaction: Transaction, source: StorePath, destination: StorePath) -> None:
    """An existing `destination` is the newer of the two, and is kept."""
    if (data := transaction.read(source)) is not None:
        if not transaction.exists(destination):
            transaction.write(destination, data)
        transaction.delete(source)
