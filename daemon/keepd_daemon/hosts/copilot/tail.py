"""What a hook reads from the end of a journal, which may have rotated since the previous hook."""

import time
from collections.abc import Sequence

from keepd_daemon.hosts.copilot.journal import find_previous_segment
from keepd_daemon.hosts.copilot.reader import ROW, Row, read_facts
from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.events import AgentReply, Compaction, Fact, Usage
from keepd_daemon.hosts.transcripts.tail import ReadPosition, read_gain, recent_rows

_FLUSH_TIMEOUT_SECONDS = 0.5
_MEASUREMENT_TYPES = (b'"session.usage_record"', b'"session.compaction_complete"')


def read_last_reply(head_path: str) -> str:
    """A stop's payload has neither reply nor usage, and rows reach the file about a tenth of a second late.

    The host logs the start of this very hook, so once that row is there, so is the whole turn.
    """
    deadline = time.monotonic() + _FLUSH_TIMEOUT_SECONDS
    while b'"type":"hook.start"' not in _find_last_row(head_path, b'"hookType":"agentStop"'):
        if time.monotonic() > deadline:
            return ""
        time.sleep(0.02)
    facts = read_facts([_find_last_row(head_path, b'"type":"assistant.message"')])
    return next((fact.text for fact in facts if isinstance(fact, AgentReply)), "")


def read_archived_usage(head_path: str) -> Usage | None:
    """Return the previous segment's final usage, or None if there is none or `head_path` has a later one."""
    previous_path = find_previous_segment(head_path)
    if not previous_path or _read_last_measurement(head_path):
        return None
    measurement = _read_last_measurement(previous_path)
    return Usage(measurement.tokens_after or 0) if isinstance(measurement, Compaction) else measurement


def _find_last_row(head_path: str, substring: bytes) -> bytes:
    """Return the last recent row that contains `substring` and is not a checkpoint copy, or b""."""
    for path in filter(None, (head_path, find_previous_segment(head_path))):
        for line in reversed(recent_rows(path, substring)):
            if not decode_or(ROW, line, Row("")).checkpoint:
                return line
    return b""


def _read_last_measurement(path: str) -> Usage | Compaction | None:
    facts = read_gain(path, ReadPosition(), _parse_measurements).facts
    return next((fact for fact in reversed(facts) if isinstance(fact, Usage | Compaction)), None)


def _parse_measurements(lines: Sequence[bytes]) -> list[Fact]:
    return read_facts(line for line in lines if any(name in line for name in _MEASUREMENT_TYPES))
