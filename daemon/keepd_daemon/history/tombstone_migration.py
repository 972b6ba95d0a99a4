"""Gives a tombstone to each conversation that 0.3.0 marked as forgotten in its archive header."""

import contextlib
from functools import partial

import msgspec
from msgspec import Struct

from keepd_daemon.disk.migrations import MigrationPlans
from keepd_daemon.entries.tombstones import add_conversation_tombstones
from keepd_daemon.history.archive import archive_folder, file_names
from keepd_daemon.hosts.transcripts.files import opened
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import create_home_project

_MAX_HEADER_BYTES = 64 * 1024


class _LegacyHeader(Struct):
    conversation: str
    forgotten: bool = False


def migrate_forgotten_headers(home: Home) -> MigrationPlans:
    directory, forgotten_ids = archive_folder(home), []
    names = file_names(directory)
    for name in names:
        # `status` reports an unreadable file.
        with contextlib.suppress(OSError, ValueError, RecursionError), opened(f"{directory}/{name}") as file:
            header = msgspec.json.decode(file.readline(_MAX_HEADER_BYTES), type=_LegacyHeader)
            if header.forgotten:
                forgotten_ids.append(header.conversation)
    if names:
        yield partial(
            add_conversation_tombstones, project=create_home_project(home), conversation_ids=forgotten_ids
        )
