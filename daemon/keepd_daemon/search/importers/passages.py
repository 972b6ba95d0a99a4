"""A memory bank's sections in keepd's working files. Each stands between two marks, and is replaced whole."""

import re

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.notes.page import Part
from keepd_daemon.memory.working.document import Document
from keepd_daemon.memory.working.files import WORKING_FILES
from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers.notes import Found
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import Scope, content_id
from keepd_daemon.text.fences import unfenced_lines, with_fence_closed
from keepd_daemon.text.markdown import heading_of, inert, without_comments
from keepd_protocol.plain_text import printable

_FILES = {file.name: file for file in WORKING_FILES}


def working_path(project: Project, part: Part) -> StorePath:
    return _FILES[part.working_file].path_in(project)


def was_forgotten(forgotten: Forgotten, project: Project, part: Part) -> bool:
    name = working_path(project, part).relative
    return forgotten.bars(content_id(Scope.PROJECT, "context", name, _title(part), "1"))


def write_passage(transaction: Transaction, project: Project, found: Found, part: Part) -> bool:
    """False if it is as it was last imported, whatever has been done to it here since."""
    path, name = working_path(project, part), content_id(found.note.source)
    opening = f"<!-- imported {name} {content_id(found.note.body)} -->"
    closing = f"<!-- imported {name} end -->"
    earlier = re.compile(rf"<!-- imported {name} \w{{12}} -->\n.*?{closing}\n?", re.S)

    def change(text: str) -> str:
        if opening in text:
            return text
        document = Document(path, earlier.sub("", text) or _FILES[part.working_file].template())
        document.add_lines(_title(part), [opening, *_as_lines(found.note.body), closing])
        return document.text

    return bool(transaction.edit_text(path, change))


def _title(part: Part) -> str:
    return one_line(inert(part.section))


def _as_lines(body: str) -> list[str]:
    """Subheadings and code stay as they are. Nothing can end the section."""
    lines = with_fence_closed(without_comments(printable(body))).replace("<!--", "&lt;!--").split("\n")
    for index, line in list(unfenced_lines(lines)):
        if heading := heading_of(line):
            lines[index] = f"{'#' * max(3, heading[0])} {heading[1]}"
        elif not line.lstrip().startswith(("```", "~~~")):
            lines[index] = "" if line.strip() == "---" else inert(line)
    return lines
