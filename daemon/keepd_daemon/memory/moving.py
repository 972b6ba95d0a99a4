"""Moving the files of a memory to another folder. Each keeps its name, and so its entries keep their ids."""

import os
from collections.abc import Iterator

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge.id_resolver import EntryIdResolver
from keepd_daemon.memory.knowledge.paths import is_knowledge_file
from keepd_daemon.memory.working.files import WORKING_FILES
from keepd_daemon.projects.project import CONFIG_NAME, MARK_NAME
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import unclosed_line

_JOINABLE = (*(f"{file.name}.md" for file in WORKING_FILES), "corrections-queue.md")


def files_in(path: StorePath) -> Iterator[StorePath]:
    """Hidden ones and links too."""
    if path.is_dir() and not os.path.islink(path):
        for name in list_names(path):
            yield from files_in(path / name)
    elif path.exists() and path.name != ".gitignore":
        yield path


def move(
    transaction: Transaction, path: StorePath, root: StorePath, id_resolver: EntryIdResolver
) -> StorePath | None:
    """Returns where it went, or None if it stays: a link, or one that both folders have."""
    if os.path.islink(path):
        return None
    data, target = transaction.read(path) or b"", root.join(path.relative)
    if transaction.read(target) in (None, data) or path.name == MARK_NAME:
        transaction.write(target, data)
    elif path.name == CONFIG_NAME:
        return None
    elif not _joined(transaction, path, target):
        stem, suffix = os.path.splitext(path.relative)
        names = (root.join(f"{stem}-{number}{suffix}") for number in range(2, 10_000))
        if is_knowledge_file(path):  # under another name it would no longer be one
            return None
        target = next(name for name in names if not transaction.exists(name))
        transaction.write(target, data)
    if is_knowledge_file(path):
        id_resolver.copy_fingerprints(transaction, path, target)
    transaction.delete(path)
    return target


def _joined(transaction: Transaction, path: StorePath, target: StorePath) -> bool:
    """Front matter and an open tag reach over a whole file, so files with either are kept apart."""
    if not (is_knowledge_file(path) or path.relative.lower() in _JOINABLE):
        return False
    texts = [file.text for one in (target, path) if (file := transaction.read_text(one))]
    if any(find_front_matter(text) or unclosed_line(text) for text in texts):
        return False
    first, _, rest = texts[1].partition("\n")
    added = rest if first.startswith("# ") else texts[1]
    transaction.edit_text(target, lambda text: f"{text.rstrip()}\n\n{added.strip()}\n")
    return True
