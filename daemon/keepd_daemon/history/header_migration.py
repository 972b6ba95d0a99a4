"""Adds the project id to archive headers, in which 0.3.0 stored a path and at most a marker token."""

import contextlib
from functools import partial
from itertools import batched

from msgspec.structs import replace

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.history.archive import Header, archive_folder, encoded, file_names, header_of
from keepd_daemon.hosts.transcripts.files import opened
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.lookup import migrate_project_key
from keepd_daemon.projects.project import Project, create_home_project
from keepd_protocol.errors import KeepdError

FILES_PER_COMMIT = 50
_MAX_HEADER_BYTES = 64 * 1024


def migrate_header_ids(home: Home) -> MigrationPlans:
    directory = archive_folder(home)
    for names in batched(file_names(directory), FILES_PER_COMMIT, strict=False):
        yield partial(_migrate_files, create_home_project(home), [directory / name for name in names])


def _migrate_files(asker: Project, paths: list[StorePath], transaction: Transaction) -> None:
    for path in paths:
        header = _read_header(path)
        if header and header.project:
            key = (header.project, header.repository)
            project_id = transaction.once(key, partial(migrate_project_key, transaction, asker, *key))
            if not header.repository:
                rows = (transaction.read(path) or b"").partition(b"\n")[2]
                transaction.write(path, encoded([replace(header, repository=project_id)]) + rows)


def _read_header(path: StorePath) -> Header | None:
    """Return None for an unreadable file, which `status` reports."""
    with contextlib.suppress(KeepdError, OSError), opened(path.location) as file:
        return header_of(path, file.readline(_MAX_HEADER_BYTES))
    return None
