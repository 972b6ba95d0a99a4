"""What was said in an archived conversation, for checking a proposal's excerpt."""

from collections.abc import Iterator

from keepd_daemon.history.archive import archive_folder, decoded, file_name, file_names
from keepd_daemon.hosts.transcripts.files import opened
from keepd_daemon.projects.home import Home
from keepd_protocol.history import HistoryItem


def archived_items(home: Home, conversation: str) -> Iterator[HistoryItem]:
    """By its id or a unique prefix. It reads the file and not the index, since a hook may ask."""
    folder, name = archive_folder(home), file_name(conversation)
    exact = (folder / name).exists()
    names = [name] if exact else [each for each in file_names(folder) if each.startswith(conversation)]
    if conversation and len(names) == 1:
        with opened((folder / names[0]).location) as file:
            yield from (row for row, _ in decoded(file) if row and row.turn)
