"""A file in the state directory about one project, named after its id."""

from typing import NamedTuple

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import content_id


class OwnState(NamedTuple):
    project: Project
    directory: str  # in the state directory
    subject: tuple[str, ...] = ()  # if a project has several files there

    def path(self) -> StorePath:
        return self.project.home.state / self.directory / f"{content_id(self.project.id, *self.subject)}.json"

    def write(self, transaction: Transaction, state: State) -> None:
        write_state(transaction, self.path(), state)
