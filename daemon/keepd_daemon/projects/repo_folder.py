"""Claiming a project's directory, `projects/<repo>/`, in the user's stores, and listing those of others."""

import contextlib
import json
import os
from collections.abc import Iterator

import msgspec

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.state import write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.identity import assign_project_id, is_assigned
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.private import folder_name as folder_name
from keepd_daemon.projects.private import keep_out_of_git, own_store
from keepd_daemon.projects.project import Layout, Project, find_project
from keepd_daemon.projects.store_directory import Owner, find_store_directory, list_remote_digests, read_owner
from keepd_daemon.projects.store_directory import RepoFolder as RepoFolder
from keepd_daemon.projects.store_directory import recorded_path as recorded_path
from keepd_protocol.errors import KeepdError


def repo_name(project: Project) -> str:
    return folder_name(project.base)


def find_repo_folder(project: Project, store: StorePath | None = None) -> RepoFolder:
    """The folder need not exist yet. `store` defaults to the one that is written."""
    return find_store_directory(project, store or project.stores[0])


def is_registered(project: Project) -> bool:
    """Whether `register_project` has nothing to write."""
    if not is_assigned(project):
        return False
    store_names = read_index(project.home).projects[project.id].store_names
    return project.layout is Layout.PLAIN or project.own_folder.name in store_names


def register_project(transaction: Transaction, project: Project) -> None:
    """Assign the id of an enabled project, and claim the personal directory that its hooks write to."""
    assign_project_id(transaction, project)
    if project.layout is not Layout.PLAIN:
        transaction.attempt(lambda _: claim_own_folder(transaction, project), [])


def claim_own_folder(transaction: Transaction, project: Project) -> None:
    """So that what the project keeps in the data folder follows it when it moves."""
    keep_out_of_git(transaction, project.home)
    claim_repo_folder(transaction, project, own_store(project.home))


def claim_repo_folder(
    transaction: Transaction, project: Project, store: StorePath | None = None
) -> RepoFolder:
    """Call this in each transaction that writes into the folder. It changes nothing once claimed."""
    found, here = find_store_directory(project, store or project.stores[0], transaction), str(project.base)
    meta = found.path / "meta.json"
    if not transaction.exists(meta) or recorded_path(found.path, transaction) in found.former_paths:
        existing = transaction.read_text(meta)
        fields = json.loads(existing.text) if existing else {"repo_name": repo_name(project)}
        text = json.dumps({**fields, "project_path": here}, indent=2, ensure_ascii=False) + "\n"
        transaction.edit_text(meta, lambda _: text)
    project_id = assign_project_id(transaction, project, found.path.name)
    former_ids = sorted(found.tokens - {project_id})
    owner = Owner(project_id, [*found.former_paths, here], list_remote_digests(project), former_ids)
    write_state(transaction, found.path / "keepd.json", owner)
    return found


def owner_paths(folder: StorePath) -> list[str]:
    """Everywhere the folder's repository is known to have been, latest last."""
    owner = read_owner(folder)
    return owner.paths if owner else []


def project_at(asker: Project, directory: str) -> Project | None:
    """The project of a recorded directory, or None if that is gone."""
    if directory == str(asker.worktree):
        return asker
    try:
        return find_project(asker.home, msgspec.structs.replace(asker.caller, cwd=directory))
    except KeepdError:
        return None


def every_repo_folder(project: Project) -> Iterator[StorePath]:
    for store in project.stores:
        projects = store / "projects"
        for name in list_names(projects):
            repo = StorePath(projects.root, f"{projects}/{name}", projects.private)
            if repo.is_dir():
                yield repo


def in_user_store(path: str, projects: list[Project]) -> tuple[list[str], str] | None:
    """The names that lead to the path from its store, and the project whose repo folder it is in."""
    for store, asker in {store: project for project in projects for store in project.stores}.items():
        if is_within(path, store.location):
            names, owner = os.path.relpath(path, store).split("/"), None
            if names[0] == "projects" and len(names) > 2:
                with contextlib.suppress(KeepdError):
                    owner = project_at(asker, recorded_path(store / "projects" / names[1]))
            return names, str(owner.base) if owner else ""
    return None
