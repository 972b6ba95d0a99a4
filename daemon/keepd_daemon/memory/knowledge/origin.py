"""The branch and commit on which an entry is written."""

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.project import Layout, MemoryRoots, Project
from keepd_daemon.projects.repository import Repository
from keepd_daemon.text.entry import Entry, Origin


def get_entry_origin(
    transaction: Transaction, roots: MemoryRoots, entry_id: str, for_me: bool = False
) -> Origin | None:
    """Return None outside a git repository, and before its first commit."""
    repository = roots.repository if isinstance(roots, Project) else None
    if repository is None:
        return None
    if not (head := transaction.once(("head", repository), lambda: _read_head(repository))):
        return None
    branch, commit = head
    apart = for_me or roots.layout is Layout.PRIVATE or roots.checkout != repository.worktree
    return Origin(entry_id, branch, commit, apart and bool(branch))


def get_imported_origin(entry: Entry) -> Origin:
    """An entry from another copy did not arrive with its branch."""
    return replace(entry.origin, id=entry.id, apart=bool(entry.branch))


def _read_head(repository: Repository) -> tuple[str, str] | None:
    if not repository.has_commit():
        return None
    branch = repository.branch()
    return branch, repository.own_commit(branch)
