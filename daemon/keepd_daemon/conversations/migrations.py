"""Migrations of conversation state that 0.3.0 and earlier keyed by path."""

from functools import partial
from itertools import batched

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import index_project
from keepd_daemon.projects.lookup import find_enclosing_project, find_occupant
from keepd_daemon.projects.project import Project, create_home_project
from keepd_daemon.projects.repo_folder import register_project

FILES_PER_COMMIT = 200


class _WrittenProjects(State):
    folders: list[str] = []


def migrate_conversation_ids(home: Home) -> MigrationPlans:
    """Set each conversation's `project_id` to the project that was at its path at its last event."""
    asker = create_home_project(home)

    def set_project_id(path: StorePath, transaction: Transaction) -> None:
        conversation = read_state(path, Conversation, transaction)
        if conversation and not conversation.project_id:
            directory = conversation.project
            project = transaction.once(directory, partial(find_enclosing_project, asker, directory))
            occupant = find_occupant(asker, project, directory, lambda: conversation.last_event_at)
            conversation.project_id = occupant
            write_state(transaction, path, conversation)
            _index_if_enabled(transaction, project)

    def migrate_files(paths: tuple[StorePath, ...], transaction: Transaction) -> None:
        for path in paths:
            transaction.attempt(partial(set_project_id, path), [])  # a damaged file is left unchanged

    for paths in batched(
        walk_files(home.state / "conversations", (".json",)), FILES_PER_COMMIT, strict=False
    ):
        yield partial(migrate_files, paths)


def migrate_written_projects(home: Home) -> MigrationPlans:
    """Move `written-projects.json` into the project index."""
    path, asker = home.state / "written-projects.json", create_home_project(home)

    def plan(transaction: Transaction) -> None:
        for directory in (read_state(path, _WrittenProjects, transaction) or _WrittenProjects()).folders:
            _index_if_enabled(transaction, find_enclosing_project(asker, directory))
        transaction.delete(path)

    if path.exists():
        yield plan


def _index_if_enabled(transaction: Transaction, project: Project) -> None:
    if project.enabled:
        index_project(transaction, project)
        if project.own_folder.is_dir():
            register_project(transaction, project)
