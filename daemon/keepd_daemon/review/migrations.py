"""Migration of the inboxes that 0.3.0 and earlier named after a project's path and its store directory."""

import contextlib
from collections.abc import Iterator
from functools import partial

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import read_marker
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.lookup import find_enclosing_project, migrate_project_key
from keepd_daemon.projects.private import folder_name, unique_name
from keepd_daemon.projects.project import Project, create_home_project
from keepd_daemon.projects.repo_folder import every_repo_folder
from keepd_daemon.projects.store_directory import read_owner, recorded_path
from keepd_daemon.review.inbox import Inbox, every_inbox_path, get_inbox_path
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError


def migrate_inboxes(home: Home) -> MigrationPlans:
    asker = create_home_project(home)
    paths = {path.name: path for path in every_inbox_path(asker)}

    def migrate_inbox(source: StorePath, directory: str, token: str, transaction: Transaction) -> None:
        inbox = read_state(source, Inbox, transaction) or Inbox()
        destination = get_inbox_path(home, migrate_project_key(transaction, asker, directory, token))
        existing = read_state(destination, Inbox, transaction) or Inbox()
        write_state(
            transaction,
            destination,
            Inbox(inbox.waiting + existing.waiting, inbox.decided + existing.decided),
        )
        transaction.delete(source)

    if paths:
        for directory, store_name, token in _list_legacy_keys(asker, list(paths.values())):
            if source := paths.pop(f"{content_id(directory, store_name)}.json", None):
                yield partial(migrate_inbox, source, directory, token)
        yield lambda _: None  # records the migration even if no inbox had a legacy name


def _list_legacy_keys(asker: Project, inbox_paths: list[StorePath]) -> Iterator[tuple[str, str, str]]:
    """Every known combination of a project path, a store directory name and a marker token."""
    directories = set(read_index(asker.home).arrivals_by_path)
    for store_directory in every_repo_folder(asker):
        with contextlib.suppress(KeepdError):
            if owner := read_owner(store_directory):
                yield from ((path, store_directory.name, owner.token) for path in owner.paths)
            elif path := recorded_path(store_directory):
                yield path, store_directory.name, ""
    for inbox_path in inbox_paths:
        with contextlib.suppress(KeepdError):
            directories |= {item.worktree for item in (read_state(inbox_path, Inbox) or Inbox()).waiting}
    for project in (asker, *(find_enclosing_project(asker, directory) for directory in directories - {""})):
        names = [folder_name(project.base), unique_name(project.base)]
        with contextlib.suppress(KeepdError):
            names += marker.folders if (marker := read_marker(project)) else []
        yield from ((str(project.base), name, "") for name in names)
