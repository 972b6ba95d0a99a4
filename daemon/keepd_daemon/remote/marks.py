"""What this machine last knew to be in each row. Losing it costs a comparison, never an entry."""

from msgspec import Struct

from keepd_daemon.disk.state import State, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.own_state import OwnState
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.target import Target


class Mark(Struct, frozen=True):
    key: str  # the row's, which for a snapshot may differ from the file's name
    version: str | None
    digest: str  # of the public text that the row was found or made to hold


class SnapshotMark(Mark, frozen=True):
    """Its fields tell a snapshot that was erased from one that was deleted by hand."""

    owners: tuple[str, ...] = ()  # `owner_of` its conversation
    entry_ids: tuple[str, ...] = ()  # of its sections


class Marks(State):
    knowledge: dict[str, Mark] = {}  # by the slot's name
    snapshots: dict[str, SnapshotMark] = {}  # by the file's path


def read_marks(project: Project, target: Target) -> Marks:
    return read_state(_file(project, target).path(), Marks) or Marks()


def write_marks(transaction: Transaction, project: Project, target: Target, marks: Marks) -> None:
    assign_project_id(transaction, project)
    _file(project, target).write(transaction, marks)


def _file(project: Project, target: Target) -> OwnState:
    return OwnState(project, "remote", (target.id,))
