"""What keepd notes about a project for its own use, outside the project."""

from collections.abc import Callable

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.state import State, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.own_state import OwnState
from keepd_daemon.projects.project import Project
from keepd_protocol.context import Correction


class ProjectRecord(State):
    path: str = ""
    init_mentioned: bool = False
    # `.last-sync` counts whole seconds, which cannot order a sync and a commit. These say more about it.
    marked_at: int = 0
    marked_commit: str = ""
    mark_is_sync: bool = False
    handled_corrections: list[Correction] = []  # off the queue, and kept for the next retrospective


_records = FileCache(lambda path: read_state(path, ProjectRecord) or ProjectRecord())


def read_record(project: Project) -> ProjectRecord:
    return _records.get(OwnState(project, "projects").path())


def update_record(
    transaction: Transaction, project: Project, change: Callable[[ProjectRecord], ProjectRecord]
) -> None:
    file = OwnState(project, "projects")
    record = read_state(file.path(), ProjectRecord, transaction) or ProjectRecord(str(project.base))
    file.write(transaction, change(record))
