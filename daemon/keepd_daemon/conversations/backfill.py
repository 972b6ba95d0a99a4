"""Reading the part of a conversation that came before keepd met it, which no hook has time for."""

from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextvars import copy_context

from msgspec.structs import replace

from keepd_daemon.conversations.activity import activity_of
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Activity, Conversation
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.items import Content, Item
from keepd_daemon.hosts.transcripts.stream import Position

# Replaces each item of a forgotten conversation with None.
type ItemFilter = Callable[[Iterable[Item]], Iterable[Item | None]]


class Backfill:
    def __init__(self, registry: Registry, filter_items: ItemFilter) -> None:
        self._registry, self._filter_items = registry, filter_items
        self._pool = futures.ThreadPoolExecutor(1, "backfill")
        self._reading: dict[str, futures.Future[tuple[Activity, bool]]] = {}

    def complete(self, conversation: Conversation, wait: float) -> None:
        """If the transcript takes longer to read, the gap stays until a later call."""
        if not conversation.activity.has_gap or conversation.off_record:
            self._reading.pop(conversation.id, None)
            return
        with self._registry.hold(conversation.id):
            if (reading := self._reading.get(conversation.id)) is None:
                reading = self._reading[conversation.id] = self._pool.submit(
                    copy_context().run, _read, conversation, self._filter_items
                )
        futures.wait([reading], wait)
        with self._registry.hold(conversation.id):
            if reading.done() and self._reading.get(conversation.id) is reading:
                del self._reading[conversation.id]
                live = conversation.activity
                if live.has_gap and not conversation.off_record:
                    whole, repeats_forgotten = (live, False) if reading.exception() else reading.result()
                    conversation.activity, conversation.off_record = _merged(whole, live), repeats_forgotten

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _read(conversation: Conversation, filter_items: ItemFilter) -> tuple[Activity, bool]:
    """Return the activity, and whether the transcript repeats a forgotten conversation."""
    source = HOSTS[conversation.host].history
    if source is None:
        return Activity(), False
    transcripts = source.of_conversation(conversation.id, [conversation.transcript], conversation.env)
    items = (item for transcript in transcripts for item in source.gained(transcript, Position()))
    repeats_forgotten = False

    def generate_contents() -> Iterator[Content]:
        nonlocal repeats_forgotten
        for item in filter_items(items):
            repeats_forgotten |= item is None
            if item and not item.subagent:
                yield item.content

    return activity_of(generate_contents(), conversation.worktree), repeats_forgotten


def _merged(whole: Activity, live: Activity) -> Activity:
    """The hooks may have told of more while the transcript was read."""
    read = {request[:60] for request in whole.requests}
    newest = [request for request in live.requests if request[:60] not in read]
    return replace(
        whole,
        requests=[*whole.requests, *newest],
        heard=list(dict.fromkeys([*whole.heard, *live.heard])),
        files=list(dict.fromkeys([*whole.files, *live.files])),
        latest_request=live.latest_request or whole.latest_request,
        last_reply=live.last_reply or whole.last_reply,
        sync=live.sync,
        later=live.later,
        has_gap=False,
    )
