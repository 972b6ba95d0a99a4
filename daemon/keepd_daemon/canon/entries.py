"""Records as entries, for search and the briefing."""

from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from keepd_daemon.canon.records import Record, RecordFile
from keepd_daemon.canon.schema import CHANGELOG_FILE, RECORD_ID, type_of
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import Entry, Scope, Trust
from keepd_daemon.text.privacy import public_file

KIND = "canon"
LATEST_PER_FILE = 30
_STRETCH = 32 * 1024


class Latest(NamedTuple):
    entries: list[Entry]  # active ones, newest first
    more: int


class _Parsed(NamedTuple):
    active: list[Entry]
    by_text: dict[int, Entry | None]  # by the hash of each record's text; None if it is not active


def active_entries(path: StorePath) -> list[Entry]:
    return _parsed.get(path).active


def latest_entries(path: StorePath) -> Latest:
    """Quick enough for a hook, however long the file."""
    return _latest.get(path)


def public_records(path: StorePath) -> list[Record]:
    return RecordFile(_public_text(path)).records


def as_entry(path: StorePath, record: Record) -> Entry:
    dated = RECORD_ID.fullmatch(record.id)
    categories = tuple(name for name in (type_of(record.id), record.get("domain")) if name)
    return Entry(
        id=record.id,
        kind=KIND,
        title=one_line(record.get("summary")) or record.id,
        body=record.body,
        date=dated["date"] if dated else "",
        path=str(path),
        line=record.line,
        scope=Scope.GLOBAL,
        trust=Trust.APPROVED,
        agent=record.get("role"),
        categories=categories,
        tags=tuple(tag for tag in record.get_list("tags") if tag not in categories),
        supersedes=record.supersedes,
        last_line=record.line + record.text.rstrip("\n").count("\n"),
    )


def _parse(path: StorePath) -> _Parsed:
    """An apply changes a file many times over, and only a few of its records each time."""
    earlier = _parsed.earlier(path)
    known, parsed = earlier.by_text if earlier else {}, _Parsed([], {})
    for record in public_records(path):
        if (key := hash(record.text)) in known:
            entry = known[key]
        else:
            give_way()
            entry = as_entry(path, record) if record.active else None
        if entry and (shift := record.line - entry.line):
            entry = replace(entry, line=record.line, last_line=entry.last_line + shift)
        parsed.by_text[key] = entry
        parsed.active.extend([entry] if entry else [])
    return parsed


def _load_latest(path: StorePath) -> Latest:
    """Reads backwards, a stretch at a time, so the entries carry no line numbers."""
    text = _public_text(path)
    entries: list[Entry] = []
    end = len(text)
    while end and len(entries) < LATEST_PER_FILE:
        start = text.rfind('\n<a id="', 0, max(0, end - _STRETCH)) + 1
        records = reversed(RecordFile(text[start:end]).records)
        active = (record for record in records if "active" in record.text.lower() and record.active)
        entries += (as_entry(path, record) for record in islice(active, LATEST_PER_FILE - len(entries)))
        end = start
    return Latest(entries, max(0, text.count("\nstatus: active\n") - len(entries)))


def _public_text(path: StorePath) -> str:
    """Nothing of the changelog, whose copies keep the status they were written with."""
    file = None if path.relative == CHANGELOG_FILE else read_masked_text(path)
    return public_file(file.text) if file else ""


_parsed: FileCache[_Parsed] = FileCache(_parse)
_latest = FileCache(_load_latest)
