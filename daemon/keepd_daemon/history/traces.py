"""Reads what erasure must know of a conversation from its archive file, its transcripts and its state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.birth_time import get_birth_time
from keepd_daemon.erasure.participant import ConversationTraces
from keepd_daemon.history.archive import Row, item_id
from keepd_daemon.history.guarded_source import create_source
from keepd_daemon.hook_priority import give_way
from keepd_daemon.hosts.events import ToolCall, UserRequest
from keepd_daemon.hosts.transcripts.items import Item
from keepd_daemon.hosts.transcripts.source import Transcript
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_daemon.text.entry import content_id
from keepd_protocol.history import USERS_KINDS

_PREFIX_CHARACTERS = 60
_HASHED_CHARACTERS = 30


class TranscriptReader(Struct):
    """Reads one conversation's transcripts from their start."""

    host: str
    transcripts: list[Transcript]
    errors: list[str] = []

    def read_items(self) -> Iterator[Item]:
        source = create_source(self.host)
        if source is None:
            return
        for transcript in self.transcripts:
            stream = source.gained(transcript, Position())
            for item in stream:
                give_way()
                yield item
            if stream.problem:
                self.errors.append(f"{source.title} transcript {transcript.path} ({stream.problem})")

    def find_birth_time(self) -> float | None:
        return min(filter(None, (get_birth_time(each.path) for each in self.transcripts)), default=None)


def open_transcripts(
    conversation_id: str, host: str, paths: Iterable[str], environment: Mapping[str, str]
) -> TranscriptReader:
    source, unique_paths = create_source(host), list(dict.fromkeys(filter(None, paths)))
    return TranscriptReader(
        host, source.of_conversation(conversation_id, unique_paths, environment) if source else []
    )


def collect_traces(rows: list[Row], items: Iterable[Item], state: Conversation | None) -> ConversationTraces:
    traces, turn_times = ConversationTraces(), defaultdict(list)
    requests = [row.text for row in rows if row.kind in USERS_KINDS]
    targets = [row.text for row in rows if row.kind == "command"]
    files = [file for row in rows for file in row.files]
    for row in rows:
        traces.item_ids.update(filter(None, (row.id, *row.erased)))
        if row.turn:
            turn_times["archive", row.turn].append(row.time)
    turn = 0
    for item in items:
        traces.item_ids.add(item_id(item.key))
        if isinstance(item.content, UserRequest):
            requests.append(item.content.text)
            turn += 1
        elif isinstance(item.content, ToolCall):
            targets.append(item.content.command or item.content.target)
        if item.time:
            turn_times["transcript", turn].append(item.time)
    traces.time_spans += sorted({(min(times), max(times)) for times in turn_times.values()})
    if state:
        traces.time_spans.append((state.started_at, state.last_event_at))
        requests += state.activity.requests
        targets += [*state.activity.failures, *state.activity.checks]
        files += state.activity.files
    traces.request_hashes.update(map(hash_prefix, requests))
    traces.target_hashes.update(map(hash_prefix, filter(None, targets)), map(hash_file_name, files))
    return traces


def hash_prefix(text: str) -> str:
    """The logs truncate and escape what they quote, so only the first letters and digits are compared."""
    return content_id("".join(filter(str.isalnum, text[:_PREFIX_CHARACTERS]))[:_HASHED_CHARACTERS])


def hash_file_name(path: str) -> str:
    return content_id("file", path.rpartition("/")[2])
