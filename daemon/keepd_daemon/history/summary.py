"""What `status` and an import need to know of the archive, from the catalog or without it."""

import re
from typing import TYPE_CHECKING

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.history.archive import Progress, decoded, file_names, header_of
from keepd_daemon.history.finding import Selection
from keepd_daemon.history.retention import find_restorable
from keepd_daemon.hook_priority import give_way
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import Among
from keepd_protocol.project import Problem

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

_PROGRESS_ROW = re.compile(rb'\{"kind":"progress".*')
_LISTED_ROW = re.compile(rb'\n\{"kind":"(?!(?:progress|erased|origin|title|gap)")')


class ArchiveSummary(Struct):
    conversation_count: int = 0
    progress: dict[str, Progress] = {}  # by transcript path, except for `restorable_ids`
    restorable_ids: set[str] = set()


def summarize_catalog(project: Project, all_projects: bool, cache: Cache) -> ArchiveSummary:
    progress, restorable = cache.catalog.progress(), find_restorable(project, cache)
    for paths in restorable.values():
        for path in paths:
            del progress[path]
    numbers = Selection(cache.catalog, project, Among(all_projects=all_projects)).numbers()
    return ArchiveSummary(len(numbers), progress, set(restorable))


def summarize_files(project: Project, all_projects: bool, archive: StorePath) -> ArchiveSummary:
    """For when the catalog is busy. It decodes only headers and progress rows."""
    summary = ArchiveSummary()
    for name in file_names(archive):
        give_way()
        try:
            content = read_bytes(archive / name) or b""
            header = header_of(archive / name, content.partition(b"\n")[0])
        except KeepdError:
            continue
        if (all_projects or header.repository == project.id) and _LISTED_ROW.search(content):
            summary.conversation_count += 1
        rows = decoded(_PROGRESS_ROW.findall(content))
        summary.progress |= {row.progress.transcript: row.progress for row, _ in rows if row and row.progress}
    return summary


def list_archive_problems(cache: Cache) -> list[Problem]:
    return [Problem(error.message, error.remedy) for error in cache.unreadable.values()] + [
        Problem(f"{cache.archive / name} has lines that cannot be read: {count}.", "Repair or delete them.")
        for name, count in cache.catalog.rows("SELECT name, damaged FROM conversations WHERE damaged")
    ]
