"""The remote's part in status, the briefing and a purge."""

from collections.abc import Iterable, Iterator

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.entries.store import (
    StatusCheck,
)
from keepd_daemon.erasure.participant import (
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.cks_queue import queue_paths
from keepd_daemon.remote.service import Remotes
from keepd_daemon.remote.target import has_remote
from keepd_protocol.project import Problem


class RemoteStore(ErasureParticipant, StatusCheck):
    """It has no entries of its own, only copies."""

    def __init__(self, remotes: Remotes) -> None:
        self._remotes = remotes

    def list_problems(self, project: Project) -> Iterable[Problem]:
        return self._remotes.status(project, load_config(project, REQUEST_WAIT)).problems

    def sections(self, context: BriefingContext) -> Iterator[Section]:
        problems = self._remotes.status(context.project, context.config).problems
        lines = [f"- {problem.message} {problem.remedy}" for problem in problems]
        yield Section("Remote; tell the user", Rank.ATTENTION, lines, 250)

    def list_copies(self, project: Project) -> Iterable[Copy]:
        return map(Copy, queue_paths(project))

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        return ErasurePlan(list_unreachable=lambda changed_paths: self._list_remote_copies(request))

    def _list_remote_copies(self, purge: EntryPurge) -> Iterator[str]:
        if has_remote(purge.project, load_config(purge.project, REQUEST_WAIT)):
            yield "this project's remote, and the machines that pulled from it"
