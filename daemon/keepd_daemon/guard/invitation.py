"""Inviting a sync at a natural pause, long before the guard has to ask for one."""

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.hosts.events import EventKind, ToolCall
from keepd_daemon.hosts.transcripts.commands import makes_commits
from keepd_daemon.text.shell import invocations

# Work is counted in tool calls, and an edit as several.
MUCH_WORK = 24
EDIT_WORK = 3


def invite_sync(hook: HookCall) -> None:
    conversation, call = hook.conversation, hook.event.tool
    if hook.event.kind is not EventKind.TOOL or call is None or not hook.project.enabled:
        return
    conversation.work_since_sync += EDIT_WORK if call.files else 1
    cycle = conversation.cycle
    asked = cycle.sync_invited or (cycle.sync_requested and cycle.synced_at_tokens is None)
    if asked or conversation.work_since_sync < MUCH_WORK or hook.event.agent_id or call.failed:
        return
    if hook.settings.suggest_sync and (pause := _pause(hook, call)) and hook.level.guarded:
        cycle.sync_invited = hook.tell(
            f"<keepd-note>{pause}, and much work is not synced: a good moment for keepd's `sync` tool,"
            f' with conversation "{conversation.id}".</keepd-note>'
        )


def _pause(hook: HookCall, call: ToolCall) -> str:
    if call.tasks and not hook.conversation.activity.tasks:
        return "The tasks are done"
    runs_git = makes_commits(call.command) and any(
        step.words[:1] == ("git",) for step in invocations(call.command, "")
    )
    return "That is committed" if runs_git else ""
