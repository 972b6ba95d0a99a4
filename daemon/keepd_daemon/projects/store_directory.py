"""Which `projects/<repo>/` directory of a store belongs to a project.

Its `keepd.json` names the owner's id. A fresh clone of a deleted repository is recognised by its remotes.
Only small files are read, so hooks and plans can call all of this.
"""

import contextlib
import itertools
import os
import re

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.state import State, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.identity import ProjectRoot, find_renamed_directory, read_marker
from keepd_daemon.projects.index import ProjectId, read_index
from keepd_daemon.projects.location import locate_project
from keepd_daemon.projects.private import folder_name, own_store, unique_name
from keepd_daemon.text.entry import content_id
from keepd_protocol.errors import KeepdError

_REMOTE_URL = re.compile(r'^[ \t]*\[remote "[^\n]*\][^\[]*?^[ \t]*url[ \t]*=[ \t]*"?([^"\n]+)', re.M | re.I)


class _Meta(Struct):
    project_path: str = ""


class Owner(State):
    """In the folder. kon rewrites `meta.json` for whichever namesake was opened last, but not this."""

    token: ProjectId
    paths: list[str]  # everywhere the repository has been, latest last
    remotes: list[str]
    former_tokens: list[str] = []  # of the clones that had the folder before


class RepoFolder(Struct, frozen=True):
    path: StorePath
    former_paths: tuple[str, ...]  # where the project was before it moved; stored records may name them
    tokens: frozenset[str]  # its id, and those of the clones that it has taken over from


def find_store_directory(
    project: ProjectRoot, store: StorePath, transaction: Transaction | None = None
) -> RepoFolder:
    """The directory need not exist yet."""
    return _Search(project, transaction).find(store)


def read_owner(directory: StorePath, transaction: Transaction | None = None) -> Owner | None:
    return read_state(directory / "keepd.json", Owner, transaction)


def recorded_path(folder: StorePath, transaction: Transaction | None = None) -> str:
    """The project that the folder's `meta.json` names, if it names one."""
    meta = folder / "meta.json"
    with contextlib.suppress(KeepdError, msgspec.DecodeError, RecursionError):
        if file := transaction.read_text(meta) if transaction else read_text(meta):
            return msgspec.json.decode(file.text, type=_Meta).project_path
    return ""


class _Search:
    """Reads through the transaction, if there is one, since plans that share it may claim folders too."""

    def __init__(self, project: ProjectRoot, transaction: Transaction | None) -> None:
        self._project = project
        self._transaction = transaction
        self._here = str(project.base)
        self._index = read_index(project.home, transaction)
        marker, entry = read_marker(project, transaction), self._index.projects.get(project.id)
        self._claimed_names = sorted(
            {*(marker.folders if marker else ()), *(entry.store_names if entry else ())}
        )

    def find(self, store: StorePath) -> RepoFolder:
        projects, name = store / "projects", folder_name(self._project.base)
        claimed = self._claimed_names
        if store == own_store(self._project.home):  # hooks write there unclaimed, so never by the plain name
            usual = [known for known in claimed if (projects / known).exists()]
        else:
            # A name that was claimed only for the data folder is not this store's.
            usual = [*(known for known in claimed if _is_for(known, projects, self._project)), name]
        usual.append(unique_name(self._project.base))
        # An existing folder of ours comes before a free one, in case the plain name has been vacated.
        first = sorted((projects / candidate for candidate in usual), key=lambda path: not path.exists())
        spare = (projects / f"{name}-{content_id(self._here, str(n))[:8]}" for n in itertools.count())
        return next(filter(None, map(self._if_ours, itertools.chain(first, spare))))

    def _if_ours(self, folder: StorePath) -> RepoFolder | None:
        owner, project_id = read_owner(folder, self._transaction), self._project.id
        paths = owner.paths if owner else list(filter(None, [recorded_path(folder, self._transaction)]))
        ids = {project_id, *([owner.token, *owner.former_tokens] if owner else [])} - {""}
        if owner and project_id in owner.former_tokens:
            ids.discard(owner.token)  # a clone took it over while this project was at an unknown path
        elif not (owner and owner.token == project_id):
            base = self._find_base(paths[-1]) if paths else None
            if base and base != self._here:
                return None
            # It was last here, or at a path that is gone. Another project may have been there, too.
            if owner and owner.token and not self._succeeds(owner):
                return None
            if base and not owner:
                paths = []  # a subdirectory or a worktree, not a path that the project has left
        return RepoFolder(folder, tuple(path for path in paths if path != self._here), frozenset(ids))

    def _succeeds(self, owner: Owner) -> bool:
        """Whether `owner` is gone, and this is a new clone of it or, without git, its recreated directory."""
        entry = self._index.projects.get(owner.token)
        is_recreated = entry is not None and not entry.is_repository and entry.path == self._here
        if not (is_recreated or set(owner.remotes) & set(list_remote_digests(self._project))):
            return False
        if entry is None:
            return True
        is_elsewhere = entry.path != self._here and os.path.isdir(entry.path)
        return not (is_elsewhere or find_renamed_directory(entry))

    def _find_base(self, directory: str) -> str | None:
        with contextlib.suppress(KeepdError):
            return str(locate_project(self._project.home, directory).base)
        return None


def _is_for(name: str, projects: StorePath, project: ProjectRoot) -> bool:
    return (projects / name).exists() or not (own_store(project.home) / "projects" / name).exists()


def list_remote_digests(project: ProjectRoot) -> list[str]:
    """Digests, as a URL may hold a password; of its last two parts, which SSH and HTTPS spell alike."""
    config = None
    with contextlib.suppress(KeepdError):
        config = project.repository and read_text(StorePath.at(project.repository.common_dir) / "config")
    urls = _REMOTE_URL.findall(config.text) if config else []
    names = (re.split("[/:]", url.strip().rstrip("/").removesuffix(".git").lower())[-2:] for url in urls)
    return sorted({content_id(*name) for name in names})
