"""How full a conversation is, and whether the guard can work as it is set."""

from collections.abc import Iterator

from keepd_daemon.conversations.context_level import read_level
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.hosts.registry import USUAL_HOST
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.project import Project
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_protocol.context import ContextUsage, GetContext
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem


class GuardHandlers:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def routes(self) -> list[Route]:
        return [
            route(GetContext, self.get_context),
        ]

    def get_context(self, call: Call, request: GetContext) -> ContextUsage:
        named = call.conversation(request.conversation)
        if named and (found := self._conversations.usages([named])):
            return found[0]
        if request.conversation:
            message = f"keepd has seen no conversation {request.conversation[:80]!r}."
            raise KeepdError(ErrorCode.NOT_FOUND, message, "`keepd status` lists the live ones.")
        recent = self._conversations.registry.recent(call.project)[:20]
        # An ended conversation stays blocked for ever, and must not hide those that came after it.
        shown = self._conversations.usages(
            [found.id for found in recent if found is recent[0] or not found.ended]
        )
        return max(
            shown, key=lambda usage: (usage.blocked, bool(usage.refused_prompt)), default=ContextUsage()
        )


def unreachable_limit(
    project: Project, config: Config, conversation: Conversation | None
) -> Iterator[Problem]:
    settings = config.settings
    if not settings.context_window_tokens:
        return
    # Before any conversation, the likeliest one stands in.
    conversation = conversation or Conversation(
        id="",
        host=USUAL_HOST.name,
        project="",
        worktree=str(project.worktree),
        started_at=0,
        last_event_at=0,
        env=project.caller.env,
    )
    host_limit = read_level(conversation, settings).host_limit
    if host_limit < settings.context_window_tokens * settings.hard_block_threshold // 100:
        yield Problem(
            f"context_window_tokens is {settings.context_window_tokens:,}, but the host will compact first,"
            f" at about {host_limit:,} tokens.",
            "Run `keepd config unset context_window_tokens`.",
        )
