"""Which directory is the base of the project that contains a working directory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keepd_daemon.disk.spelling import true_path
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.private import is_private_folder
from keepd_daemon.projects.repository import Repository, repository_at
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.permissions import denial_remedy

DEFAULT_MEMORY = ".ai/memory"
OLDER_MEMORY = ".claude/memory"
CONTROL_PLANE = ".cks/control-plane"


class ProjectLocation(NamedTuple):
    base: Path
    repository: Repository | None


def locate_project(home: Home, cwd: str) -> ProjectLocation:
    """Raise KeepdError if `cwd` is not an accessible directory."""
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        raise _create_directory_error(cwd)
    start = true_path(cwd)
    # The search stops below HOME, so that a dotfiles repository there does not contain every directory.
    ancestors = list(list_ancestors(start, str(home.path)))
    for directory in ancestors:
        if repository := repository_at(directory):
            return ProjectLocation(get_base(repository), repository)
    with_memory = (path for path in ancestors if has_memory(path) or is_private_folder(home, path))
    return ProjectLocation(Path(next(with_memory, start)), None)


def get_base(repository: Repository) -> Path:
    # Earlier versions put the memory of a submodule's worktree in the git directory. It is used in place.
    shared = repository.common_dir
    is_misplaced = (
        shared != repository.git_dir and shared.name not in (".git", ".bare") and has_memory(str(shared))
    )
    return shared if is_misplaced else repository.main_worktree


def list_ancestors(directory: str, home: str) -> Iterator[str]:
    while directory not in (home, "/"):
        yield directory
        directory = os.path.dirname(directory)


def has_memory(directory: str) -> bool:
    return any(os.path.isdir(f"{directory}/{name}") for name in (DEFAULT_MEMORY, OLDER_MEMORY, CONTROL_PLANE))


def _create_directory_error(path: str) -> KeepdError:
    try:
        os.stat(path)
    except PermissionError as error:
        return KeepdError(
            ErrorCode.UNREADABLE, f"{path} cannot be opened: {error.strerror}.", denial_remedy(path)
        )
    except OSError, ValueError:
        pass
    return KeepdError(ErrorCode.NOT_FOUND, f"{path} is not a directory.", "Check --project.")
