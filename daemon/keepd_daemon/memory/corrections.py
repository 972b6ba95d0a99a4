"""`corrections-queue.md`: prompts that corrected the agent, waiting to be routed or rejected."""

import contextlib
import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import append_text
from keepd_daemon.memory.attribution import record_attributions
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.memory.working.files import read_document
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.record import ProjectRecord, update_record
from keepd_daemon.text.cleaning import table_cell
from keepd_daemon.text.dates import now
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import public_lines
from keepd_protocol.context import Correction
from keepd_protocol.errors import KeepdError

QUEUE_NAME = "corrections-queue.md"
MAX_QUOTED_CHARACTERS = 200
MAX_HANDLED = 50
_OPENING = "# Corrections Queue\n<!-- Written by keepd when a prompt corrects the agent -->\n\n"
_ROW = re.compile(r'\s*[-*] \*\*([^*]+)\*\* \| (correction|friction) \| "(.*)" \| ref:.*', re.I)


def queue_correction(
    transaction: Transaction, project: Project, conversation_id: str, kind: str, text: str
) -> None:
    """`text` is already filtered and masked."""
    quoted = table_cell(text[:MAX_QUOTED_CHARACTERS]).replace('"', '\\"')
    row = f'- **{now()}** | {kind} | "{quoted}" | ref: previous assistant message\n'
    ignore_personal_files(transaction, project.logs)
    append_text(transaction, project.logs / QUEUE_NAME, row, _OPENING)
    if correction := _parse(row.rstrip()):
        record_attributions(
            transaction, project.home, correction.time[:10], [(correction.id, conversation_id)]
        )


def queued_corrections(project: Project) -> list[Correction]:
    lines = []
    for path in _queues(project):
        with contextlib.suppress(KeepdError):  # `status` names the file
            lines += read_document(path).text.split("\n")
    return [correction for line in lines if (correction := _parse(line))]


def _queues(project: Project) -> list[StorePath]:
    """Some are queued in the personal folder while git has stashed the others, or after `init --team`."""
    roots = dict.fromkeys([project.logs, project.personal, project.memory])
    return [path for root in roots if (path := root / QUEUE_NAME).exists()]


def remove_corrections(transaction: Transaction, project: Project, ids: set[str]) -> bool:
    def edit(path: StorePath, text: str) -> str:
        require_merged(path, text)
        return without_corrections(lambda correction: correction.id in ids, text)

    def keep(record: ProjectRecord) -> ProjectRecord:
        return replace(record, handled_corrections=[*record.handled_corrections, *handled][-MAX_HANDLED:])

    handled = [queued for queued in queued_corrections(project) if queued.id in ids]
    if handled:
        for path in _queues(project):
            transaction.edit_text(path, partial(edit, path))
        update_record(transaction, project, keep)
    return bool(handled)


def without_corrections(is_dropped: Callable[[Correction], bool], text: str) -> str:
    pairs = zip(text.split("\n"), public_lines(text), strict=True)
    dropped = (line == public and (row := _parse(line)) and is_dropped(row) for line, public in pairs)
    return "\n".join(line for line, gone in zip(text.split("\n"), dropped, strict=True) if not gone)


def ignored_phrases(project: Project) -> list[str]:
    """The lines of `.correction-ignore`. Raises KeepdError."""
    files = (
        read_text(StorePath.at(folder) / ".correction-ignore") for folder in {project.worktree, project.base}
    )
    return [line for file in files if file for line in file.text.split("\n")]


def _parse(line: str) -> Correction | None:
    row = _ROW.fullmatch(line)
    if row is None:
        return None
    text = row[3].replace('\\"', '"').replace("\\|", "|")
    return Correction(content_id(row[1], text)[:8], row[1], row[2].lower(), text)
