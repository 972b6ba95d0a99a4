"""The inbox in a purge and in the change feed. A waiting proposal is no entry, but it may quote one."""

import contextlib
from collections.abc import Iterable

from msgspec import json

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.state import read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.store import (
    ChangeSource,
    Subject,
)
from keepd_daemon.erasure.participant import (
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.review.inbox import Inbox, every_inbox_path, inbox_path
from keepd_daemon.text.entry import Scope
from keepd_daemon.text.erasing import MARK
from keepd_protocol.changes import REVIEW
from keepd_protocol.errors import KeepdError


class InboxStore(ErasureParticipant, ChangeSource):
    def list_copies(self, project: Project) -> Iterable[Copy]:
        return [Copy(inbox_path(project))]

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        purge = request
        shared = purge.found.entry.scope == Scope.GLOBAL
        inboxes = every_inbox_path(purge.project) if shared else [inbox_path(purge.project)]
        paths = [path for path in inboxes if _tells_of_entry(purge, path)]

        def plan(transaction: Transaction) -> None:
            for path in paths:
                if inbox := read_state(path, Inbox, transaction):
                    _clear_inbox(purge, inbox)
                    write_state(transaction, path, inbox)

        return ErasurePlan(stage=plan)

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        if not any(is_within(path, f"{project.home.data}/inbox") for project in projects):
            return None
        for project in projects:
            with contextlib.suppress(KeepdError):
                if inbox_path(project).location == path:
                    return Subject(REVIEW, str(project.base))
        return Subject(REVIEW)


def _tells_of_entry(purge: EntryPurge, path: StorePath) -> bool:
    try:
        inbox = read_state(path, Inbox) or Inbox()
    except KeepdError as error:
        purge.unreachable.append(error.message)
        return False
    before = json.encode(inbox)
    _clear_inbox(purge, inbox)
    return json.encode(inbox) != before


def _clear_inbox(purge: EntryPurge, inbox: Inbox) -> None:
    erase = purge.erasers[False].erase
    inbox.waiting = [item for item in inbox.waiting if erase(item.proposal.body) == item.proposal.body]
    entry = purge.found.entry
    saved = [decided for decided in inbox.decided if decided.entry == entry.id]
    titles = {entry.title, *(decided.title for decided in saved)} if saved else set()
    for decided in inbox.decided:
        # A deferral before the approval names no entry, and is known by its title.
        if decided.entry == entry.id or (not decided.entry and decided.title in titles):
            decided.title, decided.path = MARK, ""
