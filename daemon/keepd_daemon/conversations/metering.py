"""Following a conversation's usage, and deciding when a new cycle begins."""

from keepd_daemon.conversations import samples
from keepd_daemon.conversations.context_level import host_window, read_level
from keepd_daemon.conversations.state import Conversation, Cycle, Meter
from keepd_daemon.hosts.events import Compaction, Usage
from keepd_daemon.projects.settings import Settings
from keepd_daemon.text.cleaning import one_line
from keepd_protocol.overview import COMPACTION

DISPROVING_FACTOR = 1.1
# Usage that falls this far was rewound or pruned, and below half it was compacted without a word.
REWOUND_FACTOR = 0.85
COMPACTED_FACTOR = 0.5


def note_model(conversation: Conversation, model: str, window: int | None) -> None:
    meter = conversation.meter
    model = one_line(model[:100])
    # Some sources leave out a suffix such as [1m], which is no change of model.
    if model and model != meter.model and not meter.model.startswith(f"{model}["):
        if meter.model and not model.startswith(f"{meter.model}["):
            meter.reported_window = None
            _forget_limits(meter)
        meter.model = model
    if window and window > 0:
        meter.reported_window = window


def note_settings(conversation: Conversation, settings: Settings) -> None:
    """What was learned under one limit says nothing about the next that the user chooses."""
    meter, expected = conversation.meter, host_window(conversation).limit
    before, meter.expected_limit = meter.expected_limit, expected
    if before not in (None, expected):
        _forget_limits(meter)
        still_due = read_level(conversation, settings).reached(settings.auto_sync_threshold)
        if conversation.cycle.snapshot_taken and not still_due:
            rearm(conversation, keep_sync=True)


def note_usage(conversation: Conversation, usage: Usage, settings: Settings) -> None:
    meter = conversation.meter
    if meter.stale_from is not None and usage.tokens >= meter.stale_from:
        return
    note_model(conversation, usage.model, usage.window)
    if meter.measured and meter.used:
        if usage.tokens < meter.used * COMPACTED_FACTOR:
            start_over(conversation)
        elif usage.tokens < meter.used * REWOUND_FACTOR:
            rearm(conversation)
    is_new = usage.tokens != meter.used
    meter.used, meter.measured, meter.stale_from = usage.tokens, True, None
    samples.record(conversation.history, usage.tokens)
    note_settings(conversation, settings)
    if is_new:
        meter.untold_usage = max(meter.untold_usage, usage.tokens)
    window, before = host_window(conversation), (meter.learned_limit, meter.point_disproved)
    if meter.learned_limit and usage.tokens > meter.learned_limit * DISPROVING_FACTOR:
        meter.learned_limit = None
    if window.limit < window.size and usage.tokens > window.limit * DISPROVING_FACTOR:
        meter.point_disproved = True
    if before != (meter.learned_limit, meter.point_disproved) and not settings.context_window_tokens:
        rearm(conversation)


def note_compaction(conversation: Conversation, compaction: Compaction, settings: Settings) -> None:
    """From a transcript, which tells of it later than the hooks do, or instead of them."""
    meter = conversation.meter
    if compaction.automatic and compaction.tokens_before:
        learn_limit(conversation, compaction.tokens_before, settings, exact=True)
    elif meter.may_compact and meter.measured and meter.used:
        learn_limit(conversation, meter.used, settings)
    if meter.measured:
        briefed_by_hook = conversation.briefed and meter.compaction_in_doubt
        start_over(conversation)
        conversation.briefed = briefed_by_hook
    meter.used, meter.stale_from, meter.compaction_in_doubt = compaction.tokens_after or 0, None, False


def learn_limit(conversation: Conversation, tokens: int, settings: Settings, exact: bool = False) -> None:
    """The host compacted by itself at this usage. A hook sees it a reply late, so an exact figure wins."""
    meter = conversation.meter
    note_settings(conversation, settings)
    cycle = conversation.cycle.number
    if exact:
        cycle, meter.learned_limit = meter.announced_cycle or cycle, None
    meter.announced_cycle, meter.untold_compaction = None if exact else cycle, (cycle, tokens)
    if tokens < read_level(conversation, settings).host_limit:
        meter.learned_limit = tokens


def start_over(conversation: Conversation) -> None:
    """The context was emptied: a new cycle, and the briefing again."""
    meter = conversation.meter
    if meter.measured and meter.used:
        samples.record(conversation.history, meter.used, COMPACTION)
    meter.stale_from = meter.used if meter.measured else meter.stale_from
    meter.used, meter.measured = 0, False
    conversation.briefed = False
    conversation.told = set()
    rearm(conversation)


def rearm(conversation: Conversation, keep_sync: bool = False) -> None:
    cycle = conversation.cycle
    synced = cycle.synced_at_tokens if keep_sync else None
    conversation.cycle = Cycle(cycle.number + 1, synced_at_tokens=synced, refused_prompt=cycle.refused_prompt)


def _forget_limits(meter: Meter) -> None:
    meter.learned_limit, meter.taught_limit, meter.point_disproved = None, None, False
    meter.untold_compaction, meter.untold_usage = None, 0
