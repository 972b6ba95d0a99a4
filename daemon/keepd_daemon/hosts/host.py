"""What an adapter provides for its host."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.hosts.dialect import hook_output
from keepd_daemon.hosts.events import Event, EventKind, Fact, Reply
from keepd_daemon.hosts.models import window_size
from keepd_daemon.hosts.transcripts.source import Source
from keepd_daemon.projects.project import Project
from keepd_protocol.envelope import Caller
from keepd_protocol.hosts import HostInfo


class Window(Struct, frozen=True):
    """`source` texts complete "The limit is ..."."""

    size: int
    source: str
    compacts_at: int | None = None
    compacts_at_source: str = ""

    @property
    def limit(self) -> int:
        return min(self.compacts_at or self.size, self.size)


class Malformed(ValueError):
    """For a host whose author reads the reply: `output` tells them what is wrong."""

    def __init__(self, output: bytes) -> None:
        self.output = output


class Host(ABC):
    """Each host's `adapter.py` has a subclass, and its one instance as `HOST`."""

    context_cap = 10_000  # the most that one reply can add to the model's context, in UTF-8 bytes
    briefs_late_at: tuple[EventKind, ...] = (EventKind.PROMPT,)  # these carry a briefing which no START has
    reports_own_folder = False  # at times, in place of the project's

    def __init__(self, info: HostInfo) -> None:
        self.info = info
        self.name, self.title, self.command_prefix = info.name, info.title, info.command_prefix

    @property
    def history(self) -> Source | None:
        """The host's transcript source. If None, its conversations are archived from their events."""
        return None

    @abstractmethod
    def parse(self, payload: bytes, caller: Caller) -> Event | None:
        """None for an event that keepd has no use for. Raises ValueError for a malformed one."""

    def render(self, event: Event, reply: Reply) -> bytes:
        """What the hook prints."""
        return hook_output(event, reply)

    def facts(self, rows: Sequence[bytes]) -> list[Fact]:
        """What these transcript rows tell. Rows that do not parse are passed over."""
        return []

    def window(
        self, model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
    ) -> Window:
        """`model` may be empty. The host was started in `folder`; `roots` are its worktree and project."""
        if reported:
            return Window(reported, f"the window that {self.title} reports")
        return Window(window_size(model.lower()), f"the assumed window of {model or 'the model'}")

    def friction(self, home: Path, conversation: str) -> tuple[Counter[str], str]:
        """The host's own count of what went wrong in a conversation, and its account of it."""
        return Counter(), ""

    def memory_folders(self, project: Project) -> list[StorePath]:
        """Its own notes on a project, if its row says `has_own_memory`. Raises KeepdError for none."""
        return []
