"""The archive's files: one for each conversation, with a header and then a line of JSON for each item."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from keepd_daemon.conversations.state import owner_of
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, read_bytes, unreadable
from keepd_daemon.disk.state import State
from keepd_daemon.hashing import blake2b
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import ProjectId
from keepd_protocol.history import HistoryItem

FORMAT = 1
SUFFIX = ".jsonl"
# Rows of these kinds are bookkeeping, and belong to no turn.
PROGRESS, ERASED = "progress", "erased"
ORIGIN = "origin"  # `about` names a conversation whose items this one repeats, as a fork does
# The host writes these from the whole context, so a fork's may quote its origin.
RETELLING_KINDS = ("summary", "recap", "title")


class Header(State, kw_only=True):
    conversation: str
    host: str = ""
    project: str = ""  # the project's path when the conversation was first archived
    repository: ProjectId = ProjectId("")


class Progress(Struct, frozen=True):
    """How far a transcript has been read."""

    transcript: str
    position: Position = Position()
    told: bool = False  # it has yielded something
    time: float = 0  # of the last item
    paused_turn: bool = False  # the turn under way began during a pause
    has_gap: bool = False  # so a later summary may retell what was left out
    partial: bool = False  # what was said while history was off still waits for an import


class Row(HistoryItem, omit_defaults=True, gc=False):
    turn: int = 0
    id: str = ""  # the same wherever a fork or a resume repeats the item
    progress: Progress | None = None
    erased: tuple[str, ...] = ()  # the ids of items that must not come back


_ROW = msgspec.json.Decoder(Row)
_encoder = msgspec.json.Encoder()


def archive_folder(home: Home) -> StorePath:
    return home.data / "history"


def file_name(conversation: str) -> str:
    return owner_of(conversation) + SUFFIX


def file_names(folder: StorePath) -> list[str]:
    return [name for name in list_names(folder) if name.endswith(SUFFIX) and not name.startswith(".")]


def item_id(key: str) -> str:
    return blake2b(key.encode(errors="replace"), digest_size=8).hexdigest()


def encoded(lines: Iterable[Header | Row]) -> bytes:
    return _encoder.encode_lines(lines)


def header_of(path: StorePath, line: bytes) -> Header:
    try:
        if msgspec.json.decode(line, type=State).format > FORMAT:
            raise unreadable(path, "was written by a newer keepd", "Upgrade keepd.")
        header = msgspec.json.decode(line, type=Header)
    except ValueError, RecursionError:
        raise unreadable(path, "has a damaged first line", "Repair or delete it.") from None
    if file_name(header.conversation) != path.name:
        raise unreadable(path, "is not named after its conversation", "Move it out of the folder.")
    return header


def read_rows(path: StorePath) -> list[Row]:
    """Return the rows that can be decoded. A missing file has none."""
    return [row for row, _ in decoded((read_bytes(path) or b"").splitlines()[1:]) if row]


def decoded(lines: Iterable[bytes]) -> Iterator[tuple[Row | None, int]]:
    """Each line's row and length. None stands for one that an edit has damaged."""
    for line in lines:
        try:
            yield _ROW.decode(line), len(line)
        except ValueError, RecursionError:
            yield None, len(line)
