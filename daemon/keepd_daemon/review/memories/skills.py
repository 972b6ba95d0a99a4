"""A repository's own skills, `skills/NAME/SKILL.md` beside its memories."""

import os

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.review.memories.folder import read_memory
from keepd_daemon.text.entry import Entry, Scope, content_id


def repo_skills(project: Project) -> list[StorePath]:
    """By name. One in a newer store hides its namesake."""
    found = (path for folder in reversed(skill_folders(project)) for path in walk_files(folder, depth=1))
    named = {_skill_name(path): path for path in found if path.name.lower() == "skill.md"}
    return [named[name] for name in sorted(named)]


def skill_entries(path: StorePath) -> list[Entry]:
    skill = read_memory(path) if path.name.lower() == "skill.md" else None
    if skill is None:
        return []
    name = _skill_name(path)
    entry_id = content_id("skill", name)
    return [Entry(entry_id, "skill", name, skill.text, file_date(path), path.location, 1, Scope.PROJECT)]


def skill_folders(project: Project) -> list[StorePath]:
    return [find_repo_folder(project, store).path / "skills" for store in project.stores]


def _skill_name(path: StorePath) -> str:
    return os.path.basename(os.path.dirname(path))
