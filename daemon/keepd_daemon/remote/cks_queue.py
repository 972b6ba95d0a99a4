"""CKS's `sync-queue/`: the bodies of uploads that failed, each an unfiltered copy of one file."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, read_text, unreadable
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.files import kind_of, or_left_out
from keepd_daemon.remote.snapshots import is_snapshot_slot
from keepd_daemon.remote.table import Slot
from keepd_daemon.remote.target import Target
from keepd_protocol.project import Problem

# A briefing waits for the check. A push takes the oldest first, so those that it leaves end up among these.
_CHECKED_UPLOADS = 20


class Upload(Struct, frozen=True):
    org_id: str
    project_id: str
    memory_type: str
    key: str
    content: str
    agent_id: str | None = None

    @property
    def slot(self) -> Slot:
        return Slot(self.memory_type, self.agent_id or None, self.key)


def queue_paths(project: Project) -> list[StorePath]:
    """Oldest first."""
    if project.control_plane is None:
        return []
    folder = project.control_plane / "sync-queue"
    return [folder / name for name in list_names(folder) if name.endswith(".json") and name[0] != "."]


def queue_problems(paths: list[StorePath], target: Target | None) -> Iterator[Problem]:
    """What a push would drain, and what it would leave."""
    stuck: list[Problem] = []
    if target:
        for path in paths[:_CHECKED_UPLOADS]:
            with or_left_out(stuck):
                read_upload(path, target)
    if waiting := len(paths) - len(stuck):
        remedy = "`keepd remote push` drains it" + ("." if target else ", once a remote is in effect.")
        yield Problem(f"CKS's sync queue holds {waiting} item{'s' * (waiting != 1)}.", remedy)
    yield from stuck


def read_upload(path: StorePath, target: Target) -> Upload | None:
    """None for an empty file. Raises KeepdError for one that is not this remote's to take."""
    file = read_text(path)
    if file is None or not file.text.strip():
        return None
    try:
        upload = msgspec.json.decode(file.text, type=Upload)
    except ValueError, RecursionError:
        raise unreadable(path, "is not a queued upload", "Repair or delete it.") from None
    if (upload.org_id, upload.project_id) != (target.org_id, target.project_id):
        raise unreadable(path, "was queued for another org_id or project_id", "Correct or delete it.")
    if not (kind_of(upload.slot) or is_snapshot_slot(upload.slot)):
        raise unreadable(path, "names no file of a knowledge base", "Delete it.")
    return upload
