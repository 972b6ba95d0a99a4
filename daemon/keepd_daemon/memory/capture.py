"""Recording what happens unasked: tool calls, corrections, and the work for the snapshot."""

import contextlib
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from functools import partial

from keepd_daemon.conversations.activity import note_activity
from keepd_daemon.conversations.hook_call import HookCall, write_in_background
from keepd_daemon.conversations.prompts import is_users_request
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hosts.events import AgentReply, EventKind, ToolCall, UserRequest
from keepd_daemon.memory.attribution import record_attributions
from keepd_daemon.memory.corrections import ignored_phrases, queue_correction
from keepd_daemon.memory.observations import (
    Observation,
    append_observations,
    drop_old_observations,
    render_observation,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured
from keepd_daemon.text.corrections import SCANNED_CHARACTERS, classify, is_ignored
from keepd_daemon.text.dates import today
from keepd_protocol.errors import KeepdError

# A renderer and the conversation's id. A row is masked and rendered with its batch, off the hook's path.
_Row = tuple[Callable[[], str], str]


class Capture:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._batches: dict[tuple[str, str], tuple[Project, list[_Row]]] = {}
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def note_work(self, hook: HookCall) -> None:
        event = hook.event
        if not hook.project.enabled:
            return
        if event.kind is EventKind.TOOL and event.tool:
            note_activity(hook.conversation, event.tool)
            hook.conversation.unsaved_work = True
            self._observe(hook, event.tool)
        elif event.kind is EventKind.STOP and event.reply:
            note_activity(hook.conversation, AgentReply(event.reply))
        elif event.kind is EventKind.START and (days := hook.settings.observation_retention_days):
            drop = partial(drop_old_observations, root=hook.project.logs, day=today(), kept_days=days)
            write_in_background(self._writer, hook.project, drop)

    def note_prompt(self, hook: HookCall) -> None:
        event = hook.event
        typed = event.kind is EventKind.PROMPT and not event.from_host
        if typed and hook.project.enabled and is_users_request(event.prompt):
            note_activity(hook.conversation, UserRequest(event.prompt), is_new=True)
            _queue_if_correction(hook)

    def flush(self) -> None:
        """Write the observations gathered so far, and wait for them."""
        with self._flushing:  # so that two flushes cannot swap their batches
            with self._lock:
                batches, self._batches = self._batches, {}
            writes = [
                write_in_background(
                    self._writer,
                    project,
                    partial(
                        _append,
                        project,
                        day,
                        [(render(), conversation_id) for render, conversation_id in rows],
                    ),
                )
                for (_, day), (project, rows) in batches.items()
            ]
        for write in writes:
            write.exception()

    def _observe(self, hook: HookCall, call: ToolCall) -> None:
        detail = hook.settings.observation_detail
        if hook.settings.observation_hook and detail != "off":
            observation = Observation(
                time.strftime("%H:%M:%S"), call.name, call.action, call.target, call.failed
            )
            in_context = copy_context().run  # which has this project's secret_patterns
            row = partial(in_context, render_observation, observation, call.command, full=detail == "full")
            with self._lock:
                _, rows = self._batches.setdefault((str(hook.project.base), today()), (hook.project, []))
                rows.append((row, hook.conversation.id))


def _append(project: Project, day: str, rows: list[tuple[str, str]], transaction: Transaction) -> None:
    project.require_memory()
    append_observations(transaction, project.logs, day, [row for row, _ in rows])
    record_attributions(transaction, project.home, day, rows)


def _queue_if_correction(hook: HookCall) -> None:
    text = captured(hook.event.prompt, SCANNED_CHARACTERS)
    kind = classify(text, hook.settings.correction_sensitivity)
    if kind is None:
        return
    with contextlib.suppress(KeepdError):  # `status` names a list that cannot be read
        if is_ignored(text, ignored_phrases(hook.project)):
            return
    hook.commit(
        lambda transaction: queue_correction(transaction, hook.project, hook.conversation.id, kind, text)
    )
