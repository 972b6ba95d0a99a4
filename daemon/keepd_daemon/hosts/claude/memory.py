"""Where Claude Code keeps its own memory of a project."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.hosts.claude.source import ClaudeSource
from keepd_daemon.hosts.settings import settings_reader
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.trust import came_with_clone
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hosts import CLAUDE

_LONGEST_NAME = 200  # a longer one is cut there, and gains a hash


class _Settings(Struct, rename="camel"):
    auto_memory_directory: str = ""


_read_settings = settings_reader(_Settings)


def memory_folders(project: Project) -> list[StorePath]:
    """This project's only: another's notes would be wrong here."""
    config = Path(
        project.caller.cwd,
        project.caller.env.get(CLAUDE.folder_variable) or project.home.path / CLAUDE.folder,
    )
    projects = StorePath.at(config / "projects")
    starts = {str(project.base), str(project.worktree), project.caller.cwd}
    names = {_folder_name(start): start for start in starts}
    cut = tuple(f"{name[:_LONGEST_NAME]}-" for name in names if len(name) > _LONGEST_NAME)
    folders, doubts = [], []
    for name in list_names(projects):
        if (name in names or name.startswith(cut)) and os.path.isdir(folder := f"{projects}/{name}/memory"):
            if doubt := _doubt(projects / name, names.get(name), starts):
                doubts.append((folder, doubt))
            else:
                folders.append(folder)
    local = StorePath.at(project.base).join(".claude/settings.local.json")
    if (chosen := _chosen_folder(Path(local))) and not came_with_clone(project, local, REQUEST_WAIT):
        folders.append(chosen)
    folders.append(_chosen_folder(config / "settings.json"))
    if found := [
        StorePath.at(folder) for folder in folders if os.path.isabs(folder) and os.path.isdir(folder)
    ]:
        return list(dict.fromkeys(found))
    for folder, doubt in doubts:
        remedy = f"Nothing was imported. To take the notes all the same: keepd import {folder}"
        raise KeepdError(ErrorCode.CONFLICT, f"The notes in {folder} {doubt}.", remedy)
    raise KeepdError(
        ErrorCode.NOT_FOUND,
        f"Claude Code has no memory of {project.base} in {projects}.",
        f"Run this in the project it is about, or name the folder: keepd import {projects}/NAME/memory",
    )


def _chosen_folder(settings: Path) -> str:
    return os.path.expanduser(_read_settings(str(settings)).auto_memory_directory)


def _folder_name(path: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", path)


def _doubt(folder: StorePath, start: str | None, starts: set[str]) -> str:
    """`a/b`, `a-b` and `a_b` share one folder. Its transcripts say whose it is; failing that, the disk."""
    source = ClaudeSource()
    transcripts = (
        source.identify(f"{folder}/{name}") for name in list_names(folder) if name.endswith(".jsonl")
    )
    named = folder.name[:_LONGEST_NAME] if start is None else folder.name
    users = {found.cwd for found in transcripts if found and _folder_name(found.cwd)[: len(named)] == named}
    users = {user for user in users if start is None or _folder_name(user) == named}
    own = {os.path.realpath(path) for path in starts}
    if others := sorted(user for user in users if os.path.realpath(user) not in own):
        if len(others) == len(users):
            return f"are those of {others[0]}, which Claude Code gives the same folder"
        return f"are shared with {others[0]}, which Claude Code gives the same folder"
    if users:
        return ""
    if start is None:
        return "may be those of any project whose long path starts as this one's does"
    twin = next((path for path in _paths_named("", named) if os.path.realpath(path) not in own), "")
    return twin and f"may be those of {twin}, which Claude Code gives the same folder"


def _paths_named(above: str, rest: str) -> Iterator[str]:
    """The folders on this machine, below `above`, whose further steps give this name."""
    if not rest:
        yield above
        return
    with contextlib.suppress(OSError):
        for name in os.listdir(above or "/"):
            step = _folder_name(f"/{name}")
            if f"{rest}-".startswith(f"{step}-") and os.path.isdir(f"{above}/{name}"):
                yield from _paths_named(f"{above}/{name}", rest[len(step) :])
