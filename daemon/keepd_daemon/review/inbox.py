"""A project's inbox file: the proposals that wait, and a record of those that were decided."""

import contextlib
from collections.abc import Iterator

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import index_project
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.text.dates import now
from keepd_daemon.text.entry import content_id
from keepd_protocol.review import Decided, Decision, Proposal, Verdict


class Item(Struct, kw_only=True, omit_defaults=True):
    key: str  # a UUID that survives edits, and becomes a durable note's ck_id
    proposal: Proposal
    state: str = "pending"
    proposed_at: str = ""
    witnessed: bool = False  # keepd itself took the excerpt from a queued correction
    private_excerpt: bool = False  # it quoted private text, which was not kept
    transcript_bytes: int = 0  # an agent's words are evidence only if it said them before it proposed
    worktree: str = ""  # where it was proposed, from which a relative source is found
    edited_from: list[str] = []  # the keys of its earlier wordings
    noted_in: str = ""  # the session file that lists it, because it was deferred without a vault


class Record(Verdict, kw_only=True, omit_defaults=True):
    marks: list[str] = []  # the keys by which the same proposal is recognised
    evidence: str = ""  # the key of its excerpt
    entry: str = ""


class Inbox(State):
    waiting: list[Item] = []
    decided: list[Record] = []

    @property
    def final(self) -> list[Record]:
        """The decisions after which an item no longer waited."""
        return [record for record in self.decided if record.action != "defer"]


def read_inbox(project: Project) -> Inbox:
    """Shared with other readers, so not to be changed."""
    return _inboxes.get(inbox_path(project))


@contextlib.contextmanager
def changing_inbox(transaction: Transaction, project: Project) -> Iterator[Inbox]:
    """It is written as the block leaves it, unless that raises."""
    found, own = inbox_path(project), get_inbox_path(project.home, project.id)
    inbox = read_state(found, Inbox, transaction) or Inbox()
    yield inbox
    if inbox != Inbox() or transaction.exists(found):
        if found != own:
            transaction.delete(found)
        index_project(transaction, project)
        write_state(transaction, own, inbox)


def decision_record(kind: str, title: str, channel: str, decision: Decision, decided: Decided) -> Record:
    return Record(
        id=decision.id,
        kind=kind,
        title=title,
        action=decision.action,
        channel=channel,
        time=now(),
        reason=decision.reason,
        path=decided.path,
        entry=decided.entry,
    )


def inbox_path(project: Project) -> StorePath:
    """Outside the stores, so that a proposal is kept even when they cannot be written."""
    own = get_inbox_path(project.home, project.id)
    if own.exists():
        return own
    # A fresh clone that takes over a deleted clone's store directory takes over its inbox.
    inherited = (
        get_inbox_path(project.home, former_id) for former_id in sorted(find_repo_folder(project).tokens)
    )
    return next((path for path in inherited if path.exists()), own)


def every_inbox_path(project: Project) -> list[StorePath]:
    return list(walk_files(project.home.data / "inbox", (".json",)))


def get_inbox_path(home: Home, project_id: str) -> StorePath:
    return home.data / "inbox" / f"{content_id(project_id)}.json"


_inboxes = FileCache(lambda path: read_state(path, Inbox) or Inbox())
