# inspect.signature would otherwise evaluate the names that are imported for type checking only.
from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keepd.changes import follow
from keepd.connection import Connection
from keepd_protocol.changes import Change, Subscribe
from keepd_protocol.overview import (
    KnownProject,
    Lineage,
    ListConversations,
    ListProjects,
    LiveConversation,
    TraceEntry,
)

if TYPE_CHECKING:
    from keepd.dashboard.server import Dashboard


class OverviewApi(Connection):
    def watch(self, *, everywhere: bool = False) -> Iterator[Change]:
        """Changes as they happen, without end. The first is `daemon connected`."""
        self.call(Subscribe())
        return follow(self.project, everywhere)

    def dashboard(self, port: int | None = None, *, everywhere: bool = True) -> Dashboard:
        """It listens at its `url`, and answers once `serve` is called."""
        from keepd.dashboard.server import Dashboard

        return Dashboard(self.project, port, everywhere)

    def conversations(self, *, everywhere: bool = False) -> list[LiveConversation]:
        """The live conversations of this project, or of all."""
        return self.call(ListConversations(everywhere))

    def projects(self) -> list[KnownProject]:
        """Every project that keepd knows."""
        return self.call(ListProjects(everywhere=True))

    def trace(self, id: str) -> Lineage:
        """An entry's history: what it superseded, and what superseded it."""
        return self.call(TraceEntry(id))
