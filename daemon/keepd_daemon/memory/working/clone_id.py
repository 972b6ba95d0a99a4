"""The short id that distinguishes this clone's focus blocks and summaries from those merged in."""

import re

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.project import Layout, Project
from keepd_daemon.text.entry import content_id

_CLONE_IN_NAME = re.compile(r"-from-([0-9a-f]{6})-")


def ensure_clone_id(transaction: Transaction, project: Project) -> str:
    """Return the id for a sync, or "" if the working files of `project` are never merged."""
    is_shared = project.layout is Layout.PLAIN and not project.working_files_are_personal
    if not is_shared or not (project.repository and project.repository.has_commit()):
        return ""
    return _shorten_id(assign_project_id(transaction, project))


def get_clone_id(project: Project) -> str:
    return _shorten_id(project.id)


def parse_clone_id(file_name: str) -> str:
    return match[1] if (match := _CLONE_IN_NAME.search(file_name)) else ""


def _shorten_id(project_id: str) -> str:
    return content_id(project_id)[:6]
