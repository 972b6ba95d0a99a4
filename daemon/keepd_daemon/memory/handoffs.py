"""Pending handoffs in `.handoffs/`: written as context fills, and given to the next conversation once."""

import time

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.memory.working.files import read_document
from keepd_daemon.projects.git_facts import Changes
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured
from keepd_daemon.text.front_matter import find_front_matter, format_value, read_fields
from keepd_daemon.text.markdown import inert
from keepd_protocol.errors import KeepdError

_PENDING = ".pending-handoff-"
_TAKEN = ".last-handoff-"


class PendingHandoff(Struct, frozen=True):
    path: StorePath
    owner: str
    generated: int
    text: str


def write_handoff(
    transaction: Transaction,
    project: Project,
    owner: str,
    percent: int,
    ttl: int,
    focus: str,
    changes: Changes,
) -> None:
    fields: dict[str, bool | int | str] = {
        "generated": int(time.time()),
        "previous_session": owner,
        "context_pct": percent,
        "branch": captured(project.branch(), 200),
        "dirty": changes.total > 0,
        "ttl": ttl,
    }
    front_matter = [f"{key}: {format_value(value)}" for key, value in fields.items()]
    diff = [f"- {inert(captured(line, 200))}" for line in changes.lines[:40]]
    body = ["# Pending Handoff", "", "## Focus", inert(focus), "", "## Uncommitted changes", *diff]
    ignore_personal_files(transaction, project.logs)
    text = "\n".join(["---", *front_matter, "---", *body, ""])
    transaction.write(project.logs / ".handoffs" / f"{_PENDING}{owner}.md", text.encode())


def pending_handoffs(project: Project, default_ttl: int) -> list[PendingHandoff]:
    """Those that have not expired, newest first."""
    folder = project.logs / ".handoffs"
    found = (_read(folder / name, default_ttl) for name in list_names(folder) if name.startswith(_PENDING))
    return sorted(filter(None, found), key=lambda handoff: handoff.generated, reverse=True)


def mark_taken(transaction: Transaction, handoff: PendingHandoff, project: Project) -> None:
    if (data := transaction.read(handoff.path)) is not None:
        ignore_personal_files(transaction, project.logs)
        transaction.write(project.logs / ".handoffs" / handoff.path.name.replace(_PENDING, _TAKEN, 1), data)
        transaction.delete(handoff.path)


def _read(path: StorePath, default_ttl: int) -> PendingHandoff | None:
    try:
        text = read_document(path).text
        fields = {key: str(field.value()) for key, field in read_fields(text).items()}
        generated, ttl = int(fields["generated"]), int(fields.get("ttl", default_ttl))
    except KeepdError, KeyError, ValueError:
        return None
    front_matter = find_front_matter(text)
    if front_matter is None or time.time() > generated + ttl:
        return None
    body = text[front_matter.body_start :].strip().removeprefix("# Pending Handoff").strip()
    return PendingHandoff(path, path.stem.removeprefix(_PENDING), generated, body)
