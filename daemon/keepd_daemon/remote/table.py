"""The `memory` table as push and pull see it: one row for each file, whichever way it is reached."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from keepd_protocol.errors import ErrorCode, KeepdError

CONNECT_SECONDS = 5
SILENCE_SECONDS = 20
PAGE_ROWS = 200
MAX_ROWS = 100_000
NO_TABLE_REMEDY = "Create the table: see `keepd remote schema --help`."


class Slot(Struct, frozen=True):
    """What names a row within one project."""

    memory_type: str  # project, agent or session
    agent_id: str | None
    key: str

    @property
    def name(self) -> str:
        """Equal for rows of the same file. Agents' names match in any letter case, as their files do."""
        return f"{self.memory_type}/{(self.agent_id or '').lower()}/{self.key}"


class Row(Slot, frozen=True):
    updated_at: str | None  # serves as the row's version
    content: str = ""

    @property
    def slot(self) -> Slot:
        return Slot(self.memory_type, self.agent_id, self.key)


class RemoteError(KeepdError):
    """`retry_after` is how long the server asked to be left alone."""

    def __init__(self, message: str, remedy: str, retry_after: float = 0) -> None:
        super().__init__(ErrorCode.REMOTE_FAILED, message, remedy)
        self.retry_after = retry_after


class Table(Protocol):
    """The rows of one project. Every method can raise RemoteError."""

    def page(self, offset: int, with_content: bool) -> list[Row]:
        """In a fixed order. The server decides how many; none means the end."""

    def read(self, slot: Slot) -> Row | None: ...

    def insert(self, slot: Slot, content: str) -> Row | None:
        """The new row without its content, or None if the slot is taken."""

    def update(self, seen: Row, content: str) -> Row | None:
        """The changed row without its content, or None if it is no longer the version that was seen."""

    def close(self) -> None: ...


def all_rows(table: Table, with_content: bool) -> Iterator[Row]:
    """An insert meanwhile can make a row come twice, but not go missing."""
    offset = 0
    while rows := table.page(offset, with_content):
        yield from rows
        offset += len(rows)
        if offset > MAX_ROWS:
            message = f"The remote holds more than {MAX_ROWS:,} rows for this project."
            raise RemoteError(message, "Delete its old `session` rows.")
