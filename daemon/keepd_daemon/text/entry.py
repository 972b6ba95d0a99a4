"""The unit of recall, whichever store it comes from."""

import unicodedata
from enum import StrEnum

from msgspec import Struct

from keepd_daemon.hashing import blake2b


class Scope(StrEnum):
    PROJECT = "project"
    GLOBAL = "global"


class Trust(StrEnum):
    WORKING = "working"  # an agent may have written it unasked
    APPROVED = "approved"  # a person decided on it
    TEAM = "team"  # a rule in the repository, which this user may never have seen


class Origin(Struct, frozen=True, gc=False):
    """What the line that closes an entry says of it."""

    id: str = ""
    branch: str = ""
    commit: str = ""  # the branch's own last commit; empty if it had none yet
    apart: bool = False  # it was not written in that branch's checkout, so it does not travel with it
    order: int = 0  # among files of one entry each


class Entry(Struct, frozen=True, gc=False):
    """Title and body have passed the privacy filter."""

    id: str
    kind: str
    title: str
    body: str
    date: str  # YYYY-MM-DD, or empty
    path: str
    line: int
    scope: Scope
    trust: Trust = Trust.WORKING
    agent: str = ""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    source: str = ""
    supersedes: str = ""
    superseded_by: str = ""
    author: str = ""
    origin: Origin = Origin()
    last_line: int = 0  # set where the text around an entry may not be shown

    @property
    def branch(self) -> str:
        return self.origin.branch

    @property
    def version(self) -> str:
        """A hash of the public title and body. An edit states the version that it was made from."""
        return content_id(self.title, self.body)


def canonical(text: str) -> str:
    """Accents and no-break spaces are stored differently by different systems, and must not change an id."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def content_id(*parts: str) -> str:
    """Twelve hex digits that depend on the parts alone. Ids are stored, so this must never change."""
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()
