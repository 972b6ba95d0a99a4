"""Migration of the push queue and the ledgers that 0.3.0 and earlier keyed by path."""

import contextlib
import os

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.lookup import find_enclosing_project, migrate_project_key
from keepd_daemon.projects.migrations import rename_state
from keepd_daemon.projects.own_state import OwnState
from keepd_daemon.projects.project import Project, create_home_project
from keepd_daemon.remote.queue import SavedQueue
from keepd_daemon.remote.target import find_target
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError


def migrate_remote_state(home: Home) -> MigrationPlans:
    asker, path = create_home_project(home), home.state / "remote" / "queue.json"
    states = (read_state(path, SavedQueue) or SavedQueue()).projects
    directories = list(filter(os.path.isabs, states))
    ledgers = [pair for directory in directories if (pair := _find_ledger_paths(asker, directory))]

    def plan(transaction: Transaction) -> None:
        ids = {directory: migrate_project_key(transaction, asker, directory) for directory in directories}
        write_state(
            transaction, path, SavedQueue({ids.get(key, key): state for key, state in states.items()})
        )
        for source, destination in ledgers:
            rename_state(transaction, source, destination)

    if directories:
        yield plan


def _find_ledger_paths(asker: Project, directory: str) -> tuple[StorePath, StorePath] | None:
    """The old and the new path. Without a usable target, the next push rebuilds the ledger."""
    project = find_enclosing_project(asker, directory)
    with contextlib.suppress(KeepdError):
        target_id = find_target(project, load_config(project, REQUEST_WAIT)).id
        source = asker.home.state / "remote" / f"{content_id(directory, target_id)}.json"
        return source, OwnState(project, "remote", (target_id,)).path()
    return None
