"""Finding the unresolved merge conflicts that keep entries out of a reply."""

import contextlib

from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.conflicts import conflict_at, conflict_problems
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import is_knowledge_file, kind_and_agent
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.project import Problem


def list_conflicts(catalog: Catalog, project: Project, kind: str = "") -> list[Problem]:
    """Return the conflicts in files that can hold `kind`, or any lasting entry if `kind` is empty."""
    problems: list[Problem] = []
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):  # `status` reports an unreadable root
            problems += (
                conflict_at(path, line)
                for path, line in KnowledgeBase(roots).conflicts()
                if kind in ("", kind_and_agent(path)[0])
            )
    for collection in catalog.collections(project):
        is_relevant = kind in collection.kinds if kind else not collection.history
        if is_relevant and not (collection.memory_folder and kind in KNOWLEDGE_KINDS):
            paths = collection.files()
            problems += conflict_problems(
                path for path in paths if not (collection.memory_folder and is_knowledge_file(path))
            )
    return list({problem.message: problem for problem in problems}.values())
