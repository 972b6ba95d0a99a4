"""One `session.json`: finding it, reading it and writing it back."""

import os
from typing import Any

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.json_file import Fields, read_object, typed, write_object
from keepd_protocol.sessions import Checkpoint, Closing, Row, Tokens

FILE_NAME = "session.json"
BEGIN = "/kon:begin"
OPEN = ("in_progress", "waiting")


class Turn(Struct):
    summary: str = ""


class TaskContext(Struct):
    tokens: int | None = None
    usage_percent: float | None = None


class Contents(Struct):
    """The keys that keepd reads. Any of them may be missing or null."""

    task: str = ""
    command: str = ""
    project_path: str = ""
    started_at: str = ""
    status: str = ""
    current_agent: str | None = None
    steps_completed: list[str] = []
    steps_pending: list[str] = []
    steps_failed: list[str] = []
    steps_waiting: list[str] = []
    log: list[Row] = []
    mode: str = ""
    turns: list[Turn] = []
    closing: Closing | None = None
    checkpoint: Checkpoint | None = None
    usage_totals: Tokens | None = None
    task_agents: dict[str, dict[str, str]] = {}
    task_context: dict[str, TaskContext] = {}
    context_window_size: int | None = None
    orchestrator_model: str = ""


class Place(Struct, frozen=True):
    """Where a session is, or would be."""

    repo: StorePath
    id: str

    @property
    def folder(self) -> StorePath:
        return self.repo / "sessions" / self.id

    @property
    def flat_file(self) -> StorePath:
        return self.repo / "sessions" / f"{self.id}.json"

    def file(self) -> StorePath | None:
        """The directory form wins over the legacy one."""
        return next(filter(os.path.lexists, (self.folder / FILE_NAME, self.flat_file)), None)


class Session:
    """`fields` is what is changed and written. `loaded` is a checked copy of it, as it was read."""

    def __init__(self, place: Place, path: StorePath, fields: Fields) -> None:
        self.id = place.id
        self.place = place
        self.path = path
        self.fields = fields
        self.loaded = typed(path, fields, Contents)

    @classmethod
    def read(cls, place: Place, transaction: Transaction | None = None) -> Session | None:
        path = place.file()
        fields = read_object(path, transaction) if path else None
        return cls(place, path, fields) if path and fields is not None else None

    def write(self, transaction: Transaction) -> None:
        write_object(transaction, self.path, self.fields)

    @property
    def status(self) -> str:
        return (self.fields.get("status") or "").strip().lower()

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def interactive(self) -> bool:
        return self.loaded.command == BEGIN or self.loaded.mode == "interactive"

    @property
    def gate(self) -> Checkpoint | None:
        return self.loaded.checkpoint if self.status == "waiting" else None

    def items(self, key: str) -> list[Any]:
        """One of its lists, to be changed in place."""
        if self.fields.get(key) is None:
            self.fields[key] = []
        items: list[Any] = self.fields[key]
        return items

    def snapshot(self) -> bytes:
        """Equal for as long as nothing has changed."""
        return msgspec.json.encode(self.fields)
