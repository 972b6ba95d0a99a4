"""`keepd init`: starting a project's memory, and choosing where it lives."""

from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.operations import Replace
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.audience import who_sees
from keepd_daemon.memory.corrections import QUEUE_NAME
from keepd_daemon.memory.folder import create_memory
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.layout_conversion import split_file
from keepd_daemon.memory.knowledge.paths import (
    ENTRIES,
    get_entry_directory,
    is_knowledge_file,
    kind_and_agent,
)
from keepd_daemon.memory.moving import files_in, move
from keepd_daemon.memory.repairing import write_attributes
from keepd_daemon.memory.working.adr import without_rows
from keepd_daemon.memory.working.clone_id import get_clone_id
from keepd_daemon.memory.working.files import ACTIVE_CONTEXT
from keepd_daemon.memory.working.last_sync import write_mark
from keepd_daemon.merge.attributes import ATTRIBUTES_NAME
from keepd_daemon.merge.registration import register_driver
from keepd_daemon.private_text.extraction import extract_all_private_text
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.failures import dismiss_project_failures
from keepd_daemon.projects.private import choice_in, choose, is_everywhere, set_everywhere
from keepd_daemon.projects.project import MARK_NAME, Layout, Project
from keepd_daemon.projects.repo_folder import claim_own_folder
from keepd_daemon.server.call import Call
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Everywhere, EverywhereState, Init, Initialized, Moved

_PERSONAL = ("active-context.md", "progress.md", "sessions", "archive", QUEUE_NAME, ".handoffs", MARK_NAME)
_TEAM = "Your team will see entries and records, once they are committed. Focus and progress are yours alone."


def init(call: Call, request: Init) -> Initialized:
    before = call.project
    _require_project(before)
    project = before.with_layout(Layout(request.layout or (Layout.TEAM if before.is_team else Layout.PLAIN)))
    if (
        project.is_team
        and not before.is_team
        and before.worktree != before.base
        and before.memory_in_tree.is_dir()
    ):
        message = f"This worktree uses the memory of {before.base}."
        raise KeepdError(ErrorCode.INVALID, message, "Run `keepd init --team` in the checkout that holds it.")
    team = project.layout is Layout.TEAM
    history = git_facts.history(project, git_facts.REQUEST_WAIT)
    seen_by = _TEAM if team else who_sees(project, call.config.settings)

    def plan(transaction: Transaction) -> Initialized:
        result = Initialized(str(project.base), str(project.memory), [], project.layout, seen_by=seen_by)
        if project.layout is Layout.PRIVATE:
            claim_own_folder(transaction, project)
            choose(transaction, project.own_folder, "private")
            if project.memory_in_tree.is_dir():
                result.notes.append(f"The entries in {project.memory_in_tree} are still read.")
        else:
            _share(transaction, project, result)
        if request.layout == "team":
            _make_team(transaction, project, result)
        if project.layout is not Layout.PRIVATE:
            _extract_from_new_files(transaction, project, result)
        if write_attributes(transaction, project) and project.knowledge.is_dir():
            result.notes.append(f"{ATTRIBUTES_NAME} now selects keepd's merge driver. Commit it.")
        register_driver(transaction, project)
        result.created = [str(path) for path in create_memory(transaction, project.memory, team)]
        if result.created:
            transaction.on_commit(lambda: dismiss_project_failures(call.writer, project))
        if team or project.logs == project.memory:
            write_mark(transaction, project, history, is_sync=False)
        return result

    return plan(Transaction()) if request.dry_run else call.commit(plan)


def everywhere(call: Call, request: Everywhere) -> EverywhereState:
    project = call.project
    if request.exclude:
        _require_project(project)
    on = is_everywhere(project.home) if request.on is None else request.on

    def plan(transaction: Transaction) -> EverywhereState:
        if request.on is not None:
            set_everywhere(transaction, project.home, on)
        if request.exclude:
            claim_own_folder(transaction, project)
            choose(transaction, project.own_folder, "excluded")
        return EverywhereState(on, str(project.base) if request.exclude else "")

    return call.commit(plan)


def _require_project(project: Project) -> None:
    if project.base == project.home.path:
        raise KeepdError(
            ErrorCode.INVALID, "Your home directory is not a project.", "Run this in a repository."
        )


def _share(transaction: Transaction, project: Project, result: Initialized) -> None:
    """Bring a private memory into the working tree. What is for the user alone is in another folder."""
    if choice_in(project.own_folder) == "private":
        choose(transaction, project.own_folder, "")
    if project.private.is_dir():
        if project.layout is Layout.PLAIN:
            ignore_personal_files(transaction, project.memory)
        for path in files_in(project.private):
            if not (project.layout is Layout.TEAM and _take_apart(transaction, project, path, result)):
                _move(transaction, project, path, project.memory, result)
        if not any(map(transaction.exists, files_in(project.private))):
            transaction.delete_tree(project.private)


def _extract_from_new_files(transaction: Transaction, project: Project, result: Initialized) -> None:
    """A moved file may hold likely secrets, which the writer's filter does not look for."""
    paths = [
        replace(project.memory, location=operation.path)
        for operation in transaction.operations
        if isinstance(operation, Replace)
        and operation.new
        and is_within(operation.path, project.memory.location)
    ]
    for path in (path for path in paths if path.name.endswith((".md", ".json")) and path.name[0] != "."):
        if transaction.attempt(partial(extract_all_private_text, home=project.home, path=path), []):
            result.notes.append(
                f"The private text and likely secrets of {path.relative} stay on this machine."
            )


def _make_team(transaction: Transaction, project: Project, result: Initialized) -> None:
    claim_own_folder(transaction, project)
    for name in list_names(project.memory):
        for path in files_in(project.memory / name) if name != ENTRIES else ():
            _take_apart(transaction, project, path, result)
    own = f"@{get_clone_id(project)} "
    transaction.edit_text(ACTIVE_CONTEXT.path_in(project), lambda text: text.replace(own, " "))


def _take_apart(transaction: Transaction, project: Project, path: StorePath, result: Initialized) -> bool:
    """False for a file that a team memory shares as it is."""
    relative = path.relative.lower()
    if relative.partition("/")[0] in _PERSONAL:
        _move(transaction, project, path, project.personal, result)
    elif relative == "decisions/index.md":
        if rest := without_rows(transaction.text(path)):
            transaction.edit_text(path, lambda _: rest)
            return False
        transaction.delete(path)
        result.notes.append(
            f"{path.relative} goes, since it is generated. `keepd list adrs` lists the records."
        )
    elif is_knowledge_file(path):
        refusals: list[KeepdError] = []
        count = transaction.attempt(partial(split_file, path=path, project=project), refusals)
        result.notes += [refusal.message for refusal in refusals]
        if count:
            result.moved.append(
                Moved(str(path), f"{get_entry_directory(project.memory, *kind_and_agent(path))}/", count)
            )
        return not transaction.exists(path)
    else:
        return False
    return True


def _move(
    transaction: Transaction, project: Project, path: StorePath, root: StorePath, result: Initialized
) -> None:
    if target := move(transaction, path, root, get_file_cache(project.home).id_resolver):
        result.moved.append(Moved(str(path), str(target)))
    else:
        result.notes.append(f"{path} stays where it is, since it is a link or {root} has its own.")
