"""Pins and versions as a store: an old id leads to its entry, and a purge takes every version."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.store import (
    EntrySource,
    StatusCheck,
)
from keepd_daemon.entries.upkeep import Upkeeps, upkeep_paths
from keepd_daemon.erasure.participant import (
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.memory.store import MemoryStore
from keepd_daemon.projects.project import Project
from keepd_daemon.text.privacy import public_text
from keepd_protocol.project import Problem
from keepd_protocol.review import Forgot


class UpkeepStore(EntrySource, ErasureParticipant, StatusCheck):
    def __init__(self, memory: MemoryStore) -> None:
        self._memory = memory

    def list_problems(self, project: Project) -> Iterator[Problem]:
        return (Problem(error.message, error.remedy) for error in Upkeeps(project).errors)

    def other_ids(self, project: Project) -> Iterable[str]:
        return Upkeeps(project).latest_ids

    def current_id(self, project: Project, any_id: str) -> str:
        latest = Upkeeps(project).latest_ids.get(any_id)
        found = self._memory.find(project, any_id) if latest else None
        # The old text may have been added again, as an entry of its own.
        return latest if latest and (found is None or found.forgotten) else any_id

    def list_forgotten(self, project: Project, listed: list[Forgot]) -> list[Forgot]:
        upkeeps = Upkeeps(project)
        return [
            replace(forgot, reason=public_text(upkeeps.of(forgot.id).retracted))
            for forgot in listed
            if forgot.id not in upkeeps.latest_ids
        ]

    def list_copies(self, project: Project) -> Iterable[Copy]:
        return map(Copy, upkeep_paths(project))

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        project, found, upkeeps = request.project, request.found, Upkeeps(request.project)
        earlier = upkeeps.of(found.entry.id).earlier
        ids = {version.id for version in earlier} - {found.entry.id}
        ids = {key for key in ids if self.current_id(project, key) == found.entry.id}
        files = [path for key in (found.entry.id, *ids) for path in upkeeps.paths.get(key, ())]
        entries = filter(None, (self._memory.find(project, key) for key in ids))
        removals = [self._memory.remove(project, old) for old in entries]
        texts = [
            replace(found.entry, id=version.id, title=version.title, body=version.body) for version in earlier
        ]
        purges = [EntryPurge(project, replace(found, entry=text), request.copies) for text in texts]
        request.earlier_versions += purges

        def plan(transaction: Transaction) -> Iterable[str]:
            for remove in removals:
                remove(transaction)
            for path in files:
                transaction.delete(path)
            for old in purges:
                for copy in (copy for copy in old.quoting if copy.path not in files):
                    transaction.edit_text(copy.path, partial(old.erased, copy))
            return ids

        return ErasurePlan(stage=plan)
