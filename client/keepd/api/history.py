import os
from typing import TypedDict, Unpack

from keepd.connection import Connection
from keepd_protocol.history import (
    Among,
    ConversationDigest,
    ConversationHit,
    ConversationText,
    DigestHistory,
    ForgetHistory,
    GetHistoryStatus,
    HistoryForgot,
    HistoryImported,
    HistoryStatus,
    ImportHistory,
    ListHistory,
    PastConversation,
    SearchHistory,
    ShowHistory,
)


class HistoryFilters(TypedDict, total=False):
    since: str
    until: str
    host: str
    branch: str
    file: str
    commit: str
    all_projects: bool


class HistoryApi(Connection):
    def history(
        self, limit: int = 20, *, offset: int = 0, **filters: Unpack[HistoryFilters]
    ) -> list[PastConversation]:
        """Past conversations, the latest first."""
        return self.call(ListHistory(Among(**filters), limit, offset))

    def history_search(
        self, query: str, limit: int = 10, **filters: Unpack[HistoryFilters]
    ) -> list[ConversationHit]:
        """The conversations that best answer a question, each with its best turn."""
        return self.call(SearchHistory(query, limit, Among(**filters)))

    def history_show(self, conversation: str, turn: int | None = None, around: int = 0) -> ConversationText:
        """A conversation, by its id or a unique prefix: all of it, or a turn and `around` on each side."""
        return self.call(ShowHistory(conversation, turn, around))

    def history_digest(self, conversation: str) -> ConversationDigest:
        """What any agent needs to go on with a conversation, named by its id or a unique prefix."""
        return self.call(DigestHistory(conversation))

    def history_import(self, *, all_projects: bool = False, dry_run: bool = False) -> HistoryImported:
        """Read the hosts' transcripts into history. It returns when they are searchable."""
        return self.call(ImportHistory(all_projects, dry_run))

    def history_forget(
        self,
        conversation: str = "",
        *,
        project: str | os.PathLike[str] = "",
        before: str = "",
        all_projects: bool = False,
        dry_run: bool = False,
    ) -> HistoryForgot:
        """Erase one conversation for good, or a project's, or those that ended before a date."""
        folder = os.path.abspath(os.path.expanduser(project)) if project else ""
        return self.call(ForgetHistory(conversation, folder, before, all_projects, dry_run))

    def history_status(self, *, all_projects: bool = False) -> HistoryStatus:
        """How many conversations are kept, and how many wait to be imported."""
        return self.call(GetHistoryStatus(all_projects))
