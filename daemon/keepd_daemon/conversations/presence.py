"""Whether a conversation is at work or waits for its user, and how it is shown to them."""

from keepd_daemon.conversations.context_level import ContextLevel, usage_of
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.hosts.events import EventKind
from keepd_daemon.projects.project import Project
from keepd_protocol.overview import BLOCKED, ENDED, WAITING, WORKING, LiveConversation

_URGENCY = (BLOCKED, WAITING, WORKING, ENDED)


def note_presence(hook: HookCall) -> None:
    event, conversation = hook.event, hook.conversation
    if event.agent_id:
        return  # a subagent may run on after its parent's turn
    if event.kind is EventKind.PROMPT:
        conversation.at_work = not hook.reply.refusal
    elif event.kind is EventKind.STOP:
        conversation.at_work = bool(hook.reply.continuation)
    elif event.kind in (EventKind.BEFORE_TOOL, EventKind.TOOL):
        conversation.at_work = True
    elif event.kind is EventKind.START and event.source != "compact":
        conversation.at_work = False


def state_of(conversation: Conversation, level: ContextLevel) -> str:
    if conversation.ended:
        return ENDED
    return BLOCKED if level.blocked else WORKING if conversation.at_work else WAITING


def shown(conversation: Conversation, project: Project, level: ContextLevel) -> LiveConversation:
    return LiveConversation(
        usage=usage_of(conversation, level),
        project=conversation.project,
        branch=project.branch() if project.repository else "",
        state=state_of(conversation, level),
        request=conversation.activity.latest_request,
        guarded=level.guarded,
        sync_threshold=level.settings.auto_sync_threshold,
        block_threshold=level.settings.hard_block_threshold,
        history=list(conversation.history),
    )


def by_urgency(live: LiveConversation) -> tuple[int, int, str]:
    return _URGENCY.index(live.state), -(live.usage.percent or 0), live.usage.conversation or ""
