"""Which failed writes concern a project."""

import contextlib

from keepd_daemon.disk.failures import WriteFailure
from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.writer import Writer
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_protocol.errors import KeepdError


def write_failures(writer: Writer, project: Project) -> list[WriteFailure]:
    """This project's, and those in the user's own stores."""
    home = project.home
    folders = [*_folders(project, project.scopes), home.state.root, home.data.root, str(home.path / ".ai")]
    return _failures_in(writer, [*folders, project.stores[0].root])


def dismiss_project_failures(writer: Writer, project: Project) -> None:
    """For a memory that is started afresh: what failed concerned the one before it."""
    writer.failures.dismiss(_failures_in(writer, _folders(project, [project])))


def _folders(project: Project, scopes: list[MemoryRoots]) -> list[str]:
    """A memory may be a link to a folder elsewhere."""
    folders = [str(project.base), str(project.worktree)]
    for roots in scopes:
        with contextlib.suppress(KeepdError):  # `memory_problems` names a link that is refused
            folders += [root.root for root in roots.knowledge_roots]
    return folders


def _failures_in(writer: Writer, folders: list[str]) -> list[WriteFailure]:
    return [found for found in writer.failures.all() if any(is_within(found.path, at) for at in folders)]
