"""Where a canon workspace is, and where things are in it."""

import os
import shlex
from collections.abc import Iterator

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_protocol.errors import ErrorCode, KeepdError

CHECKPOINT = "intake/_checkpoint.yaml"
LOCK = "core/meta/canon-write.lock.json"
PENDING = "intake/pending"
PROCESSED = "intake/processed"
RECORD_FOLDERS = ("core/agents", "core/user")


class Workspace:
    def __init__(self, home: Home, root: StorePath, is_default: bool = False) -> None:
        self.home = home
        self.root = root
        self.is_default = is_default

    def __str__(self) -> str:
        return str(self.root)

    @property
    def holder(self) -> str:
        """keepd's name in the writer lock. It survives restarts, so an interrupted run finds its own."""
        return f"keepd ({self.home.state})"

    def path(self, relative: str) -> StorePath:
        return self.root.join(relative)

    def exists(self) -> bool:
        return (self.root / "core").is_dir() or (self.root / "intake").is_dir()

    def require(self) -> Workspace:
        if not self.exists():
            remedy = f"Run `{self.command('init')}`."
            raise KeepdError(ErrorCode.NOT_FOUND, f"There is no canon workspace in {self}.", remedy)
        return self

    def command(self, action: str) -> str:
        return f"keepd canon {action}" + ("" if self.is_default else f" --workspace {shlex.quote(str(self))}")

    def pending(self, name: str) -> StorePath:
        return self.path(PENDING) / name

    def processed(self, name: str) -> StorePath:
        return self.path(PROCESSED) / name

    def archived(self, name: str, date: str) -> StorePath:
        return self.path(f"{PROCESSED}/archive/{date[:4]}/{date[5:7]}") / name

    def pending_files(self) -> Iterator[StorePath]:
        return walk_files(self.path(PENDING), depth=0)

    def record_files(self) -> Iterator[StorePath]:
        for folder in RECORD_FOLDERS:
            yield from walk_files(self.path(folder))


def configured_workspace(project: Project, settings: Settings) -> Workspace | None:
    """None if canon is switched off. It need not exist."""
    if settings.canon_workspace is False:
        return None
    if isinstance(settings.canon_workspace, str):
        return _workspace_at(project, settings.canon_workspace)
    return _default_workspace(project)


def chosen_workspace(project: Project, config: Config, named: str = "") -> Workspace:
    """The one to write to."""
    if not named and "canon_workspace" in config.untrusted:
        message = f"{project.config} is tracked by git, so its canon_workspace is not in effect yet."
        raise KeepdError(ErrorCode.INVALID, message, "Read the file, then run `keepd trust`.")
    if named and (not os.path.isabs(named) or "\0" in named):
        raise KeepdError(ErrorCode.INVALID, f"{named[:200]!r} is not an absolute path.")
    workspace = _workspace_at(project, named) if named else configured_workspace(project, config.settings)
    if workspace is None:
        raise KeepdError(
            ErrorCode.INVALID,
            "Canon is switched off here: canon_workspace is false, or not an absolute path.",
            "Change it with `keepd config set canon_workspace DIR`, or pass --workspace.",
        )
    return workspace


def _workspace_at(project: Project, folder: str) -> Workspace:
    root, default = StorePath.at(true_path(folder)), _default_workspace(project)
    return default if root.root == default.root.root else Workspace(project.home, root)


def _default_workspace(project: Project) -> Workspace:
    root = StorePath.at(f"{project.home.data}/canon", private=True)
    return Workspace(project.home, root, is_default=True)
