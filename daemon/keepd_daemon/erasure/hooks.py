"""Keeping purged text out of a live conversation's state when the conversation repeats it."""

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.entries.erased_text import erase_fields, get_project_eraser
from keepd_daemon.hosts.events import EventKind

_KINDS_WITH_PROSE = (EventKind.PROMPT, EventKind.STOP, EventKind.END)


def mask_purged_activity(hook: HookCall) -> None:
    if hook.event.kind in _KINDS_WITH_PROSE:
        hook.conversation.activity = erase_fields(
            get_project_eraser(hook.project), hook.conversation.activity
        )
