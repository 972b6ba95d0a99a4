"""Where knowledge files are, in either layout, and which entries a path holds."""

import os
import re

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import in_any_case, list_names, walk_files
from keepd_protocol.knowledge import KNOWLEDGE_KINDS

PROJECT_KINDS = ("fact", "decision", "gotcha")
ENTRIES = "entries"

_KIND_BY_FILE_NAME = {f"{kind}s.md": kind for kind in PROJECT_KINDS}
_ENTRY_PATH = re.compile(rf"{ENTRIES}/(?:(fact|decision|gotcha)s|notes/([^./][^/]*))(/[^./][^/]*\.md)?", re.I)


def kind_and_agent(path: StorePath) -> tuple[str, str]:
    """Return those of the entries in a knowledge file or directory. For any other path, both are empty."""
    directory, _, name = path.relative.lower().partition("/")
    if directory == "agents" and name.endswith(".md") and "/" not in name and not name.startswith("."):
        return "note", path.stem
    if directory == ENTRIES and (match := _ENTRY_PATH.fullmatch(path.relative)):
        return (match[1] or "note").lower(), match[2] or ""
    return _KIND_BY_FILE_NAME.get(name, "") if directory == "project" else "", ""


def is_knowledge_file(path: StorePath) -> bool:
    return bool(kind_and_agent(path)[0])


def is_entry_file(path: StorePath) -> bool:
    """Whether `path` is a file of the layout that has one for each entry."""
    match = _ENTRY_PATH.fullmatch(path.relative)
    return bool(match and match[3])


def get_log_path(root: StorePath, kind: str, agent: str = "") -> StorePath:
    directory, name = ("agents", f"{agent}.md") if kind == "note" else ("project", f"{kind}s.md")
    return in_any_case(root / directory, name)


def get_entry_directory(root: StorePath, kind: str, agent: str = "") -> StorePath:
    directory = root / ENTRIES / f"{kind}s"
    return in_any_case(directory, agent) if kind == "note" else directory


def list_log_paths(root: StorePath) -> list[StorePath]:
    directories = (root / "project", root / "agents")
    paths = (directory / name for directory in directories for name in list_names(directory))
    return list(filter(is_knowledge_file, paths))


def list_entry_directories(root: StorePath) -> list[StorePath]:
    parent = root / ENTRIES
    kinds = [
        parent / name for name in list_names(parent) if name.lower().removesuffix("s") in KNOWLEDGE_KINDS
    ]
    agents = [notes / name for notes in kinds if notes.name.lower() == "notes" for name in list_names(notes)]
    candidates = filter(is_knowledge_file, (*kinds, *agents))
    return [path for path in candidates if path.is_dir() and not os.path.islink(path)]


def list_knowledge_paths(root: StorePath) -> list[StorePath]:
    entry_files = (
        path for directory in list_entry_directories(root) for path in walk_files(directory, depth=0)
    )
    return [*list_log_paths(root), *entry_files]
