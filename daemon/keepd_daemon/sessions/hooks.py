"""Recording host events in sessions."""

import contextlib
import logging
from collections.abc import Callable
from concurrent import futures
from contextvars import copy_context

from keepd_daemon.conversations.hook_call import HookCall, write_in_background
from keepd_daemon.conversations.prompts import is_sync_request
from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.json_file import Fields
from keepd_daemon.hosts.events import Event, EventKind
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import project_at
from keepd_daemon.sessions import lifecycle, preferences, subagents, wording
from keepd_daemon.sessions.artifacts import ignore_in_git
from keepd_daemon.sessions.index import Head, SessionIndexes
from keepd_daemon.sessions.service import Sessions
from keepd_daemon.sessions.session import BEGIN, Session
from keepd_daemon.sessions.workflows import all_workflows
from keepd_daemon.text.cleaning import MAX_TEXT_CHARACTERS, captured
from keepd_daemon.text.dates import timestamp
from keepd_protocol.errors import KeepdError
from keepd_protocol.sessions import CompleteAgent, LogTurn, PatchUsage, SetModel, StartSession

_FINISH = "/kon:finish"
_NO_SESSION = (_FINISH, "/kon:todo")

log = logging.getLogger(__name__)


class Recorder:
    """The work is done in order on a thread of its own, so it is finished even if the hook cannot wait."""

    def __init__(self, indexes: SessionIndexes, writer: Writer) -> None:
        self._indexes = indexes
        self._writer = writer
        self._thread = futures.ThreadPoolExecutor(1, "sessions")

    def react(self, hook: HookCall) -> None:
        event = hook.event
        project = _project_of(hook.project) if _is_recorded(event) else None
        if project is None:
            return
        command = wording.find_command(event.prompt)
        store = Sessions(self._indexes, project)
        if not command and not store.has_sessions():
            return
        recording = _Recording(store, self._writer, hook)
        future = self._thread.submit(copy_context().run, recording.run, command)  # with its secret_patterns
        future.add_done_callback(_log_failure)
        if not futures.wait([future], hook.time_left * 0.6 if store.is_quick() else 0).done:
            return
        if isinstance(error := future.exception(), KeepdError):
            hook.notify(f"keepd: the session was not updated. {error}")
        elif recording.started:
            hook.tell(
                f"<keepd-note>Session {recording.started} is open for this command. Record its steps under"
                " that id, and do not run init.</keepd-note>"
            )

    def close(self) -> None:
        self._thread.shutdown()


