"""The remote: an extra copy of a project's knowledge base, in Supabase or PostgreSQL."""

from msgspec import Struct, field

from keepd_protocol.envelope import Request
from keepd_protocol.project import Problem


class Withheld(Struct):
    """The private text in the files that a push covers."""

    blocks: int = 0
    files: int = 0
    characters: int = 0
    credentials: list[str] = []  # the ids of entries that were not sent, since they hold one


class Pushed(Struct):
    remote: str
    entries: int = 0
    snapshots: int = 0
    rows: int = 0  # written; none if nothing was new
    content_bytes: int = 0
    drained: int = 0  # items of CKS's queue
    withheld: Withheld = field(default_factory=Withheld)
    problems: list[Problem] = []  # files that were left out
    warnings: list[Problem] = []


class Push(Request[Pushed], tag="remote.push"):
    """Add to the remote what it lacks. No file of the memory changes."""


class Pulled(Struct):
    remote: str
    rows: int = 0  # that the remote holds for this project
    entries: int = 0
    snapshots: int = 0
    forgotten: int = 0
    restored: int = 0
    ignored: int = 0  # rows that name no file of a knowledge base
    problems: list[Problem] = []  # files that could not take their part


class Pull(Request[Pulled], tag="remote.pull"):
    """Add to the project's files what the remote holds and they lack."""


class QueuedPush(Struct):
    since: float
    attempts: int
    next_attempt: float
    error: Problem


class RemoteStatus(Struct):
    kind: str | None  # supabase or postgres; null if no remote is in effect
    remote: str | None  # its URL, without a password
    org_id: str | None
    project_id: str | None
    key_source: str | None  # environment, config or file
    last_push: float | None
    queued: QueuedPush | None
    cks_queue: int
    problems: list[Problem]


class GetRemoteStatus(Request[RemoteStatus], tag="remote.status"):
    """How the remote is set up, and what waits for it. This uses no network."""


class Schema(Struct):
    sql: str
    applied_to: str | None = None


class GetSchema(Request[Schema], tag="remote.schema"):
    """The SQL that creates the table. `apply` runs it at `postgres_url`."""

    apply: bool = False
