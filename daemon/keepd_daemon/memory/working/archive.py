"""`archive/YYYY-MM.md`: where the older items of a list of recent things go. Search still finds them."""

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.working.document import Document, edit_document
from keepd_daemon.memory.working.files import WorkingFile
from keepd_daemon.text.dates import today

# Far apart, so that a list under version control is seldom rearranged.
MAX_RECENT_ITEMS = 100
ITEMS_THAT_STAY = 50


def archive_older_items(
    transaction: Transaction, memory: StorePath, file: WorkingFile, title: str, just_given: list[str]
) -> list[StorePath]:
    """What was just given stays, or repeating that sync would add it again."""
    month = today()[:7]
    moved: list[str] = []

    def take(document: Document) -> None:
        if document.count_items(title) > MAX_RECENT_ITEMS:
            moved.extend(document.take_older_items(title, ITEMS_THAT_STAY, but_for=just_given))

    if not edit_document(transaction, file.path(memory), file.template(), take):
        return []
    path = memory / "archive" / f"{month}.md"
    edit_document(transaction, path, f"# Archive {month}\n", lambda archive: archive.add_lines(title, moved))
    return [path]
