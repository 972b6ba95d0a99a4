"""Marking, in any section of a briefing, what names code that has moved on."""

import re

from msgspec.structs import replace

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.drift.report import Drift, Report, is_gone, with_remark

_ID = re.compile(r"\b[0-9a-f]{12}\b|\b[0-9a-f]{8}-[0-9a-f-]{27}\b")
_MARKED = (Rank.PINNED, Rank.APPROVED, Rank.KNOWLEDGE, Rank.REFERENCE)


def with_drifts(report: Report, section: Section) -> Section:
    """An entry that names something which is gone also moves to the end of its section."""
    if not report.drifts or section.rank not in _MARKED:
        return section
    items = [(item, _drifts_of(report, item)) for item in section.items]
    if section.rank in (Rank.APPROVED, Rank.KNOWLEDGE):
        items.sort(key=lambda pair: is_gone(pair[1]))
    return replace(section, items=[with_remark(item, drifts) for item, drifts in items])


def _drifts_of(report: Report, item: str) -> list[Drift]:
    if ids := _ID.findall(item):
        return report.drifts.get(ids[-1], [])
    return [
        drift for drift in report.prose if re.search(rf"(?<![\w/]){re.escape(drift.written)}(?!\w)", item)
    ]
