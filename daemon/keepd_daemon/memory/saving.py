"""Saving a conversation without a model: its snapshot, and a pending handoff."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from msgspec.structs import replace

from keepd_daemon.conversations.backfill import Backfill, ItemFilter
from keepd_daemon.conversations.hook_call import HookCall, write_in_background
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.hosts.events import EventKind
from keepd_daemon.memory.handoffs import write_handoff
from keepd_daemon.memory.session_files import saved_focuses
from keepd_daemon.memory.snapshots import write_snapshot
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured, shorten
from keepd_daemon.text.markdown import without_comments
from keepd_protocol.errors import KeepdError

_BACKGROUND_GIT_WAIT = 2.0
_BACKFILL_WAIT = 1.5
_SUMMARY_WAIT = 20


class Saver:
    def __init__(self, conversations: Conversations, writer: Writer, filter_items: ItemFilter) -> None:
        self._conversations = conversations
        self._registry = conversations.registry
        self._backfill = Backfill(conversations.registry, filter_items)
        self._writer = writer
        self._pool = ThreadPoolExecutor(2, "snapshot")
        self._queued: set[str] = set()
        self._followed: dict[str, float] = {}  # conversations, and until when
        self._lock = threading.Lock()

    def react(self, hook: HookCall) -> None:
        kind, conversation = hook.event.kind, hook.conversation
        if not hook.project.enabled:
            return
        compacted = kind is EventKind.START and hook.event.source == "compact"
        if kind is EventKind.BEFORE_COMPACTION or (compacted and conversation.unsaved_work):
            self._backfill.complete(conversation, min(_BACKFILL_WAIT, hook.time_left / 3))
            git_wait = 0 if compacted else git_facts.HOOK_WAIT
            hook.commit(self.snapshot_plan(hook.project, conversation, git_wait))
        elif kind is EventKind.END and conversation.cleared and conversation.unsaved_work:
            self._backfill.complete(conversation, min(_BACKFILL_WAIT, hook.time_left / 3))
            self.snapshot_now(hook)  # the next briefing is only a moment away
        elif kind in (EventKind.STOP, EventKind.END) and conversation.unsaved_work:
            self.snapshot_soon(hook.project, conversation)
        elif kind is EventKind.START:
            git_facts.changes(hook.project, wait=0)  # so that a snapshot which cannot wait has something
        if compacted:
            self._follow(conversation)

    def follow_up(self) -> None:
        """Save what no event announces: the host's summary, or the end of a long backfill."""
        for conversation_id, until in list(self._followed.items()):
            if time.monotonic() > until:
                del self._followed[conversation_id]
            with contextlib.suppress(KeepdError), self._conversations.inspect(conversation_id) as found:
                conversation = found and found.conversation
                if found and conversation and conversation.capturing and conversation.unsaved_work:
                    self.snapshot_soon(found.project, conversation)

    def _follow(self, conversation: Conversation) -> None:
        self._followed[conversation.id] = time.monotonic() + _SUMMARY_WAIT

    def snapshot_now(self, hook: HookCall) -> None:
        """With what is already known of git, and again once it has answered."""
        hook.commit(self.snapshot_plan(hook.project, hook.conversation, git_wait=0))
        self.snapshot_soon(hook.project, hook.conversation)

    def snapshot_soon(self, project: Project, conversation: Conversation) -> None:
        def run() -> None:
            with self._lock:
                self._queued.discard(conversation.id)
            self._backfill.complete(conversation, _BACKFILL_WAIT)
            write_in_background(
                self._writer, project, self.snapshot_plan(project, conversation, _BACKGROUND_GIT_WAIT)
            )

        with self._lock:
            if conversation.id not in self._queued:
                self._queued.add(conversation.id)
                self._pool.submit(copy_context().run, run)  # with the project's secret patterns

    def snapshot_plan(self, project: Project, conversation: Conversation, git_wait: float) -> Plan[StorePath]:
        history, changes = git_facts.history_and_changes(project, git_wait)
        if _lacks_start(conversation):
            self._follow(conversation)

        def plan(transaction: Transaction) -> StorePath:
            project.require_memory()
            # Read here and not earlier, so that a slow plan never replaces a newer snapshot.
            activity = replace(conversation.activity)
            path = write_snapshot(
                transaction,
                project,
                conversation.owner,
                conversation.started_at,
                activity,
                history.total,
                changes,
            )

            def saved() -> None:
                conversation.snapshot = str(path)
                conversation.unsaved_work = conversation.activity != activity or _lacks_start(conversation)

            transaction.on_commit(saved)
            transaction.on_commit(lambda: self._registry.touch(conversation.id))
            return path

        return plan

    def handoff_now(self, hook: HookCall) -> bool:
        project, conversation = hook.project, hook.conversation
        focus = captured(_focus(project, conversation), 4000)
        percent, ttl, changes = (
            hook.level.percent or 0,
            hook.settings.handoff_ttl,
            git_facts.changes(project, wait=0),
        )
        return hook.commit(
            lambda transaction: write_handoff(
                transaction, project, conversation.owner, percent, ttl, focus, changes
            )
        )

    def close(self) -> None:
        self._pool.shutdown()
        self._backfill.close()


def _lacks_start(conversation: Conversation) -> bool:
    return conversation.activity.has_gap and not conversation.off_record


def _focus(project: Project, conversation: Conversation) -> str:
    """Its own if it has synced; else the project's, with its latest request."""
    focuses = {found.owner: found for found in saved_focuses(project)}
    found = focuses.get(conversation.owner) or focuses.get("")
    lines = [without_comments(found.focus), found.next_steps] if found else []
    latest = [f"Latest request: {shorten(request, 500)}" for request in conversation.activity.requests[-1:]]
    lines = (
        [*latest, "Saved before that:", *lines]
        if conversation.activity.later and lines
        else [*lines, *latest]
    )
    return "\n".join(filter(None, lines))
