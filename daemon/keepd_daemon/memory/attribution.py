"""Which conversation each row of the tool log and of the corrections queue came from.

Other tools read those files, so their format has no field for it. Instead the data directory has a file for
each day, with one line for each row: the hashes of the row and of the conversation's id.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.text.entry import content_id

# Older rows are attributed by their time and content, like those of 0.3.0.
RETENTION_DAYS = 366


def compute_hash(text: str) -> str:
    return content_id(text.strip())[:10]


def record_attributions(
    transaction: Transaction, home: Home, day: str, rows: Iterable[tuple[str, str]]
) -> None:
    """`rows` are pairs of a row's text and its conversation's id."""
    directory = _get_directory(home)
    path = directory / f"{day}.tsv"
    if not transaction.exists(path):
        oldest_day = (date.fromisoformat(day) - timedelta(RETENTION_DAYS)).isoformat()
        for name in list_names(directory):
            if name.endswith(".tsv") and name < oldest_day:
                transaction.delete(directory / name)
    lines = (f"{compute_hash(row)}\t{compute_hash(conversation_id)}\n" for row, conversation_id in rows)
    transaction.append(path, "".join(lines).encode())


def read_attributions(home: Home, day: str) -> dict[str, list[str]]:
    """Map the hash of each row to the conversation hash of each of its occurrences."""
    attributions = defaultdict(list)
    for line in (
        (read_bytes(_get_directory(home) / f"{day}.tsv") or b"").decode(errors="replace").splitlines()
    ):
        row_hash, _, conversation_hash = line.partition("\t")
        attributions[row_hash].append(conversation_hash)
    return dict(attributions)


def _get_directory(home: Home) -> StorePath:
    return home.data / "attributions-1"
