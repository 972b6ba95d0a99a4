"""Snapshots as rows, and rows as snapshot files. Two machines can give different ones the same name."""

import re
import time
from collections.abc import Iterator
from itertools import count

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.entries import document_entries
from keepd_daemon.memory.snapshots import PULLED_NOTE, parse_snapshot
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.merging import public_only
from keepd_daemon.remote.table import Slot
from keepd_daemon.text.credentials import mask
from keepd_daemon.text.entry import Entry, Scope, content_id

_KEY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(-[0-9]{4}(-[0-9]{1,6})?)?")
_PULLED = re.compile(r"^<!-- keepd: pulled (\S+) (\w+) -->\n?", re.M)
_SECOND_LINE = re.compile(r"\s*(Next|Branch):", re.I)
_UP_TO_SECOND_LINE = re.compile(r"(?:(?s:.*)^[ \t]*##[ \t]*Session\b)?.*\n?.*", re.M | re.I)
_OWN_COMMENT = re.compile(r"<(?=!--\s*keepd:)", re.I)
_NOWHERE = StorePath("", "")


def is_snapshot_slot(slot: Slot) -> bool:
    return slot.memory_type == "session" and not slot.agent_id and _KEY.fullmatch(slot.key) is not None


def snapshot_slot(key: str) -> Slot:
    return Slot("session", None, key)


def snapshot_paths(project: Project) -> list[StorePath]:
    """Files that are named like snapshots, oldest first."""
    folders = [root / "sessions" for root in project.knowledge_roots]
    paths = (folder / name for folder in folders for name in list_names(folder) if name.endswith(".md"))
    return sorted((path for path in paths if _KEY.fullmatch(path.stem)), key=lambda path: path.stem)


def minute_of(key: str) -> str:
    """What namesakes share. A daily file stands at midnight."""
    return f"{key}-0000"[:15]


def keys_for(key: str) -> Iterator[str]:
    """Its own name, then those to try while that is taken."""
    yield key
    yield from (f"{minute_of(key)}-{number}" for number in count(2))


def started_at(key: str) -> float:
    try:
        return min(time.mktime(time.strptime(minute_of(key), "%Y-%m-%d-%H%M")), time.time())
    except ValueError, OverflowError:
        return 0


def row_content(text: str, details: bool = False) -> str:
    """The two CKS lines, and the rest only if asked. Empty if the text is no snapshot."""
    snapshot = parse_snapshot(_NOWHERE, mask(public_only(text)))
    if snapshot is None:
        return ""
    heading, second = snapshot.headline
    if details:
        return f"## {heading}\n{second}\n\n{snapshot.details}".rstrip()
    return f"## {heading}\n{second}" if _SECOND_LINE.match(second) else f"## {heading}"


def _list_sections(key: str, text: str) -> list[Entry]:
    return list(document_entries(_NOWHERE / "sessions" / f"{key}.md", text, "snapshot", Scope.PROJECT))


def list_section_ids(key: str, text: str) -> tuple[str, ...]:
    """Includes a last section without a body, which is what forgetting a snapshot leaves."""
    return tuple(entry.id for entry in _list_sections(key, f"{text}\nbody"))


def is_barred(forgotten: Forgotten, key: str, text: str) -> bool:
    """Whether a part of it was forgotten here."""
    if any(map(forgotten.bars, list_section_ids(key, text))):
        return True
    return any(forgotten.bars(entry.id, entry.title, entry.body) for entry in _list_sections(key, text))


def pulled_file(key: str, content: str) -> str:
    """It says where it is from, where a briefing shows that, and cannot pose as a conversation's own."""
    public = _OWN_COMMENT.sub("&lt;", public_only(content)).strip()
    if not public:
        return ""
    opening = _UP_TO_SECOND_LINE.match(public)
    end = opening.end() if opening else 0
    text = f"{public[:end]}\n\n{PULLED_NOTE}{public[end:]}\n"
    return f"{text}<!-- keepd: pulled {key} {content_id(text)} -->\n"


def pulled_from(text: str) -> str:
    """The key of the row that this file came from, if it did."""
    marker = _PULLED.search(text)
    return marker[1] if marker else ""


def is_as_pulled(text: str) -> bool:
    marker = _PULLED.search(text)
    return marker is not None and marker[2] == content_id(_PULLED.sub("", text))
