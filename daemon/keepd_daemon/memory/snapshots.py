"""Snapshots: `sessions/YYYY-MM-DD-HHMM.md`, one for each conversation, opening with the two CKS lines."""

import re
import time
from functools import lru_cache
from itertools import count

from msgspec import Struct

from keepd_daemon.conversations.state import Activity
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import get_project_eraser
from keepd_daemon.memory.digest import Digest, digest_of, read_digest
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.projects.git_facts import Changes
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured, one_line
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.markdown import inert
from keepd_daemon.text.ownership import fingerprint, foreign_lines
from keepd_daemon.text.privacy import is_private_file, private_line_ranges, public_file
from keepd_protocol.errors import KeepdError

MAX_LISTED_CHANGES = 30
PULLED_NOTE = "Pulled from the remote; it may be another machine's work."

_HEADING = re.compile(r"^[^\S\n]*##\s*(Session\b.*)", re.M | re.I)
_BRANCH = re.compile(r"Branch: ?([^|]{0,255}?) ?\|", re.I)
_MARKER = re.compile(r"^<!-- keepd: snapshot (\S+) ([0-9a-f.]*) -->\n?", re.M)
_NOTES = "### Notes"


class Snapshot(Struct, frozen=True):
    """One as read back, keepd's or CKS's."""

    path: StorePath
    owner: str  # empty for CKS's
    branch: str
    headline: list[str]
    details: str

    @property
    def digest(self) -> Digest:
        return read_digest(self.details)


def write_snapshot(
    transaction: Transaction,
    project: Project,
    owner: str,
    started_at: float,
    activity: Activity,
    commits: int,
    changes: Changes,
) -> StorePath:
    headline = _headline(project, commits, changes)
    details = digest_of(activity, _changed(changes)).lines()
    if eraser := get_project_eraser(project):
        details = list(map(eraser.erase, details))
    marker = f"<!-- keepd: snapshot {owner} {fingerprint([*headline, *details, _NOTES])} -->"

    def edit(text: str) -> str:
        if is_private_file(text):
            return text
        notes = _people_wrote(text)
        return "\n".join([*headline, *details, "", marker, *(["", _NOTES, *notes] if notes else []), ""])

    path = _own_path(transaction, project.snapshots / "sessions", owner, started_at)
    ignore_personal_files(transaction, project.snapshots)
    transaction.edit_text(path, edit)
    return path


def is_snapshot(public: str) -> bool:
    return bool(_HEADING.search(public))


def list_snapshot_owners(text: str) -> list[str]:
    return [owner for owner, _ in _MARKER.findall(text)]


@lru_cache(maxsize=32)
def parse_snapshot(path: StorePath, public: str) -> Snapshot | None:
    """Of a daily file, its last block."""
    headings = list(_HEADING.finditer(public))
    if not headings:
        return None
    marker = _MARKER.search(public)
    heading = headings[0 if marker else -1]
    rest = _MARKER.sub("", public[heading.end() :]).replace(": ** ", ": ").strip()
    second, _, details = rest.partition("\n")
    branch = _BRANCH.search(one_line(f"{heading[1]} {second}"))
    return Snapshot(
        path, marker[1] if marker else "", branch[1] if branch else "", [heading[1], second], details.strip()
    )


def _own_path(transaction: Transaction, folder: StorePath, owner: str, started_at: float) -> StorePath:
    stem = time.strftime("%Y-%m-%d-%H%M", time.localtime(started_at))
    for name in list_names(folder):
        if name.startswith(stem) and _owner_of(transaction, folder / name) == owner:
            return folder / name
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(folder / name for name in names if not transaction.exists(folder / name))


def _owner_of(transaction: Transaction, path: StorePath) -> str:
    """Nobody's while it holds a merge conflict, so that its conversation starts another file."""
    try:
        file = transaction.read_text(path)
    except KeepdError:
        return ""
    marker = _MARKER.search(file.text) if file and not conflict_line(file.text) else None
    return marker[1] if marker else ""


def _people_wrote(text: str) -> list[str]:
    marker = _MARKER.search(text)
    text = _MARKER.sub("", text)
    hidden = {index for span in private_line_ranges(text) for index in span}
    return foreign_lines(text.split("\n"), marker[2], hidden) if marker else []


def _headline(project: Project, commits: int, changes: Changes) -> list[str]:
    plan = _plan_state(project)
    return [
        f"## Session {time.strftime('%H:%M')} — Branch: {_line(project.branch())}"
        f" | Phase: {_plan_value(plan, 'Active Phase')} | Commits: {commits}"
        f" | Uncommitted: {changes.total} files",
        f"Next: {_plan_value(plan, 'Next Action')}",
    ]


def _changed(changes: Changes) -> list[str]:
    listed = [_line(line) for line in changes.lines[:MAX_LISTED_CHANGES]]
    return [*listed, f"and {changes.total - len(listed)} more"] if changes.total > len(listed) else listed


def _plan_state(project: Project) -> str:
    try:
        file = read_text(StorePath.at(project.worktree) / ".prd" / "PRD-STATE.md", limit=1024 * 1024)
    except KeepdError:
        return ""
    return public_file(file.text).replace("*", "") if file else ""


def _plan_value(plan: str, label: str) -> str:
    match = re.search(rf"{label}:(.*)", plan, re.I)
    return (_line(match[1]) if match else "") or "—"


def _line(text: str) -> str:
    return one_line(inert(captured(text, 300)))
