"""Records, and the files that hold them. A file is cut into pieces, so that an edit costs one record."""

import contextlib
import re
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec import Struct

from keepd_daemon.canon.claims.parse import Link, read_links
from keepd_daemon.canon.schema import PREFIXES, quote
from keepd_daemon.text.dates import parse_time
from keepd_daemon.text.front_matter import Field, scan_fields, set_field
from keepd_daemon.text.yaml_reader import BadYaml

# Lines that readers take for the start or the middle of a record.
STRUCTURE = re.compile(r'^(?:[ \t]*---[ \t]*$|<a id="|[ \t]*record_id:)', re.M)

_MARK = re.compile(
    rf"""\n(?:<a id="(?P<anchor>(?:{"|".join(PREFIXES.values())})-[^"\n]*)"|[ \t]*record_id:(?P<id>.*))"""
)
_ABOVE_ID = re.compile(r"(?:^###[ \t].*\n+)?(?:^---[ \t]*\n)?\Z", re.M)
_OPENING = re.compile(
    r'(?:<a id="(?P<anchor>[^"\n]*)">[ \t]*</a>\s*+)?'
    r"(?:###[ \t]+(?P<heading>\S+).*\s*+)?(?P<fence>---[ \t]*\n)?"
)
_CLOSING = re.compile(r"^---[ \t]*$", re.M)
_FIRST_ITEM = re.compile(r"\n([ \t]*)-")
_ONE_ITEM = re.compile(r'\n[ \t]*- (".*")')


class Parts(NamedTuple):
    anchor: str
    heading: str
    start: int  # of the fields
    end: int
    body_start: int
    fenced: bool


class Record:
    """Its text runs to the start of the next record. It is parsed when first asked about."""

    def __init__(self, text: str, anchor: str = "", declared_id: str = "", line: int = 0) -> None:
        self.text = text
        self.declared_id = declared_id
        # A record that was cut short may end within its id.
        self.id = anchor if anchor.startswith(declared_id) else declared_id
        self.line = line

    @cached_property
    def parts(self) -> Parts:
        opening = _OPENING.match(self.text)
        assert opening is not None  # every part of it is optional
        closing = _CLOSING.search(self.text, opening.end())
        end, body_start = closing.span() if closing else (len(self.text), len(self.text))
        fenced = bool(opening["fence"] and closing)
        return Parts(
            opening["anchor"] or "", opening["heading"] or "", opening.end(), end, body_start, fenced
        )

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.key: field for field in scan_fields(self.envelope)}

    @property
    def envelope(self) -> str:
        return self.text[self.parts.start : self.parts.end]

    @property
    def body(self) -> str:
        return self.text[self.parts.body_start :].strip()

    @property
    def active(self) -> bool:
        return self.get("status").lower() == "active"

    @cached_property
    def current_since(self) -> tuple[datetime, str] | None:
        """An active record's `as_of`, parsed and as written."""
        written = self.get("as_of") if self.active else ""
        return (moment, written) if written and (moment := parse_time(written)) else None

    @property
    def links(self) -> tuple[Link, ...] | None:
        """None if they cannot be read."""
        field = self.fields.get("links")
        return read_links(field.raw) if field and field.raw else ()

    @property
    def supersedes(self) -> str:
        """An event names the one it corrects only in a link."""
        linked = (link.target for link in self.links or () if link.rel == "supersedes")
        return self.get("supersedes") or next(linked, "")

    def get(self, key: str) -> str:
        value = self._value(key)
        return value if isinstance(value, str) and value != "null" else ""

    def get_list(self, key: str) -> list[str]:
        value = self._value(key)
        return value if isinstance(value, list) else [value] * (value not in ("", "null"))

    def line_of(self, key: str) -> int:
        field = self.fields.get(key)
        return self.line + (self.text.count("\n", 0, self.parts.start) + field.first_line if field else 0)

    def set(self, key: str, formatted: str) -> None:
        envelope = self.envelope.removesuffix("\n")  # a record that was cut short may end in mid-line
        self.set_envelope(set_field(f"---\n{envelope}\n---\n", key, formatted)[4:-4])

    def add_evidence(self, citation: str) -> None:
        lines = self.envelope.split("\n")
        field = self.fields.get("evidence")
        if field and (item := _FIRST_ITEM.match(field.raw)):
            lines.insert(field.end_line, f"{item[1]}- {quote(citation)}")
            self.set_envelope("\n".join(lines))
        else:
            self.set("evidence", quote([*self.get_list("evidence"), citation]))

    def set_envelope(self, envelope: str) -> None:
        self.rewrite(self.text[: self.parts.start] + envelope + self.text[self.parts.end :])

    def rewrite(self, text: str) -> None:
        self.text = text
        for parsed in ("parts", "fields", "current_since"):
            self.__dict__.pop(parsed, None)

    def _value(self, key: str) -> str | list[str]:
        field = self.fields.get(key)
        if field is None:
            return ""
        # What appliers write is JSON, which reads far faster than YAML.
        item = _ONE_ITEM.fullmatch(field.raw)
        if item or field.raw.startswith(('"', '["')):
            with contextlib.suppress(msgspec.DecodeError):
                value: str | list[str] = msgspec.json.decode(
                    f"[{item[1]}]" if item else field.raw, type=str | list[str]
                )
                return value
        try:
            return field.value()
        except BadYaml:
            return field.raw.strip()


class RecordFile:
    def __init__(self, text: str) -> None:
        starts = _record_starts(text)
        ends = [*(start.offset for start in starts), len(text)]
        self.head = text[: ends[0]]
        self.records: list[Record] = []
        line = self.head.count("\n") + 1
        for start, end in zip(starts, ends[1:], strict=True):
            self.records.append(Record(text[start.offset : end], start.anchor, start.declared_id, line))
            line += text.count("\n", start.offset, end)
        self.by_id = {record.id: record for record in reversed(self.records)}

    @property
    def text(self) -> str:
        return self.head + "".join([record.text for record in self.records])

    def append(self, record_id: str, text: str) -> Record:
        """After one blank line. The start of an anchor, left by an applier that died, is written over."""
        above = (self.records[-1].text if self.records else self.head).rstrip()
        earlier, _, last_line = above.rpartition("\n")
        if last_line and f'<a id="{record_id}"'.startswith(last_line):
            above = earlier.rstrip()
        if self.records:
            self.records[-1].rewrite(f"{above}\n\n")
        else:
            self.head = f"{above}\n\n"
        record = self.by_id[record_id] = Record(text.rstrip() + "\n", record_id, record_id)
        self.records.append(record)
        return record


class _Start(Struct):
    offset: int
    anchor: str
    declared_id: str = ""


def _record_starts(text: str) -> list[_Start]:
    """An anchor starts a record, and so does a `record_id:` line that has none."""
    starts: list[_Start] = []
    # Matching the newline is much faster than `^`, and the added one makes offsets those of the line.
    for mark in _MARK.finditer(f"\n{text}"):
        if mark["anchor"]:
            starts.append(_Start(mark.start(), mark["anchor"]))
        elif declared_id := mark["id"].partition(" #")[0].strip(" \t\"'"):
            if not starts or starts[-1].declared_id:
                above = _ABOVE_ID.search(text, max(0, mark.start() - 200), mark.start())
                starts.append(_Start(above.start() if above else mark.start(), ""))
            starts[-1].declared_id = declared_id
    return starts
