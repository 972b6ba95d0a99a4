"""Every project that keepd has met."""

from pathlib import Path

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import every_repo_folder, project_at, recorded_path


def known_projects(registry: Registry, asker: Project) -> list[Project]:
    """The asker's first, then those with the latest conversations. Those that are gone are left out."""
    folders = [
        *(conversation.project for conversation in registry.recent()),
        *map(recorded_path, every_repo_folder(asker)),
    ]
    found = {asker.base: asker}
    for project in filter(None, (project_at(asker, folder) for folder in dict.fromkeys(folders))):
        found.setdefault(project.base, project)
    for entry in read_index(asker.home).projects.values():
        # An import also indexes projects that have no memory.
        if Path(entry.path) not in found and (indexed := project_at(asker, entry.path)) and indexed.enabled:
            found.setdefault(indexed.base, indexed)
    return list(found.values())
