"""Keeping conversations as they go on. A hook only leaves a note; a thread of history's does the work."""

import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from concurrent import futures
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from keepd_daemon.allocator import return_free_memory
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.lookup import find_conversation_project
from keepd_daemon.conversations.registry import LIVE_SECONDS, Registry
from keepd_daemon.disk.writer import Writer
from keepd_daemon.history.adding import Added, add
from keepd_daemon.history.archive import Progress, file_name
from keepd_daemon.history.guarded_source import create_source
from keepd_daemon.history.importing import in_groups
from keepd_daemon.history.intake import Batch, Intake
from keepd_daemon.history.places import Place
from keepd_daemon.history.service import History
from keepd_daemon.hosts.events import AgentReply, Compaction, Event, EventKind, ToolCall, UserRequest
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.commands import located, outcome
from keepd_daemon.hosts.transcripts.items import Content, FileRead, Item, items_of
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

# Seconds after a turn's end. A host may write its last rows after it has run the hook.
LOOKS_AFTER_A_TURN = (1, 3, 10)
# An interrupted turn has no event for its end.
LOOK_DURING_A_TURN = 30
SEARCH_WAIT_SECONDS = 1
MAX_WAITING_ITEMS = 10_000
_ENDS = (EventKind.STOP, EventKind.END, EventKind.SUBAGENT_STOP, EventKind.BEFORE_COMPACTION)

log = logging.getLogger(__name__)


class _Watch(Struct):
    host: str
    project: Project
    settings: Settings | None = None  # as of its last event
    paths: dict[str, None] = {}  # its transcript, and then its subagents'
    items: list[Item] = []  # from its events, in case it has no transcript
    turn_ended: bool = False
    heard_at: float = 0
    prompted_at: float = 0
    ended_at: float = 0  # of its last turn
    read_at: float = 0  # the start of the last complete read
    looks: list[float] = []
    stamps: dict[str, tuple[int, int]] = {}


