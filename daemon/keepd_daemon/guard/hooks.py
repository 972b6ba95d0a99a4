"""The context guard: save at one threshold, block at the next, and never trap anyone."""

from collections.abc import Callable

from keepd_daemon.conversations.context_level import SYNC
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.prompts import is_sync_request, own_command
from keepd_daemon.guard import messages
from keepd_daemon.hosts.events import EventKind
from keepd_daemon.memory.saving import Saver
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured

MAX_REFUSED_PROMPT = 100_000


class Guard:
    def __init__(self, saver: Saver, at_gate: Callable[[Project], bool]) -> None:
        self._saver = saver
        self._at_gate = at_gate  # the project's agent waits for the user's decision, and must not go on

    def react(self, hook: HookCall) -> None:
        event, cycle = hook.event, hook.conversation.cycle
        if event.kind not in (EventKind.PROMPT, EventKind.TOOL, EventKind.STOP) or not hook.level.guarded:
            return
        if hook.level.owed and not cycle.snapshot_taken:
            cycle.snapshot_taken = True
            self._saver.snapshot_now(hook)
        if hook.settings.auto_clear and hook.level.reached(hook.settings.auto_clear_pct):
            self._prepare_handoff(hook)
        if event.kind is EventKind.PROMPT:
            self._on_prompt(hook)
        elif event.kind is EventKind.STOP:
            self._on_stop(hook)
        elif not event.agent_id:  # a subagent cannot save its parent's work
            self._request_sync(hook)

    def _on_prompt(self, hook: HookCall) -> None:
        event, cycle = hook.event, hook.conversation.cycle
        forced = cycle.forcing and is_sync_request(event.prompt)
        cycle.forcing = False
        if forced:
            return
        always_passes = event.from_host or own_command(event.prompt)
        if hook.level.blocked and not always_passes and not hook.header.revived:
            cycle.refused_prompt = captured(event.prompt, MAX_REFUSED_PROMPT)
            hook.reply.refusal = messages.refusal(hook)
            return
        if not always_passes:
            cycle.refused_prompt = None
        self._request_sync(hook)
        if hook.settings.context_brackets and hook.level.reached(hook.settings.bracket_warn):
            hook.tell(messages.bracket(hook, critical=hook.level.reached(hook.settings.bracket_critical)))

    def _request_sync(self, hook: HookCall) -> None:
        cycle = hook.conversation.cycle
        if hook.level.owed and not cycle.sync_requested:
            cycle.sync_requested = hook.tell(messages.sync_request(hook, "Then carry on with the task."))
            hook.notify(
                f"keepd: context is at {hook.level.percent}%, so the agent was asked to save its work."
            )

    def _on_stop(self, hook: HookCall) -> None:
        event, cycle = hook.event, hook.conversation.cycle
        # Some hosts put no limit on forced turns, so one never leads to another.
        follows_forced_turn = event.forced or cycle.forcing
        cycle.forcing = False
        if follows_forced_turn or hook.level.owed <= cycle.forced or event.plan_mode or not hook.time_left:
            return
        if self._at_gate(hook.project):
            return
        cycle.forced |= hook.level.owed | {SYNC}
        cycle.forcing = cycle.sync_requested = True
        hook.reply.continuation = messages.sync_request(
            hook,
            "Do nothing else, then end by repeating your previous answer in full, for the user.",
        )

    def _prepare_handoff(self, hook: HookCall) -> None:
        cycle = hook.conversation.cycle
        # Written again at each stop, so that it is neither stale nor expired when the user clears.
        if not cycle.handoff_written or hook.event.kind is EventKind.STOP:
            written = self._saver.handoff_now(hook)
            if written and not cycle.handoff_written:
                cycle.handoff_written = True
                hook.reply.notices.append(
                    "keepd: a handoff is ready. Run /clear, and the next conversation gets it."
                )
