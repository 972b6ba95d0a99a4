"""Finds the conversations that repeat an erased one, and what they hold without its items."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import batched, islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from keepd_daemon.conversations.activity import activity_of
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Activity, Conversation
from keepd_daemon.entries.tombstones import has_forgotten_conversations, is_conversation_forgotten
from keepd_daemon.erasure.participant import ConversationTraces
from keepd_daemon.history.archive import RETELLING_KINDS, file_name, item_id, read_rows
from keepd_daemon.history.facts import convert_to_facts
from keepd_daemon.history.service import History
from keepd_daemon.history.traces import TranscriptReader, open_transcripts
from keepd_daemon.hosts.transcripts.items import Item, Summary
from keepd_daemon.projects.project import Project

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

# A fork's transcript starts with its origin's items.
_COMPARED_ITEMS = 20
_ITEMS_PER_QUERY = 500


class ForkFinder:
    """For one request. Of two transcripts that share items, the file that was created first is the origin."""

    def __init__(
        self, history: History, registry: Registry, asker: Project, erased_ids: Collection[str]
    ) -> None:
        self._history, self._registry, self._asker = history, registry, asker
        self._erased_ids = erased_ids
        self._candidates: list[Conversation] = []
        self._candidates_since = math.inf
        self._first_item_ids: dict[str, set[str]] = {}

    def find_forks(
        self, conversation_id: str, reader: TranscriptReader, traces: ConversationTraces
    ) -> tuple[set[str], set[str]]:
        """Return the forks of `conversation_id`, and those of its item ids that belong to its own origin."""
        birth_time, item_ids = reader.find_birth_time(), traces.item_ids
        find_relatives = partial(_find_relatives, conversation_id, item_ids)
        owners, linked_ids = self._history.use(find_relatives) if self._history.exists else ([], [])

        def is_older(other_id: str, default: bool) -> bool:
            other_birth_time = self._open_transcripts(other_id).find_birth_time()
            return other_birth_time < birth_time if birth_time and other_birth_time else default

        owner_ids = {owner for _, owner in owners if owner not in self._erased_ids}
        origin_ids = {owner for owner in owner_ids if is_older(owner, default=True)}
        inherited_ids = {each for each, owner in owners if owner in origin_ids}
        state, own_ids = self._registry.peek(conversation_id), item_ids - inherited_ids
        candidates = self._list_candidates(min(traces.time_spans, default=(0, 0))[0])
        matching_ids = [each.id for each in candidates if self._repeats(each, state, own_ids)]
        fork_ids = {
            other_id
            for other_id in {*linked_ids, *matching_ids} - origin_ids
            if other_id not in self._erased_ids and not is_older(other_id, default=False)
        }
        return fork_ids | (owner_ids - origin_ids), inherited_ids

    def build_activity(self, fork: Conversation, erased_item_ids: set[str]) -> Activity:
        """Return the activity of `fork` without the erased items. Call it with its secret patterns in use."""
        reader = self._open_transcripts(fork.id)
        if reader.transcripts and erased_item_ids and not fork.off_record:
            items = (item for item in reader.read_items() if item_id(item.key) not in erased_item_ids)
            contents = (item.content for item in items if not item.subagent)
            activity = activity_of(
                (each for each in contents if not isinstance(each, Summary)), fork.worktree
            )
        else:
            rows = read_rows(self._history.archive / file_name(fork.id))
            rows = [row for row in rows if row.id not in erased_item_ids and row.kind not in RETELLING_KINDS]
            activity = activity_of(convert_to_facts(row for row in rows if not row.subagent), "")
        return replace(
            activity, sync=fork.activity.sync, later=min(fork.activity.later, len(activity.requests))
        )

    def _list_candidates(self, modified_since: float) -> list[Conversation]:
        if modified_since < self._candidates_since:
            self._candidates_since = modified_since if len(self._erased_ids) == 1 else 0
            stored = self._registry.list_stored(self._candidates_since)
            self._candidates = [each for each in stored if each.id not in self._erased_ids]
        return self._candidates

    def _repeats(self, candidate: Conversation, origin: Conversation | None, item_ids: set[str]) -> bool:
        first_keys = candidate.activity.heard[:1]
        starts_alike = bool(origin and first_keys and first_keys[0] in origin.activity.heard)
        if not (candidate.meter.inherits or starts_alike):
            return False
        if candidate.id not in self._first_item_ids:
            items = islice(self._open_transcripts(candidate.id).read_items(), _COMPARED_ITEMS)
            self._first_item_ids[candidate.id] = {item_id(item.key) for item in items}
        if item_ids and self._first_item_ids[candidate.id]:
            return not item_ids.isdisjoint(self._first_item_ids[candidate.id])
        # The host has deleted one of the transcripts.
        is_later = bool(origin and candidate.started_at > origin.started_at)
        return starts_alike and is_later and candidate.meter.inherits and bool(candidate.cursor.path)

    def _open_transcripts(self, conversation_id: str) -> TranscriptReader:
        host, paths = "", []
        if state := self._registry.peek(conversation_id):
            host, paths = state.host, [state.transcript]
        elif self._history.exists:
            host, paths = self._history.use(partial(_find_transcript_paths, conversation_id))
        return open_transcripts(conversation_id, host, paths, self._asker.caller.env)


def filter_forgotten_items(history: History, items: Iterable[Item]) -> Iterator[Item | None]:
    """Yield None for each item of a forgotten conversation, and for each summary after such an item."""
    if not has_forgotten_conversations(history.home):
        yield from items
        return
    has_forgotten_items = False
    for batch in batched(items, _ITEMS_PER_QUERY, strict=False):
        item_ids = [item_id(item.key) for item in batch]
        owners = history.use(partial(_find_owners, item_ids)) if history.exists else []
        forgotten_ids = {each for each, owner in owners if is_conversation_forgotten(history.home, owner)}
        has_forgotten_items |= bool(forgotten_ids)
        for item, each in zip(batch, item_ids, strict=True):
            may_quote = has_forgotten_items and isinstance(item.content, Summary)
            yield None if each in forgotten_ids or may_quote else item


def _find_owners(item_ids: list[str], cache: Cache) -> list[tuple[str, str]]:
    return cache.catalog.find_item_owners(item_ids)


def _find_relatives(
    conversation_id: str, item_ids: set[str], cache: Cache
) -> tuple[list[tuple[str, str]], list[str]]:
    sql = "SELECT id FROM origins JOIN conversations USING (number) WHERE origin = ?"
    return _find_owners(list(item_ids), cache), cache.catalog.column(sql, conversation_id)


def _find_transcript_paths(conversation_id: str, cache: Cache) -> tuple[str, list[str]]:
    record = cache.catalog.named(file_name(conversation_id))
    return (record.header.host, cache.catalog.list_transcript_paths(record.number)) if record else ("", [])
