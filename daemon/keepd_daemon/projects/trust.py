"""Settings that came with a clone take effect only once the user has trusted those very values."""

import contextlib
import os
from pathlib import Path

from keepd_daemon.disk.background import Lookups
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import signature
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.links import RootLink, trust_links
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repository import repository_at
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError


class TrustedValues(State):
    """By file, then key. Values are kept as digests, since some are credentials."""

    files: dict[str, dict[str, str]] = {}


_trusted = FileCache(lambda path: read_state(path, TrustedValues) or TrustedValues())
_tracked: Lookups[bool] = Lookups()


def is_trusted(project: Project, file: StorePath, key: str, value: object, wait: float) -> bool:
    """`wait` bounds the time git may take. Until it has answered, the file counts as cloned."""
    digests = _trusted.get(get_trust_path(project.home)).files.get(
        build_trust_key(project, file.location), {}
    )
    return digests.get(key) == _digest(key, value) or not came_with_clone(project, file, wait)


def trust(transaction: Transaction, project: Project, file: StorePath, values: dict[str, object]) -> None:
    path = get_trust_path(project.home)
    state = read_state(path, TrustedValues, transaction) or TrustedValues()
    assign_project_id(transaction, project)
    digests = state.files.setdefault(build_trust_key(project, file.location), {})
    digests.update({key: _digest(key, value) for key, value in values.items()})
    write_state(transaction, path, state)


def came_with_clone(project: Project, file: StorePath, wait: float) -> bool:
    if project.repository is None:
        return False
    git_dir = project.repository.git_dir if project.is_team else project.repository.common_dir
    version = signature(git_dir / "index"), signature(file)
    # A changed file is asked about under a new key, so an old "untracked" never vouches for it.
    return (
        _tracked.get(
            (file.location, version[1]),
            version,
            lambda: _is_tracked(StorePath.at(file.location).location),
            wait,
        )
        is not False
    )


def trust_own_links(transaction: Transaction, project: Project, links: list[RootLink]) -> None:
    """They count at once, so that the same plan can go on to the settings behind them."""
    if links:
        project.trusted_links = trust_links(transaction, project.home, links)


def own_links(project: Project) -> list[RootLink]:
    """Those that `keepd trust` allows. One that git tracks may have come with a clone, and is refused."""
    found = []
    for roots in project.scopes:
        for link in roots.links_that_need_trust():
            if roots is project and project.repository and _is_tracked(link.path):
                raise link.refusal(
                    "git tracks that link, so it cannot be trusted. Untrack it, or replace it."
                )
            with contextlib.suppress(KeepdError):  # no trust would help it, and `status` says why
                link.check(frozenset({link.identity()}))
                found.append(link)
    return found


def build_trust_key(project: Project, location: str) -> str:
    """Another clone, even of the same remote at the same path, has another id."""
    is_inside = is_within(location, project.checkout)
    return f"{project.id}:{os.path.relpath(location, project.checkout) if is_inside else location}"


def _is_tracked(path: str) -> bool:
    # Asked from the file's own folder, so that a submodule or a symlink's target answers for itself.
    folder, _, name = path.rpartition("/")
    tracked = try_git(folder, "ls-files", "-z")
    if tracked is None:  # a failure, unless a trusted link has led out of every repository
        return any(repository_at(str(above)) for above in Path(path).parents)
    return name.lower() in tracked.lower().split("\0")


def get_trust_path(home: Home) -> StorePath:
    return home.state / "trust.json"


def _digest(key: str, value: object) -> str:
    # Two ids make 96 bits, out of reach for anyone crafting a second value.
    return content_id(key, repr(value)) + content_id(repr(value), key)
