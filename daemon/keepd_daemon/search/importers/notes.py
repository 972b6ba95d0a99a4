"""What a source yields for an import, and the JSON Lines that `export` writes."""

import re

import msgspec
from msgspec import Struct

from keepd_daemon.memory.notes.page import Part
from keepd_daemon.text.dates import iso_date
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import EXPORT_FORMAT, Skipped

_PERSONAL = re.compile(r"/personal/(?:project|agents|entries)/")


class Note(Struct, kw_only=True):
    """Also one line of an export, whose other fields are ignored."""

    title: str
    body: str
    format: int = EXPORT_FORMAT
    id: str = ""
    kind: str = "fact"
    date: str = ""
    agent: str = ""
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    source: str = ""
    supersedes: str = ""
    superseded_by: str = ""
    path: str = ""  # where it was kept


class Found(Struct, frozen=True):
    place: str  # for messages
    note: Note
    file: str = ""  # the note that it is, or is a part of
    revisable: bool = False  # a later version at its source replaces it
    own_date: bool = False  # the same text on another day is another entry
    has_file_date: bool = False  # `note.date` is its file's modification date
    personal: bool = False
    whole: Part | None = None  # its file as one entry, which an earlier version may have imported
    passage: Part | None = None  # if it belongs in a working file
    warning: str = ""


class Source(Struct):
    found: list[Found] = []
    skipped: list[Skipped] = []
    warnings: list[str] = []
    files: set[str] | None = None  # all that were met, if it is made of files
    no_notes: list[Skipped] = []  # templates and the like, which earlier versions imported
    withdrawn: list[str] = []  # the `Note.source` of rows that are now superseded or sensitive
    folders: list[str] = []  # where a note that is missing now was renamed or deleted
    complete: bool = True  # those folders were read whole


def read_export(text: str, name: str) -> Source:
    """One bad line refuses the whole file, since it may have been cut short or be something else."""
    source = Source()
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if not line.strip():
            continue
        place = f"{name}:{number}"
        try:
            note = msgspec.json.decode(line, type=Note)
            note.date = note.date and iso_date(note.date)
        except (ValueError, RecursionError) as error:
            message = f"{place} is not a line of a keepd export ({str(error)[:200]}). Nothing was imported."
            raise KeepdError(
                ErrorCode.INVALID, message, "Each line is a JSON object with a title and a body."
            ) from None
        if note.format > EXPORT_FORMAT:
            raise KeepdError(ErrorCode.INVALID, f"{place} was written by a newer keepd.", "Upgrade keepd.")
        source.found.append(
            Found(place, note, own_date=bool(note.date), personal=bool(_PERSONAL.search(note.path)))
        )
    return source
