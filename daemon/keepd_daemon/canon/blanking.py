"""Blanking one record for a purge: its summary and text, and the words of the claims it was made from."""

import re

from keepd_daemon.canon.batch import Batch, Section
from keepd_daemon.canon.claims.parse import ANNOTATION_HEADING
from keepd_daemon.canon.records import RecordFile
from keepd_daemon.canon.schema import quote
from keepd_daemon.text.erasing import MARK
from keepd_daemon.text.privacy import unclosed_line
from keepd_daemon.text.private_tags import CLOSE, OPEN, find_tags

_WORDED_FIELD = re.compile(
    r"^(?P<key>(?P<indent> *)(?:[-*][ \t]+)?"
    r"(?:(?:draft[-_ ]|proposed_)?summary|claim|source[-_ ]excerpt|rationale):)"
    r"(?P<value>.*(?:\n+(?P=indent)[ \t]+\S.*)*)",
    re.M | re.I,
)
_METADATA = re.compile(r".*\n\s*+---[ \t]*\n(?s:.*?)^[ \t]*---[ \t]*$", re.M)


def without_record(record_id: str, text: str) -> str:
    file = RecordFile(text)
    for record in (record for record in file.records if record.id == record_id):
        body_start = record.parts.body_start
        record.rewrite(_blank_fields(record.text[:body_start]) + _blank(record.text[body_start:], MARK))
    return file.text


def without_claims(record_id: str, text: str) -> str:
    batch = Batch(text)
    for section in batch.sections:
        if record_id in section.content and section.claim.annotation.record_id == record_id:
            section.content = _blank_claim(section)
    return batch.text


def _blank_claim(section: Section) -> str:
    content = section.content
    annotation = ANNOTATION_HEADING.search(content)
    end = annotation.start() if annotation else len(content)
    metadata = _METADATA.match(content, 0, end)
    start = metadata.end() if metadata else end  # in bullet form, the text is a field
    return _blank_fields(content[:start]) + _blank(content[start:end], MARK) + _blank_fields(content[end:])


def _blank_fields(text: str) -> str:
    return _WORDED_FIELD.sub(lambda field: field["key"] + _blank(field["value"], quote(MARK)), text)


def _blank(text: str, mark: str) -> str:
    """A tag without its partner stays, since it may belong to a block that reaches past this text."""
    tags = find_tags(text)
    if tags and tags[0].is_closing:
        mark += CLOSE
    if unclosed_line(text):
        mark += OPEN
    return text.replace(text.strip(), mark, 1) if text.strip() else text
