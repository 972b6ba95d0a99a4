"""Keeping memory true: correcting, retracting and pinning entries, and finding those that need a look."""

from msgspec import Struct

from keepd_protocol.envelope import Request


class Edited(Struct):
    id: str  # the entry's, which may be new. The old one still leads to it
    kind: str
    title: str
    state: str  # edited, retracted, unchanged, or waiting if it is in the inbox or for `canon apply`
    message: str
    pinned: bool = False


class Edit(Request[Edited], tag="edit"):
    """Correct or pin an entry of any store. What is left out stays. `undo` brings back the last version.

    It fails with `conflict` unless the entry is at `version`, which `show` and `search` return. Without
    `version`, it fails if another edit was committed after `started_ns`.
    """

    id: str
    title: str | None = None
    body: str | None = None
    pin: bool | None = None
    reason: str = ""
    undo: bool = False
    version: str = ""
    started_ns: int = 0  # `time.monotonic_ns()` when the caller's command started; by default, on arrival
    with_private: bool = (
        False  # `title` and `body` come from `ShowPrivate`, so a block that they lack is dropped
    )
    allow_secret: bool = False  # a person's decision: no MCP tool sets it


class PrivateView(Struct):
    id: str
    kind: str  # the entry's, or "file"
    title: str
    body: str
    version: str = ""
    missing_count: int = 0  # placeholders whose text is not on this machine


class ShowPrivate(Request[PrivateView], tag="show_private"):
    """An entry, or the file at the path `id`, with its private text. It is refused to an agent."""

    id: str


class Retract(Request[Edited], tag="retract"):
    """Forget an entry, and keep the reason. An agent's retraction of reviewed memory goes to the inbox."""

    id: str
    reason: str
    version: str = ""  # as in `Edit`


class Version(Struct, frozen=True):
    """A text that an entry had, and the change that ended it. The present one has no such change."""

    id: str
    title: str
    body: str
    date: str
    changed_at: str = ""
    changed_by: str = ""  # person or agent
    reason: str = ""


class ListVersions(Request[list[Version]], tag="versions"):
    """An entry's texts, oldest first. The last is the present one."""

    id: str


class Concern(Struct, frozen=True):
    id: str
    problem: str  # missing, renamed, repeat, contradiction, diverged, dangling, conflict or unreadable
    detail: str
    title: str = ""
    other: str = ""  # the newer entry of a repeat or contradiction, or the other version of a divergence


class Checked(Struct):
    concerns: list[Concern]
    entries: int  # how many were looked at
    notes: list[str] = []  # what could not be checked


class Check(Request[Checked], tag="check"):
    """What needs a look in this project's memory."""


class StillRight(Request[list[Concern]], tag="still_right"):
    """A person's word that an entry is right as it is. The reply is what `check` no longer lists for it."""

    id: str
