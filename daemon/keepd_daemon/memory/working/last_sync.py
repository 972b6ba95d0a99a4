"""`.last-sync`: the moment from which a briefing counts new commits."""

import time

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.projects.git_facts import Commit, History
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.project import MARK_NAME, Project
from keepd_daemon.projects.record import read_record, update_record
from keepd_protocol.errors import KeepdError


class SyncMark(Struct, frozen=True):
    time: int
    commit: str = ""
    is_sync: bool = True  # False for the mark that a project starts with

    def commits_since(self, history: History) -> list[Commit]:
        for index, commit in enumerate(history.recent):
            if commit.short_hash == self.commit:
                return list(history.recent[:index])
        return history.since(self.time)


def read_mark(project: Project) -> SyncMark | None:
    try:
        file = read_text(_path(project), limit=100)
        seconds = int(float(file.text)) if file else None
        record = read_record(project)
    except KeepdError, ValueError, OverflowError:
        return None
    if seconds is None:
        return None
    return (
        SyncMark(seconds, record.marked_commit, record.mark_is_sync)
        if record.marked_at == seconds
        else SyncMark(seconds)
    )


def write_mark(transaction: Transaction, project: Project, history: History, is_sync: bool) -> None:
    """A starting mark is written only where there is none."""
    if not is_sync and transaction.exists(_path(project)):
        return
    now = int(time.time())
    commit = history.recent[0].short_hash if history.recent else ""
    ignore_personal_files(transaction, project.logs)
    transaction.write(_path(project), b"%d" % now)
    assign_project_id(transaction, project)
    update_record(
        transaction,
        project,
        lambda record: replace(record, marked_at=now, marked_commit=commit, mark_is_sync=is_sync),
    )


def _path(project: Project) -> StorePath:
    return project.logs / MARK_NAME
