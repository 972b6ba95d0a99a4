"""A link that stands in for a memory folder. One that leads outside is followed only after `keepd trust`."""

import os
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_protocol.errors import ErrorCode, KeepdError

REPLACE_IT = "Replace it with a real folder."


class TrustedLink(Struct, frozen=True):
    """Known by its identity, which follows a moved project, and which no link from a clone or a pull has."""

    inode: int
    made_ns: int
    store: str


class RootLink(Struct, frozen=True):
    base: Path
    path: str  # of the link, which is the store or a folder above it
    store: str  # where the store really is

    @classmethod
    def on_the_way(cls, base: Path, relative: str) -> RootLink | None:
        location = f"{base}/{relative}"
        link = StorePath(str(base), location).first_symlink()
        return cls(base, link, true_path(location)) if link else None

    @property
    def needs_trust(self) -> bool:
        return not is_within(self.store, self.base)

    def identity(self) -> TrustedLink:
        status = os.lstat(self.path)
        return TrustedLink(status.st_ino, status.st_mtime_ns, self.store)

    def check(self, trusted: frozenset[TrustedLink]) -> None:
        if is_within(self.base, self.store) or ".git" in os.path.relpath(self.store, self.base).split("/"):
            raise self.refusal(REPLACE_IT)
        if self.needs_trust and not os.path.isdir(self.path):
            message = f"{self.path} is a symlink to {true_path(self.path)}, where there is no folder."
            raise KeepdError(
                ErrorCode.UNSAFE_PATH, message, "Mount or create that folder, or remove the link."
            )
        if self.needs_trust and self.identity() not in trusted:
            raise self.refusal(
                "If you made that link, run `keepd trust`. If not, replace it with a real folder."
            )

    def refusal(self, remedy: str) -> KeepdError:
        message = (
            f"{self.path} is a symlink that leads outside the files of {self.base}, so it is not followed."
        )
        return KeepdError(ErrorCode.UNSAFE_PATH, message, remedy)


class _TrustedLinks(State):
    links: frozenset[TrustedLink] = frozenset()


_trusted = FileCache(lambda path: read_state(path, _TrustedLinks) or _TrustedLinks())


def trusted_links(home: Home) -> frozenset[TrustedLink]:
    return _trusted.get(_path(home)).links


def trust_links(transaction: Transaction, home: Home, links: list[RootLink]) -> frozenset[TrustedLink]:
    """Returns all that are then trusted."""
    state = read_state(_path(home), _TrustedLinks, transaction) or _TrustedLinks()
    state.links |= {link.identity() for link in links}
    write_state(transaction, _path(home), state)
    return state.links


def _path(home: Home) -> StorePath:
    return home.state / "trusted-links.json"
