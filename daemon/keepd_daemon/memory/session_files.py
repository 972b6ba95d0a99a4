"""Telling apart the kinds of file in `sessions/`, and finding the latest of each."""

import contextlib
import re
from collections.abc import Iterator
from itertools import islice

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, signature
from keepd_daemon.memory.snapshots import Snapshot, is_snapshot, parse_snapshot
from keepd_daemon.memory.working.clone_id import get_clone_id, parse_clone_id
from keepd_daemon.memory.working.files import ACTIVE_CONTEXT, PublicDocument, read_document
from keepd_daemon.memory.working.focus import Focus, read_focuses
from keepd_daemon.memory.working.summaries import LOOKED_AT_FOR_FOCUS, holds_focus
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import KeepdError

# Names start with the date, so the last ones by name hold the latest by time, even if there are thousands.
LOOKED_AT = 60

_SNAPSHOT_NAME = re.compile(r"\d{4}-\d\d-\d\d(-\d{4}(-\d+)?)?\.md")


def session_file_kind(path: StorePath, public: str) -> str:
    """A summary can be named like a snapshot, so the text has a say."""
    if path.name.endswith("-observations.md"):
        return "log"
    if path.name.endswith("-retro.md"):
        return "retro"
    return "snapshot" if _SNAPSHOT_NAME.fullmatch(path.name) and is_snapshot(public) else "summary"


def recent_snapshots(project: Project) -> Iterator[Snapshot]:
    """Most recently changed first."""
    for path, document in _recent(project, "snapshot", ""):
        if snapshot := parse_snapshot(path, document.text):
            yield snapshot


def recent_summaries(project: Project, suffix: str = "") -> Iterator[tuple[StorePath, PublicDocument]]:
    return _recent(project, "summary", suffix)


def saved_focuses(project: Project) -> list[Focus]:
    """Those that were saved in this clone, and the people's own text."""
    return [found for found in _focuses(project) if "@" not in found.owner]


def focuses_of_other_clones(project: Project) -> list[Focus]:
    return [found for found in _focuses(project) if "@" in found.owner]


def summaries_of_other_clones(project: Project) -> Iterator[tuple[StorePath, PublicDocument]]:
    return _recent(project, "summary", "", own=False)


def _focuses(project: Project) -> list[Focus]:
    """Those of the active context, but for any that a later sync had to put in its summary file."""
    texts = []
    with contextlib.suppress(KeepdError):  # `status` names the file
        texts.append(read_document(ACTIVE_CONTEXT.path_in(project)).text)
    latest = list(islice(recent_summaries(project), LOOKED_AT_FOR_FOCUS))
    return read_focuses(
        *texts,
        *(document.text for path, document in latest[::-1] if holds_focus(path, document)),
        clone=get_clone_id(project),
    )


def _recent(
    project: Project, kind: str, suffix: str, own: bool = True
) -> Iterator[tuple[StorePath, PublicDocument]]:
    dated, clones = [], ("", get_clone_id(project))
    for root in project.knowledge_roots:
        names = [
            name for name in list_names(root / "sessions") if _may_be(kind, name) and name.endswith(suffix)
        ]
        names = [name for name in names if (parse_clone_id(name) in clones) == own]
        for path in (root / "sessions" / name for name in names[-LOOKED_AT:]):
            if found := signature(path):
                dated.append((found.modified_ns, path.stem, path))
    for *_, path in sorted(dated, key=lambda item: item[:2], reverse=True):
        try:
            document = read_document(path)
        except KeepdError:
            continue
        if session_file_kind(path, document.text) == kind:
            yield path, document


def _may_be(kind: str, name: str) -> bool:
    if kind == "snapshot":
        return _SNAPSHOT_NAME.fullmatch(name) is not None
    return (
        name[:1].isdigit() and name.endswith(".md") and not name.endswith(("-observations.md", "-retro.md"))
    )
