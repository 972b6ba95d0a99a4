"""For someone looking through history: what it can be narrowed to, and the turn behind an entry."""

import os
from typing import TYPE_CHECKING

from keepd_daemon.entries.origins import Noted
from keepd_daemon.history.archive import file_name
from keepd_daemon.history.finding import Selection
from keepd_daemon.projects.lookup import get_project_path
from keepd_daemon.projects.project import Project
from keepd_protocol.history import Among
from keepd_protocol.overview import HistoryOutline, Origin

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

CONVERSATIONS_FOR_BRANCHES = 100
# It steps through the index from one project to the next, where DISTINCT would read every row.
_PROJECTS = """
WITH RECURSIVE each(project_id) AS (
    SELECT min(repository) FROM conversations
    UNION ALL
    SELECT (SELECT min(repository) FROM conversations WHERE repository > project_id)
    FROM each WHERE project_id NOTNULL)
SELECT project_id FROM each
WHERE EXISTS (SELECT 1 FROM conversations WHERE repository = project_id AND +listed)
"""


def outline(project: Project, everywhere: bool, cache: Cache) -> HistoryOutline:
    latest = Selection(cache.catalog, project, Among(all_projects=everywhere)).records(
        CONVERSATIONS_FOR_BRANCHES
    )
    branches = dict.fromkeys(record.branch for record in latest if record.branch)
    paths = {get_project_path(project, project_id, "") for project_id in cache.catalog.column(_PROJECTS)}
    return HistoryOutline(sorted(filter(os.path.isdir, paths)), list(branches))


def origin(noted: Noted, cache: Cache) -> Origin | None:
    record = cache.catalog.named(file_name(noted.conversation))
    if not (record and record.listed):
        return None
    asked = "SELECT max(turn) FROM turns WHERE number = ? AND time <= ?"
    (under_way,) = cache.catalog.column(asked, record.number, noted.time)
    return Origin(noted.conversation, noted.turn or under_way or 1, record.title)
