"""What a transcript tells. Its text is the host's: filter and mask it before it is stored."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from keepd_daemon.hosts.events import Commit as Commit
from keepd_daemon.hosts.events import Fact
from keepd_daemon.hosts.events import Plan as Plan
from keepd_daemon.hosts.events import Remark as Remark
from keepd_daemon.hosts.events import Summary as Summary


class Title(Struct, frozen=True):
    text: str
    by_user: bool = False


class FileRead(Struct, frozen=True):
    path: str


Content = Fact | Title | FileRead


class Item(Struct, frozen=True, gc=False):
    content: Content
    key: str  # the same wherever a fork, a resume or a copy repeats it, and like no other item's
    time: float = 0  # 0 if the row has none
    cwd: str = ""
    branch: str = ""
    subagent: bool = False


class Reader(Protocol):
    """Reads one transcript's rows in order. It may be given the first row and then a later one."""

    @property
    def settled(self) -> bool:
        """Whether a new reader, given only the first row, could carry on from here."""

    def read(self, line: bytes) -> Sequence[Item]:
        """Raises ValueError if the row cannot be decoded."""

    def flush(self) -> Sequence[Item]:
        """What was held back for a row that has not come."""


def items_of(
    contents: Sequence[Content], key: str, time: float, cwd: str, branch: str, subagent: bool
) -> list[Item]:
    if len(contents) == 1:  # nearly always
        return [Item(contents[0], key + "/0", time, cwd, branch, subagent)]
    return [Item(each, f"{key}/{n}", time, cwd, branch, subagent) for n, each in enumerate(contents)]


def moment(timestamp: str | None) -> float:
    try:
        return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0
    except ValueError, OverflowError:
        return 0


def facts_in(reader: Reader, lines: Iterable[bytes]) -> list[Fact]:
    """For the guard and snapshots: the conversation's own facts, without its subagents'."""
    items: list[Item] = []
    for line in filter(None, lines):
        try:
            items += reader.read(line)
        except ValueError:
            continue
    contents = (item.content for item in [*items, *reader.flush()] if not item.subagent)
    return [content for content in contents if not isinstance(content, Title | FileRead)]
