"""From a request's `Where` to the indexes that answer it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from keepd_daemon.entries.catalog import kind_named, period
from keepd_daemon.entries.store import Collection
from keepd_daemon.projects.project import Layout, MemoryRoots, Project, find_project
from keepd_daemon.projects.repository import repository_at
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search.indexes import Part
from keepd_daemon.search.selection import Selection, category_key, day_number
from keepd_daemon.text.entry import Scope
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Where

RECENT_HISTORY_DAYS = 30
SEARCH_PATH_DEPTH = 3
MAX_OTHER_PROJECTS = 200
MAX_SEARCHED_FOLDERS = 50_000


def selection_of(where: Where, collections: list[Collection]) -> Selection:
    since, until = period(where.since), period(where.until)
    return Selection(
        kinds=tuple(kind_named(kind, collections) for kind in where.kinds),
        category=category_key(where.category),
        agent=where.agent.strip().lower(),
        days=(day_number(since) or 1, day_number(until or "9", "9")) if since or until else None,
    )


def parts_of(
    project: Project, where: Where, selection: Selection, collections: list[Collection]
) -> dict[Part, Selection]:
    """Asking for a kind of history is asking for history. Without a date or a kind, only its recent files."""
    lasting = {kind for collection in collections if not collection.history for kind in collection.kinds}
    scopes = [False, True] if where.include_global or project.base == project.home.path else [False]
    parts = {Part(global_memory): selection for global_memory in scopes}
    if where.sessions or not lasting.issuperset(selection.kinds):
        if not (selection.days or selection.kinds):
            selection = replace(
                selection, changed_after_ns=time.time_ns() - RECENT_HISTORY_DAYS * 86_400 * 10**9
            )
        parts |= {Part(global_memory, history=True): selection for global_memory in scopes}
    return parts


def other_projects(project: Project, settings: Settings, warnings: list[str]) -> list[Project]:
    paths = settings.project_search_paths
    if not isinstance(paths, list) or not paths:
        raise KeepdError(
            ErrorCode.INVALID,
            f"Cross-project search is {'disabled' if paths == 'disabled' else 'not configured'}.",
            "Run `keepd config set project_search_paths ~/src`, or `keepd trust` if a cloned file sets it.",
        )
    found: dict[Path, Project] = {}
    for written in paths:
        top = project.base / os.path.expanduser(written)
        if not top.is_dir():
            warnings.append(f"{written} in project_search_paths is not a folder.")
        for folder in _folders(str(top)):
            if MemoryRoots(Path(folder), Scope.PROJECT, project.home).enabled or repository_at(folder):
                other = find_project(project.home, replace(project.caller, cwd=folder))
                unused = other.layout is Layout.PRIVATE and not other.private.is_dir()
                if other.enabled and not unused and other.base != project.base:
                    found.setdefault(other.base, other)
    if len(found) > MAX_OTHER_PROJECTS:
        raise _too_wide(f"{MAX_OTHER_PROJECTS} projects")
    return list(found.values())


def _folders(top: str) -> Iterator[str]:
    for seen, (folder, names, _) in enumerate(os.walk(top)):
        if seen > MAX_SEARCHED_FOLDERS:
            raise _too_wide(f"{MAX_SEARCHED_FOLDERS:,} folders")
        deepest = folder[len(top) :].count("/") >= SEARCH_PATH_DEPTH
        names[:] = (
            [] if deepest else sorted(name for name in names if name[0] != "." and name != "node_modules")
        )
        yield folder


def _too_wide(what: str) -> KeepdError:
    return KeepdError(ErrorCode.TOO_LARGE, f"project_search_paths covers more than {what}.", "Narrow it.")
