"""Where a host keeps its transcripts, and whose each one is."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.reading import signature
from keepd_daemon.hashing import sha256_hex
from keepd_daemon.hosts.transcripts.items import Item, Reader
from keepd_daemon.hosts.transcripts.stream import Position, Stream

# Every host puts at least this much of a conversation's id in the path of its transcript.
_NAMED_ID_CHARACTERS = 8


class Transcript(Struct, frozen=True):
    path: str  # of its file; in a database, any name that is its alone
    conversation: str  # for a subagent, its parent's; empty if it tells of none
    cwd: str = ""  # where it began
    cwd_hash: str = ""  # its SHA-256, where that is all the host records
    subagent: str = ""  # its own id
    starts_excluded: bool = False  # its first rows are not part of the conversation, and may be its only rows

    def began_in(self, root: str) -> bool:
        if self.cwd:
            return self.cwd == root or is_within(self.cwd, root)
        return self.cwd_hash == sha256_hex(os.fsencode(root))


class Gained(Protocol):
    """What a transcript holds past a position. Iterate once, then read the fields."""

    position: Position
    skipped: int  # rows that could not be decoded
    problem: str  # why the end was not reached

    def __iter__(self) -> Iterator[Item]: ...


class Source(ABC):
    """A host's past conversations, in files, a database or whatever it keeps them in."""

    @abstractmethod
    def transcripts(self, env: Mapping[str, str]) -> list[Transcript]:
        """Every one, a fork after its parent. Reads no more than it takes to tell whose each is."""

    @abstractmethod
    def of_conversation(
        self, conversation: str, paths: Sequence[str], env: Mapping[str, str]
    ) -> list[Transcript]:
        """Those of a live conversation, whose events named these paths. None if the host wrote none."""

    @abstractmethod
    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        """Its size in bytes and when it last changed, as a `Position` at its end has them."""

    @abstractmethod
    def gained(self, transcript: Transcript, position: Position) -> Gained:
        """It may tell items again: history drops those whose key it knows."""

    def find_by_name(self, id_prefix: str, env: Mapping[str, str]) -> list[Transcript]:
        """Return those whose conversation id starts with `id_prefix`. To read less, it may miss some."""
        return [each for each in self.transcripts(env) if each.conversation.startswith(id_prefix)]

    def list_excluded_keys(self, path: str) -> set[str]:
        """Return the keys of the items in `path` that 0.3.0 archived and that `gained` excludes."""
        return set()


class FileSource(Source):
    """For a host that writes a file for each conversation."""

    def __init__(self) -> None:
        self._identified: dict[str, Transcript] = {}
        self._emptiness: dict[str, tuple[tuple[int, int], bool]] = {}  # by path: the stamp and `_is_empty`

    @abstractmethod
    def paths(self, env: Mapping[str, str]) -> list[str]:
        """Opens no transcript."""

    @abstractmethod
    def identify(self, path: str) -> Transcript | None:
        """Reads only the first rows. None if they tell of no conversation; otherwise it never changes."""

    @abstractmethod
    def reader(self, transcript: Transcript) -> Reader:
        """One for history, which has no use for the usage."""

    def create_unfiltered_reader(self, transcript: Transcript) -> Reader:
        """Return a reader that also yields the items that `reader` excludes."""
        return self.reader(transcript)

    def list_excluded_keys(self, path: str) -> set[str]:
        transcript = self.identify(path)
        if not (transcript and transcript.starts_excluded):
            return set()
        # In this order, rows that are appended between the two reads cannot count as excluded.
        all_keys = {item.key for item in Stream(path, self.create_unfiltered_reader(transcript))}
        stream = Stream(path, self.reader(transcript))
        included_keys = {item.key for item in stream}
        return set() if stream.problem else all_keys - included_keys

    def find_by_name(self, id_prefix: str, env: Mapping[str, str]) -> list[Transcript]:
        paths = (path for path in self.paths(env) if id_prefix[:_NAMED_ID_CHARACTERS] in path)
        transcripts = with_top_parents(filter(None, map(self.identify, paths)))
        return [each for each in transcripts if each.conversation.startswith(id_prefix)]

    def _is_empty(self, transcript: Transcript) -> bool:
        """Return whether `transcript` holds only excluded rows."""
        if not transcript.starts_excluded:
            return False
        stamp, cached = file_stamp(transcript.path), self._emptiness.get(transcript.path)
        if cached is None or cached[0] != stamp:
            stream = Stream(transcript.path, self.reader(transcript))
            is_empty = next(iter(stream), None) is None and not stream.problem
            cached = self._emptiness[transcript.path] = (stamp, is_empty)
        return cached[1]

    def transcripts(self, env: Mapping[str, str]) -> list[Transcript]:
        paths = [path for path in self.paths(env) if path.isprintable()]
        known = ((path, self._identified.get(path) or self.identify(path)) for path in paths)
        self._identified = found = {path: transcript for path, transcript in known if transcript}
        transcripts = (found.get(path) or Transcript(path, "") for path in paths)
        return with_top_parents(transcript for transcript in transcripts if not self._is_empty(transcript))

    def of_conversation(
        self, conversation: str, paths: Sequence[str], env: Mapping[str, str]
    ) -> list[Transcript]:
        found = (self.identify(path) or Transcript(path, "") for path in paths if os.path.isfile(path))
        return [replace(transcript, conversation=conversation) for transcript in found]

    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        return file_stamp(transcript.path)

    def gained(self, transcript: Transcript, position: Position) -> Gained:
        return Stream(transcript.path, self.reader(transcript), position)


def file_stamp(path: str) -> tuple[int, int]:
    found = signature(path)
    return (found.size, found.modified_ns) if found else (0, 0)


def with_top_parents(transcripts: Iterable[Transcript]) -> list[Transcript]:
    """A subagent's own subagents name it as their parent, and belong to the conversation above it."""
    found = list(transcripts)
    parents = {each.subagent: each.conversation for each in found if each.subagent}

    def top(conversation: str) -> str:
        passed = set()
        while conversation in parents and conversation not in passed:
            passed.add(conversation)
            conversation = parents[conversation]
        return conversation

    return [replace(each, conversation=top(each.conversation)) for each in found]
