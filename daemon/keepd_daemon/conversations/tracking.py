"""Bringing a conversation's state up to date from its transcript and from the event at hand."""

from collections.abc import Sequence

from keepd_daemon.conversations import metering
from keepd_daemon.conversations.activity import note_activity
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.hosts.events import Compaction, Event, EventKind, Fact, Usage
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.tail import read_gain
from keepd_daemon.projects.pause import pause_times
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings

# A hook is waiting, so what came before these is left to `backfill`.
MAX_CAUGHT_UP_FACTS = 300


def note_pauses(conversation: Conversation, project: Project) -> None:
    """A pause since its last event counts too: a hook may have been lost, or the daemon killed."""
    if any(end > conversation.last_event_at for _, end in pause_times(project)):
        conversation.capturing, conversation.off_record, conversation.in_paused_turn = False, True, True


def track(conversation: Conversation, event: Event, settings: Settings, capturing: bool) -> None:
    meter = conversation.meter
    if event.transcript and not event.agent_id:
        conversation.transcript = event.transcript
    if event.started_in and not event.agent_id:
        conversation.started_in = event.started_in
    if event.kind is EventKind.PROMPT:
        meter.stale_from = None  # by now the transcript has caught up
    cycle = conversation.cycle.number
    catch_up(conversation, settings, capturing)
    if not event.agent_id:
        metering.note_model(conversation, event.model, event.window)
        metering.note_settings(conversation, settings)
    _note_subagents(conversation, event)
    if event.kind is EventKind.START and event.source in ("compact", "clear"):
        # The transcript may have told of it already.
        is_news = meter.measured or (conversation.briefed and cycle == conversation.cycle.number)
        if is_news and not (event.source == "compact" and meter.compaction_in_doubt):
            metering.start_over(conversation)
    elif event.usage is not None and (event.kind is not EventKind.START or meter.used is None):
        meter.stale_from = None
        metering.note_usage(conversation, Usage(event.usage), settings)
    if event.kind is EventKind.BEFORE_COMPACTION:
        meter.may_compact = event.tentative
        # A host may announce a subagent's compaction as its parent's. Then only the transcript can tell.
        meter.compaction_in_doubt = event.automatic and bool(conversation.subagents)
        if event.automatic and not meter.compaction_in_doubt and meter.measured and meter.used:
            metering.learn_limit(conversation, meter.used, settings)


def catch_up(conversation: Conversation, settings: Settings, capturing: bool) -> None:
    capturing = capturing and not conversation.in_paused_turn
    if conversation.transcript:
        seen_before = bool(conversation.cursor.path)
        gain = read_gain(conversation.transcript, conversation.cursor, HOSTS[conversation.host].facts)
        is_from_start = not (gain.continuous and conversation.cursor.offset)
        conversation.cursor = gain.cursor
        for fact in _measurements(gain.facts, repeated=seen_before and not gain.continuous):
            if isinstance(fact, Usage):
                metering.note_usage(conversation, fact, settings)
            else:
                metering.note_compaction(conversation, fact, settings)
        if conversation.meter.inherits and not seen_before:
            conversation.meter.untold_compaction = None
        if capturing and conversation.capturing and (gain.continuous or not conversation.off_record):
            work = [told for told in gain.facts if not isinstance(told, Usage | Compaction)]
            is_deferred = bool(work) and is_from_start and conversation.may_repeat_forgotten
            for told in () if is_deferred else work[-MAX_CAUGHT_UP_FACTS:]:
                note_activity(conversation, told)
            if gain.partial or is_deferred or len(work) > MAX_CAUGHT_UP_FACTS:
                conversation.activity.has_gap = conversation.unsaved_work = True
    conversation.capturing = capturing
    conversation.off_record |= not capturing


def _note_subagents(conversation: Conversation, event: Event) -> None:
    if event.kind is EventKind.SUBAGENT_STOP:
        conversation.subagents -= {event.agent_id}
    elif event.agent_id:
        conversation.subagents |= {event.agent_id}
    elif event.kind is EventKind.PROMPT:
        conversation.subagents = frozenset()  # an interrupted one never reports its end


def _measurements(facts: Sequence[Fact], repeated: bool) -> list[Usage | Compaction]:
    """The last compaction, with the usage on either side of it. Of a file read anew, only its last word."""
    measures = [fact for fact in facts if isinstance(fact, Usage | Compaction)]
    boundaries = [index for index, fact in enumerate(measures) if isinstance(fact, Compaction)]
    if repeated or not boundaries:
        return measures[-1:]
    last = boundaries[-1]
    return [*measures[:last][-1:], measures[last], *measures[last + 1 :][-1:]]
