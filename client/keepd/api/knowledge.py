import builtins
import warnings
from collections.abc import Sequence

from keepd.connection import Connection
from keepd_protocol.knowledge import (
    Add,
    Added,
    Audience,
    EntryDetail,
    EntryView,
    ListConflicts,
    ListEntries,
    Remember,
    Show,
)


class KnowledgeApi(Connection):
    def add(
        self,
        kind: str,
        title: str,
        body: str,
        *,
        agent: str = "",
        supersedes: str = "",
        category: str = "",
        tags: Sequence[str] = (),
        global_scope: bool = False,
        allow_secret: bool = False,
        audience: Audience = "",
        pin: bool = False,
    ) -> Added:
        """Add a fact, decision or gotcha, or a note to an agent's scratchpad."""
        return self.call(
            Add(
                kind,
                title,
                body,
                agent,
                supersedes,
                category,
                list(tags),
                global_scope,
                allow_secret,
                audience,
                pin=pin,
            )
        )

    def remember(
        self,
        text: str,
        *,
        kind: str = "fact",
        audience: Audience = "",
        global_scope: bool = False,
        pin: bool = False,
        allow_secret: bool = False,
    ) -> Added:
        """Add an entry that needs no title. With the audience "me", it never reaches git or a push."""
        return self.call(Remember(text, kind, audience, global_scope, pin, allow_secret=allow_secret))

    def show(self, id: str) -> EntryDetail:
        """One entry in full, from any store."""
        return self.call(Show(id))

    def list(
        self,
        kind: str,
        *,
        last: int | None = None,
        since: str = "",
        on: str = "",
        agent: str = "",
        global_scope: bool = False,
    ) -> builtins.list[EntryView]:
        """The entries of one kind or of "all", oldest first. A date is a day, a month or a year."""
        entries = self.call(ListEntries(kind, last, since, on, agent, global_scope))
        for conflict in self.call(ListConflicts(kind)):
            warnings.warn(f"{conflict.message} {conflict.remedy}", stacklevel=2)
        return entries
