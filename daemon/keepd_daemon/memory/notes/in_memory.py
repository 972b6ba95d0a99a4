"""The files of a memory that are no part of keepd's own layout."""

import os

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.memory.corrections import QUEUE_NAME
from keepd_daemon.memory.knowledge.paths import is_knowledge_file
from keepd_daemon.memory.notes.in_place import PlacedNote
from keepd_daemon.memory.working.adr import adr_number
from keepd_daemon.memory.working.files import WORKING_FILES
from keepd_daemon.projects.project import TEAM_RULES, MemoryRoots
from keepd_daemon.text.entry import Scope

OWN_FOLDERS = ("sessions", "archive", "entries", TEAM_RULES)
_OWN_FILES = {QUEUE_NAME, "decisions/index.md", *(f"{file.name}.md" for file in WORKING_FILES)}


def is_foreign(path: StorePath) -> bool:
    relative = path.relative.lower()
    own = relative in _OWN_FILES or relative.partition("/")[0] in OWN_FOLDERS
    return not (own or is_knowledge_file(path) or adr_number(path) is not None)


def note_in_memory(roots: MemoryRoots, path: StorePath) -> PlacedNote:
    name = os.path.relpath(path, roots.checkout)
    name = path.location if name.startswith("../") else f"~/{name}" if roots.scope == Scope.GLOBAL else name
    return PlacedNote(path, roots.scope, name, in_memory=True)
