"""History's part in `status`. `GetHistoryStatus` reports the hosts whose transcripts cannot be listed."""

from collections.abc import Iterator

from keepd_daemon.entries.store import StatusCheck
from keepd_daemon.history.service import History
from keepd_daemon.history.summary import list_archive_problems
from keepd_daemon.projects.project import Project
from keepd_protocol.project import Problem


class HistoryStatusCheck(StatusCheck):
    def __init__(self, history: History) -> None:
        self._history = history
        self._last_problems: list[Problem] = []  # reported while the catalog is busy

    def list_problems(self, project: Project) -> Iterator[Problem]:
        problems = self._history.try_use(list_archive_problems) if self._history.exists else []
        if problems is not None:
            self._last_problems = problems
        yield from self._last_problems
