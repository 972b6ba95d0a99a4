"""Converting the `pause.json` of releases up to 0.3.0, which named projects by path."""

import os

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.lookup import migrate_project_key
from keepd_daemon.projects.pause import PauseRecord, PauseSpan, get_pause_path
from keepd_daemon.projects.project import Project


class _PausesByPath(State):
    everywhere: bool | None = None  # None in the current form
    projects: list[str] = []
    spans: list[PauseSpan] = []
    untimed_until: float | None = None


def generate_pause_plans(asker: Project) -> MigrationPlans:
    path = get_pause_path(asker.home)
    previous = read_state(path, _PausesByPath)
    if previous is None or previous.everywhere is None:
        return
    spans, untimed_until = previous.spans, previous.untimed_until
    if untimed_until is None:
        untimed_until = os.path.getmtime(path)
        paused_paths = [*previous.projects, ""] if previous.everywhere else previous.projects
        spans = [PauseSpan(untimed_until, project=paused_path) for paused_path in paused_paths]

    def plan(transaction: Transaction) -> None:
        record = PauseRecord(untimed_until=untimed_until)
        for span in spans:
            project_id = span.project and migrate_project_key(
                transaction, asker, span.project, span.repository
            )
            record.spans.append(PauseSpan(span.start, span.end, span.project, project_id))
        write_state(transaction, path, record)

    yield plan