class _Recording:
    """Takes what it needs from the turn at once, since the conversation is locked only while that lasts."""

    def __init__(self, store: Sessions, writer: Writer, hook: HookCall) -> None:
        self.started = ""
        self._store = store
        self._writer = writer
        self._event = hook.event
        self._model = captured(hook.event.model or hook.conversation.meter.model, 200)
        self._profile = _profile(hook) if hook.event.kind is EventKind.BEFORE_COMPACTION else {}

    def run(self, command: wording.Command | None) -> None:
        event, heads = self._event, self._store.open_heads()
        begun = next((head for head in heads if head.interactive), None)
        if event.kind is EventKind.PROMPT:
            self._on_prompt(command, begun)
        elif event.kind is EventKind.STOP and begun:
            self._log(begun, "Assistant", wording.reply_row(event.reply))
        elif event.kind is EventKind.SUBAGENT_STOP and heads:
            self._on_subagent_stop(heads[0])
        elif event.kind is EventKind.BEFORE_COMPACTION:
            self._on_compaction(begun)

    def _on_prompt(self, command: wording.Command | None, begun: Head | None) -> None:
        name = command.name if command else ""
        if begun and name not in (BEGIN, _FINISH):
            self._log(begun, lifecycle.USER, wording.prompt_row(self._event.prompt, command))
        elif command and self._starts_session(name):
            start = self._store.start(
                StartSession(name, command.task, command.pending, SetModel(self._model))
            )

            def plan(transaction: Transaction) -> str:
                ignore_in_git(transaction, next(iter(self._store.scope.own)))
                if self._model:
                    with contextlib.suppress(KeepdError):  # a damaged profile must not cost the session
                        fields = {"orchestrator_model": self._model}
                        preferences.update_profile(transaction, self._store.project, fields)
                return start(transaction).id

            self.started = str(self._commit(plan))

    def _starts_session(self, name: str) -> bool:
        if name.startswith("/kon:"):
            return name not in _NO_SESSION
        with contextlib.suppress(KeepdError):  # most such commands are the host's; `status` names the file
            return name in all_workflows(self._store.project)
        return False

    def _log(self, head: Head, agent: str, summary: str) -> None:
        def edit(transaction: Transaction, session: Session) -> None:
            if [(row.agent, row.summary) for row in session.loaded.log[-1:]] != [(agent, summary)]:
                self._store.record(LogTurn(agent, summary))(session)

        if summary:
            self._change(head, edit)

    def _on_subagent_stop(self, head: Head) -> None:
        event = self._event
        usage, report = subagents.estimate_usage(event), captured(event.reply, MAX_TEXT_CHARACTERS)
        summary = wording.reply_row(event.reply) or "Stopped without a report."

        def edit(transaction: Transaction, session: Session) -> None:
            if agent := subagents.step_of(session, event.agent_type):
                subagents.save_report(transaction, session, agent, report)
                # Whichever of this and the orchestrator comes second adds to the row of the first.
                if not lifecycle.repeats_last_step(session, agent):
                    self._store.record(CompleteAgent(agent, summary, usage))(session)
                elif not session.loaded.log[-1].usage:
                    self._store.record(PatchUsage(agent, usage))(session)

        self._change(head, edit)

    def _on_compaction(self, begun: Head | None) -> None:
        profile = self._profile
        if begun:
            kept = {key: profile[key] for key in ("context_window_size", "context_usage_percent")}
            self._change(begun, lambda _, session: session.fields.update(kept))
        self._commit(
            lambda transaction: preferences.update_profile(transaction, self._store.project, profile)
        )

    def _change(self, head: Head, edit: Callable[[Transaction, Session], None]) -> None:
        def plan(transaction: Transaction) -> None:
            def if_still_open(session: Session) -> None:
                if session.is_open:
                    ignore_in_git(transaction, head.repo)
                    edit(transaction, session)

            self._store.change(head.place, if_still_open)(transaction)

        self._commit(plan)

    def _commit(self, plan: Plan[object]) -> object:
        return write_in_background(self._writer, self._store.project, plan).result()


def _is_recorded(event: Event) -> bool:
    match event.kind:
        case EventKind.PROMPT:
            return not (event.from_host or event.agent_id or is_sync_request(event.prompt))
        case EventKind.STOP:
            return bool(event.reply)
        case EventKind.BEFORE_COMPACTION:
            return not event.tentative
        case _:
            return event.kind is EventKind.SUBAGENT_STOP


def _project_of(project: Project) -> Project | None:
    """A host may report its own folder. kon's editor hook has then noted the workspace."""
    folders = (project.home.path / host.info.folder for host in HOSTS.values() if host.reports_own_folder)
    own = next((folder for folder in folders if is_within(project.worktree, folder)), None)
    if own is None:
        return project
    noted = (str(path) for path in preferences.stored(project, "last_workspace.json", "project_path"))
    found = (project_at(project, path) for path in noted if not is_within(path, own))
    return next(filter(None, found), None)


def _profile(hook: HookCall) -> Fields:
    conversation, meter = hook.conversation, hook.conversation.meter
    window = hook.host.window(
        meter.model, meter.reported_window, conversation.worktree, conversation.env
    ).size
    used = hook.event.usage or meter.used
    return {
        "context_window_size": window,
        "context_tokens": used,
        "context_usage_percent": None if used is None else round(100 * used / window, 2),
        "trigger": "auto" if hook.event.automatic else "manual",
        "source": hook.event.name,
        "updated_at": timestamp(),
    }


def _log_failure(future: futures.Future[None]) -> None:
    error = future.exception()
    if isinstance(error, KeepdError):
        log.warning("An event was not recorded in its session: %s", error.message)
    elif error:
        log.error("An event was not recorded in its session", exc_info=error)
