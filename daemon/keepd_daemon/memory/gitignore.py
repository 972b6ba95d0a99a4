"""Keeping what keepd captures out of git."""

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction

_PERSONAL_FILES = (
    "/sessions/????-??-??-[0-9][0-9][0-9][0-9].md",
    "/sessions/????-??-??-[0-9][0-9][0-9][0-9]-[0-9]*.md",
    "/sessions/*-observations.md",
    "/corrections-queue.md",
    "/.handoffs/",
    "/.last-sync",
    ".*.keepd-tmp",
)


def ignore_personal_files(transaction: Transaction, root: StorePath) -> None:
    """Call this before staging the file itself, so that git never sees it unignored."""

    def edit(text: str) -> str:
        # A file of keepd's own making ignores itself, so a hook leaves `git status` as it was.
        text = text or "# Personal files that keepd writes\n/.gitignore\n"
        present = {line.strip() for line in text.split("\n")}
        missing = [pattern for pattern in _PERSONAL_FILES if pattern not in present]
        return "\n".join([text.removesuffix("\n"), *missing, ""]) if missing else text

    transaction.edit_text(root / ".gitignore", edit)
