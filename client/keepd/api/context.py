from typing import Any

from keepd.connection import Connection
from keepd_protocol.context import (
    Brief,
    Briefing,
    ContextUsage,
    GetContext,
    HandedOff,
    Handoff,
    Reflect,
    Reflection,
    Retrospective,
    Sync,
    Synced,
    Update,
)


class ContextApi(Connection):
    def context(self, conversation: str | None = None) -> ContextUsage:
        """How full a conversation's context is, and any prompt that was refused."""
        return self.call(GetContext(conversation))

    def sync(self, conversation: str | None = None, **update: Any) -> Synced:
        """Save working memory, and lift the block.

        Keywords are the fields of `Update`, such as `summary`, `focus` and `next_steps`.
        """
        return self.call(Sync(conversation, Update(**update)))

    def handoff(self, conversation: str | None = None, **update: Any) -> HandedOff:
        """Sync, with the same keywords, and get a prompt from which another conversation can resume."""
        return self.call(Handoff(conversation, Update(**update)))

    def brief(self, conversation: str | None = None) -> Briefing:
        """The briefing that a conversation starting here would get."""
        return self.call(Brief(conversation))

    def reflect(
        self, conversation: str | None = None, retrospective: Retrospective | None = None
    ) -> Reflection:
        """Gather the evidence for a retrospective, or save the one given."""
        return self.call(Reflect(conversation, retrospective))
