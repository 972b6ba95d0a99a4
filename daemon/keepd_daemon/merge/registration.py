"""Registering the driver in a clone's `.git/config` and `.git/info/attributes`.

Both files are written in the transaction of the change that needs them, without running git. The driver is
therefore registered when that change is acknowledged, and later changes cost one `stat` for each file.
"""

import contextlib
import os
import re
from collections.abc import Callable
from functools import partial

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.merge.attributes import ATTRIBUTES_NAME, DRIVER_NAME, quote_value, update_local_attributes
from keepd_daemon.merge.command import DRIVER_MODULE, build_driver_command
from keepd_daemon.projects.project import Layout, Project
from keepd_protocol.errors import KeepdError

_SECTION = re.compile(rf'^[ \t]*\[(?i:merge) "{DRIVER_NAME}"\].*(?:\n(?![ \t]*\[).*)*', re.M)
_DRIVER_LINE = re.compile(r"^[ \t]*driver[ \t]*=.*", re.M | re.I)

# By git directory: the input files, as they were when the registration was last found to be current.
_verified: dict[str, dict[str, Signature | None]] = {}


def with_registration[T](plan: Plan[T], project: Project) -> Plan[T]:
    """Return `plan` followed by `register_on_write`, for a commit that bypasses `Call.commit`."""

    def run_plan(transaction: Transaction) -> T:
        result = plan(transaction)
        register_on_write(transaction, project)
        return result

    return run_plan


def register_on_write(transaction: Transaction, project: Project) -> None:
    """Register the driver if `transaction` changes a file of the memory in the working tree."""
    with contextlib.suppress(KeepdError):  # the memory is an untrusted symlink, so this write is elsewhere
        if transaction.once(("merge driver", project.worktree), partial(_needs_verification, project)):
            paths = [operation.path for operation in transaction.operations]
            if any(is_within(path, root.root) for root in list_tracked_roots(project) for path in paths):
                register_driver(transaction, project)


def register_driver(transaction: Transaction, project: Project) -> bool:
    """Return whether anything changed. An unwritable git directory is skipped, and is not an error."""
    roots = list_tracked_roots(project)
    if not (project.repository and roots):
        return False
    signatures = _read_signatures(project)
    git_directory = StorePath.at(project.repository.common_dir)
    if (git_directory / "config.lock").exists():  # git is about to replace the file
        return False

    def write_files(transaction: Transaction) -> bool:
        committed = {
            os.path.relpath(root, project.checkout): _read_attributes(transaction, root / ATTRIBUTES_NAME)
            for root in roots
        }
        update_attributes = partial(update_local_attributes, committed=committed)
        has_new_config = _edit_file(transaction, git_directory / "config", _update_config)
        return (
            _edit_file(transaction, git_directory / "info" / "attributes", update_attributes)
            or has_new_config
        )

    is_changed = transaction.attempt(write_files, [])
    if is_changed is False:
        transaction.on_commit(partial(_verified.__setitem__, str(project.repository.common_dir), signatures))
    return bool(is_changed)


def list_tracked_roots(project: Project) -> list[StorePath]:
    """Return the memory directories inside the repository. A private memory has none."""
    if project.repository is None or project.layout is Layout.PRIVATE or project.base == project.home.path:
        return []
    return [
        root for root in project.shared_roots if not root.private and is_within(root.root, project.checkout)
    ]


def _needs_verification(project: Project) -> bool:
    repository = project.repository
    return repository is not None and _verified.get(str(repository.common_dir)) != _read_signatures(project)


def _read_signatures(project: Project) -> dict[str, Signature | None]:
    assert project.repository
    paths = [f"{project.repository.common_dir}/{name}" for name in ("config", "info/attributes")]
    paths += [f"{root}/{ATTRIBUTES_NAME}" for root in list_tracked_roots(project)]
    return {path: signature(path) for path in paths}


def _update_config(text: str) -> str:
    """Return the git configuration `text` with the current command. A command set by the user is kept."""
    driver_line = f"\tdriver = {quote_value(build_driver_command())}"
    for section in _SECTION.finditer(text):
        if match := _DRIVER_LINE.search(text, *section.span()):
            is_ours = f" -m {DRIVER_MODULE} " in match[0]
            return text[: match.start()] + driver_line + text[match.end() :] if is_ours else text
    separator = "\n" if text and not text.endswith("\n") else ""
    return f'{text}{separator}[merge "{DRIVER_NAME}"]\n\tname = keepd merge by entry\n{driver_line}\n'


def _read_attributes(transaction: Transaction, path: StorePath) -> str:
    """Git ignores a `.gitattributes` that is a symlink."""
    return "" if os.path.islink(path) else _read_text(transaction, path)


def _read_text(transaction: Transaction, path: StorePath) -> str:
    """Git's files are bytes in no particular encoding."""
    return os.fsdecode(transaction.read(path) or b"")


def _edit_file(transaction: Transaction, path: StorePath, edit: Callable[[str], str]) -> bool:
    text = _read_text(transaction, path)
    if (edited := edit(text)) != text:
        transaction.write(path, os.fsencode(edited))
        transaction.verbatim_paths.add(path.location)
    return edited != text
