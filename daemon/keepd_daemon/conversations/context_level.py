"""How full a conversation is, against the point where its context is really lost."""

from msgspec import Struct

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.hosts.host import Window
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.settings import Settings
from keepd_protocol.context import ContextUsage

# A sync this many points below a threshold still counts for it.
SYNC_TOLERANCE = 2
# A conversation is far from a threshold until it is this many points below it.
NEAR = 10
SYNC, BLOCK = "sync", "block"


class ContextLevel(Struct, frozen=True):
    used: int | None
    limit: int
    source: str  # completes "The limit is ..."
    host_limit: int  # what the limit would be without `context_window_tokens`
    synced_percent: int | None
    settings: Settings
    guarded: bool

    @property
    def percent(self) -> int | None:
        return None if self.used is None else 100 * self.used // self.limit

    def reached(self, threshold: int) -> bool:
        return self.guarded and self.percent is not None and self.percent >= threshold

    def synced_for(self, threshold: int) -> bool:
        return self.synced_percent is not None and self.synced_percent >= threshold - SYNC_TOLERANCE

    @property
    def owed(self) -> frozenset[str]:
        """The thresholds that are reached with no sync to show for them."""
        thresholds = {SYNC: self.settings.auto_sync_threshold, BLOCK: self.settings.hard_block_threshold}
        return frozenset(
            name
            for name, threshold in thresholds.items()
            if self.reached(threshold) and not self.synced_for(threshold)
        )

    @property
    def blocked(self) -> bool:
        return BLOCK in self.owed

    @property
    def ceiling(self) -> int:
        """The tokens below which it is far from every threshold. 0 if it is near one already."""
        settings = self.settings
        thresholds = [settings.auto_sync_threshold, settings.hard_block_threshold]
        thresholds += [settings.auto_clear_pct] * settings.auto_clear
        tokens = self.limit * (min(thresholds) - NEAR) // 100
        return tokens if (self.used or 0) < tokens else 0

    def describe(self) -> str:
        return f"{self.percent}% ({self.used:,} of {self.limit:,} tokens)"


def host_window(conversation: Conversation) -> Window:
    meter, roots = conversation.meter, (conversation.worktree, conversation.project)
    folder = conversation.started_in or conversation.worktree
    return HOSTS[conversation.host].window(
        meter.model, meter.reported_window, folder, conversation.env, tuple(filter(None, roots))
    )


def read_level(conversation: Conversation, settings: Settings, active: bool = True) -> ContextLevel:
    """`active` is False while keepd is paused, or the project has no memory."""
    meter = conversation.meter
    host_limit, source = _host_limit(conversation, host_window(conversation))
    limit = settings.context_window_tokens or host_limit
    synced = conversation.cycle.synced_at_tokens
    return ContextLevel(
        used=meter.used,
        limit=limit,
        source="context_window_tokens in keepd's configuration" if settings.context_window_tokens else source,
        host_limit=host_limit,
        synced_percent=None if synced is None else 100 * synced // limit,
        settings=settings,
        guarded=active and conversation.env.get("KEEPD_GUARD", "").lower() not in ("off", "0", "false"),
    )


def usage_of(conversation: Conversation, level: ContextLevel) -> ContextUsage:
    return ContextUsage(
        conversation=conversation.id,
        host=conversation.host,
        model=conversation.meter.model,
        used=level.used,
        limit=level.limit,
        percent=level.percent,
        limit_source=level.source,
        blocked=level.blocked,
        sync_owed=bool(level.owed),
        cycle=conversation.cycle.number,
        refused_prompt=conversation.cycle.refused_prompt,
        snapshot=conversation.snapshot,
        last_event_at=conversation.last_event_at,
    )


def _host_limit(conversation: Conversation, window: Window) -> tuple[int, str]:
    meter = conversation.meter
    if meter.learned_limit and meter.learned_limit < window.size:
        return meter.learned_limit, "where this conversation was last compacted automatically"
    if meter.taught_limit and meter.taught_limit < window.size:
        return meter.taught_limit, f"where {HOSTS[conversation.host].title} has twice compacted {meter.model}"
    if meter.point_disproved:
        return window.size, f"{window.source}, since this conversation has passed the usual compaction point"
    if window.compacts_at and window.compacts_at < window.size:
        return window.compacts_at, window.compacts_at_source
    return window.size, window.source