class Live:
    def __init__(self, history: History, registry: Registry, writer: Writer) -> None:
        self._history, self._registry, self._writer = history, registry, writer
        self._watches: dict[str, _Watch] = {}
        self._lock = threading.Lock()
        self._reading = threading.Lock()
        self._executor = futures.ThreadPoolExecutor(1, "history-live")

    def note(self, hook: HookCall) -> None:
        event, conversation, now = hook.event, hook.conversation, time.time()
        if not (hook.project.enabled and hook.settings.history):
            if hook.project.enabled:
                conversation.unkept_until = now
            return
        if event.kind in (EventKind.START, EventKind.BEFORE_TOOL, EventKind.SUBAGENT_START):
            return
        with self._lock:
            watch = self._watches.get(conversation.id) or _Watch(hook.host.name, hook.project)
            self._watches[conversation.id] = watch
            watch.project, watch.settings, watch.heard_at = hook.project, hook.settings, now
            watch.paths |= dict.fromkeys(filter(None, (conversation.transcript, event.agent_transcript)))
            if not (watch.stamps or conversation.in_paused_turn) and len(watch.items) < MAX_WAITING_ITEMS:
                watch.items += _items(event, now)
            watch.turn_ended = event.kind in (EventKind.STOP, EventKind.END)
            if event.kind is EventKind.PROMPT:
                watch.prompted_at = now
            if event.kind in _ENDS:
                watch.ended_at = now
                watch.looks = [now + seconds for seconds in LOOKS_AFTER_A_TURN]
            elif not watch.looks:
                watch.looks = [now + LOOK_DURING_A_TURN]

    @property
    def is_due(self) -> bool:
        now = time.time()
        return any(watch.looks and watch.looks[0] <= now for watch in list(self._watches.values()))

    def catch_up(self, only_due: bool = False) -> None:
        """Archive and index what the watched conversations have gained."""
        with self._reading:
            now = time.time()
            for conversation, watch in list(self._watches.items()):
                if not only_due or min(watch.looks, default=math.inf) <= now:
                    self._look(conversation, watch, now)
                    return_free_memory()  # a long transcript leaves more free than the daemon needs in all

    def wait_for_ended_turns(self) -> None:
        """Wait up to SEARCH_WAIT_SECONDS while another thread archives the turns that have just ended."""
        if any(watch.ended_at > watch.read_at for watch in list(self._watches.values())):
            with contextlib.suppress(TimeoutError):
                self._executor.submit(self.catch_up).result(SEARCH_WAIT_SECONDS)

    def is_watching(self, conversation: str) -> bool:
        return conversation in self._watches

    def has_unread_prompt(self, conversation: str) -> bool:
        watch = self._watches.get(conversation)
        return watch is not None and watch.prompted_at > watch.read_at

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self.catch_up()

    def resume_watching(self, asker: Project) -> None:
        """A daemon that was killed may not have read the last turn of the conversations it was keeping."""
        for known in self._registry.live():
            is_archived = (self._history.archive / file_name(known.id)).exists()
            if is_archived and (project := find_conversation_project(asker, known)):
                paths = dict.fromkeys(filter(None, [known.transcript]))  # none in a host's database
                watch = _Watch(known.host, project, paths=paths, ended_at=time.time(), looks=[0])
                with self._lock:
                    self._watches.setdefault(known.id, watch)

    def _look(self, conversation: str, watch: _Watch, now: float) -> None:
        added, items = Added(), list(watch.items)
        try:
            for group in in_groups(self._batches(conversation, watch, items)):
                self._history.use(partial(add, self._writer, group, added))
            if added.conversations:
                self._history.use(lambda cache: cache.commit())
        except KeepdError as error:
            added.refusals.append(error)
        for refusal in added.refusals:
            log.warning("A conversation was not archived: %s", refusal.message)
        retry = any(refusal.code == ErrorCode.WRITE_FAILED for refusal in added.refusals)
        with self._lock:
            watch.read_at = now
            if retry:
                watch.stamps, watch.looks = {}, [now + LOOK_DURING_A_TURN]
                return
            del watch.items[: len(watch.items) if watch.stamps else len(items)]
            watch.looks = [look for look in watch.looks if look > now]
            if not watch.looks and (not watch.items or now > watch.heard_at + LIVE_SECONDS):
                del self._watches[conversation]

    def _batches(self, conversation: str, watch: _Watch, items: list[Item]) -> Iterator[Batch]:
        """Empties `items` if they are to wait."""
        place, host, known = _find_place(watch), HOSTS.get(watch.host), self._registry.peek(conversation)
        if not (host and watch.project.enabled and place.allows(known.initial_directory if known else "")):
            if known:
                known.unkept_until = watch.heard_at
                self._registry.touch(conversation)
            return
        source, paths = create_source(host.name), list(watch.paths)
        transcripts = source.of_conversation(conversation, paths, watch.project.caller.env) if source else []
        for transcript in transcripts:
            assert source
            stamp = source.stamp(transcript)
            if stamp != watch.stamps.get(transcript.path) and place.allows(transcript.cwd):
                progress = self._history.use(partial(_progress_of, transcript.path))
                intake = Intake(place, host.name, conversation, known)
                yield from intake.of_transcript(
                    source, transcript, progress, known.unkept_until if known else 0
                )
                watch.stamps[transcript.path] = stamp
        if not transcripts and source and (source.error or not watch.turn_ended):
            items.clear()  # the transcript may yet be written or become readable
        elif not transcripts and items:
            branch = watch.project.branch() if watch.project.repository else ""
            kept = (each for item in items for each in _with_outcome(item, branch))
            yield Intake(place, host.name, conversation, known).of_events(list(kept))


def _find_place(watch: _Watch) -> Place:
    """The project may have moved since the last event."""
    if not watch.project.has_moved():
        return Place(watch.project)
    project = find_project_by_id(watch.project, watch.project.id)
    return Place(project) if project else Place(watch.project, watch.settings)


def _progress_of(path: str, cache: Cache) -> Progress:
    return cache.catalog.progress_of(path)


def _items(event: Event, now: float) -> list[Item]:
    contents: list[Content] = []
    if event.kind is EventKind.PROMPT and not (event.from_host or event.agent_id):
        contents = [UserRequest(event.prompt)]
    elif event.kind is EventKind.TOOL and event.tool:
        contents = [event.tool]
    elif event.kind is EventKind.BEFORE_COMPACTION:
        contents = [Compaction(event.automatic)]
    elif event.reply:
        contents = [AgentReply(event.reply)]
    return items_of(contents, os.urandom(8).hex(), now, event.cwd, "", bool(event.agent_id))


def _with_outcome(item: Item, branch: str) -> list[Item]:
    contents = [call := item.content]
    if isinstance(call, ToolCall) and call.action == "read":
        path = located(call.target, item.cwd)
        contents = [FileRead(path)] if not call.failed and os.path.isfile(path) else []
    elif isinstance(call, ToolCall):
        contents = outcome(call, item.cwd)
    return items_of(contents, item.key, item.time, item.cwd, branch, item.subagent)
