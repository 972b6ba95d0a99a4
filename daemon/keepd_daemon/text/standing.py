"""Whether an entry is in force. A decision record that is not keeps its status as a tag."""

from keepd_daemon.text.entry import Entry

STATUS_TAG = "status/"
NOT_IN_FORCE = "not-in-force"


def is_current(entry: Entry) -> bool:
    return not entry.superseded_by and NOT_IN_FORCE not in entry.tags


def retired_tags(status: str) -> tuple[str, str]:
    return STATUS_TAG + status, NOT_IN_FORCE
