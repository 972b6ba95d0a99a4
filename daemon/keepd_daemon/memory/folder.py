"""Project and global memory as a whole: creating it, and checking it."""

import contextlib
import os
from collections.abc import Iterator

from keepd_daemon.disk.paths import StorePath, unfollowed_links
from keepd_daemon.disk.reading import MAX_FOLDER_DEPTH, closed_folder, list_names, walk_files
from keepd_daemon.disk.state import State, encode_state, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.conflicts import conflict_at, conflict_problems
from keepd_daemon.memory.corrections import ignored_phrases
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import is_knowledge_file
from keepd_daemon.memory.working import files
from keepd_daemon.projects.project import CONFIG_NAME, TEAM_NAME, MemoryRoots, Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_protocol.errors import KeepdError
from keepd_protocol.permissions import denial_remedy, is_protected
from keepd_protocol.project import Problem

# The check runs for every briefing, so it keeps to the files that a briefing can draw on.
_CHECKED_FILES = 200
_LATEST_PER_FOLDER = 40
_CHECKED_SESSION_FILES = 20
_CONFIG_TEMPLATE = """\
---
# Settings for this project. `keepd config` lists every key; `keepd config set KEY VALUE` changes one.
---
"""


class _Team(State):
    """The file that makes a memory a team's."""


def create_memory(transaction: Transaction, memory: StorePath, team: bool) -> list[StorePath]:
    """Add the files that are missing, and return them."""
    starters = () if team else (files.ACTIVE_CONTEXT, files.PRODUCT_CONTEXT, files.PROGRESS)
    wanted = {file.path(memory): file.template() for file in starters} | {
        memory / CONFIG_NAME: _CONFIG_TEMPLATE
    }
    if team:
        wanted[memory / TEAM_NAME] = encode_state(_Team()).decode()
    created = [path for path in wanted if not transaction.exists(path)]
    for path in created:
        transaction.write(path, wanted[path].encode())
    return created


def stray_memory_warning(project: Project) -> str:
    """For a write that will create a memory outside any repository, as one in the wrong folder does."""
    if project.repository or project.base == project.home.path or project.enabled:
        return ""
    return f"{project.base} is no repository and had no memory. If you meant another folder, use --project."


def memory_problems(project: Project) -> Iterator[Problem]:
    """Files that cannot be read, or whose markup misleads."""
    yield from _place_problems(project)
    for roots in project.scopes:
        try:
            yield from roots.doubled_roots()
            yield from KnowledgeBase(roots).problems
            yield from _document_problems(roots)
            if roots is project:
                ignored_phrases(project)
                read_state(project.memory / TEAM_NAME, _Team)
        except KeepdError as error:
            yield Problem(error.message, error.remedy)


def every_unfollowed_link(project: Project) -> Iterator[Problem]:
    """For `status`, which has the time to look further than a briefing does."""
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):  # `memory_problems` reports it
            for root in roots.knowledge_roots:
                yield from link_problems(root)
    for store in project.stores:
        yield from link_problems(store, depth=2)
        with contextlib.suppress(KeepdError):
            yield from link_problems(find_repo_folder(project, store).path, depth=1)


def link_problems(folder: StorePath, depth: int = MAX_FOLDER_DEPTH) -> Iterator[Problem]:
    return (Problem(error.message, error.remedy) for error in unfollowed_links(folder, depth))


def _place_problems(project: Project) -> Iterator[Problem]:
    if project.repository and project.base != project.repository.main_worktree:
        yield Problem(
            f"This worktree's memory is inside git's own folder, {project.base}.",
            f"Move its .ai folder to {project.repository.main_worktree}.",
        )
    if is_protected(project.base):
        try:
            os.scandir(project.base).close()
        except PermissionError as error:
            yield Problem(f"{project.base} cannot be read ({error.strerror}).", denial_remedy(project.base))


def _document_problems(roots: MemoryRoots) -> Iterator[Problem]:
    for root in roots.knowledge_roots:
        yield from link_problems(root, depth=1)
        folders = [root, *(root / name for name in ("project", "agents", "decisions", "sessions"))]
        yield from (Problem(error.message, error.remedy) for error in map(closed_folder, folders) if error)
        documents = [
            *walk_files(root, depth=0),
            *list(walk_files(root / "decisions", depth=0))[-_CHECKED_FILES:],
        ]
        history = [
            root / "sessions" / name for name in list_names(root / "sessions")[-_CHECKED_SESSION_FILES:]
        ]
        history = [path for path in history if path.name.endswith(".md") and "-observations" not in path.name]
        for path in documents[:_CHECKED_FILES] + history:
            try:
                if warning := files.read_document(path).warning:
                    yield Problem(f"{path}: {warning}.")
            except KeepdError as error:
                yield Problem(error.message, error.remedy)


def memory_conflicts(project: Project, latest_only: bool = False) -> Iterator[Problem]:
    """In project and global memory. A briefing draws only on the latest files in each folder."""
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):
            yield from (conflict_at(path, line) for path, line in KnowledgeBase(roots).conflicts())
            for root in roots.knowledge_roots:
                for folder in (root, root / "decisions", root / "sessions") if latest_only else (root,):
                    found = walk_files(folder, depth=0 if latest_only else MAX_FOLDER_DEPTH)
                    # Logs change with every tool call, and git ignores them.
                    paths = [
                        path
                        for path in found
                        if not (is_knowledge_file(path) or path.name.endswith("-observations.md"))
                    ]
                    yield from conflict_problems(paths[-_LATEST_PER_FOLDER:] if latest_only else paths)
