"""Turns that Codex's `/import` copied from another host. They precede a thread's own turns."""

from collections.abc import Iterable

from keepd_daemon.hosts.transcripts.files import first_rows

IMPORTED_TURN_PREFIX = "external-import-turn-"
_IMPORTED_TURN_FIELD = f'"turn_id":"{IMPORTED_TURN_PREFIX}'.encode()
_TURN_BOUNDARIES = (b'"type":"task_started"', b'"type":"task_complete"')
_SEARCHED_BYTES = 512
_SEARCHED_ROWS = 10


def has_imported_turns(path: str) -> bool:
    return starts_with_imported_turn(first_rows(path, _SEARCHED_ROWS))


def starts_with_imported_turn(lines: Iterable[bytes]) -> bool:
    """Return whether the first turn that starts or ends in `lines` is imported."""
    for line in lines:
        prefix = line[:_SEARCHED_BYTES]
        if any(boundary in prefix for boundary in _TURN_BOUNDARIES):
            return _IMPORTED_TURN_FIELD in line
    return False
