"""Public and repo memories, and a repository's skills, as stores."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import partial

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.rewording import with_private_parts
from keepd_daemon.entries.store import (
    ChangeSource,
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
    Subject,
    list_conflicts,
)
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.erasure.participant import (
    Copy,
    ErasureParticipant,
    list_collection_copies,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import in_user_store
from keepd_daemon.review.memories.folder import SCOPES, MemoryFolder, index_path, memory_folders
from keepd_daemon.review.memories.format import index_lines, parse_memory, with_index_line
from keepd_daemon.review.memories.skills import skill_entries, skill_folders
from keepd_daemon.review.memories.team import rule_entries, rules_folder
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.entry import Entry, Scope, Trust
from keepd_daemon.text.front_matter import find_front_matter, format_value, set_field
from keepd_daemon.text.privacy import public_file, public_text
from keepd_protocol.changes import MEMORY
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

_DESCRIPTION_CHARACTERS = 1000


class MemoriesStore(EntryEditor, ErasureParticipant, ChangeSource, StatusCheck):
    purge_leaves_blank = False
    names_files_by_title = True

    def collections(self, project: Project) -> Iterator[Collection]:
        for scope in SCOPES:
            with contextlib.suppress(KeepdError):  # `list_problems` reports it
                memories = MemoryFolder(project, scope)
                for folder in memories.folders:
                    yield Collection(
                        folder, memories.entry_scope, ("memory",), memories.read_entries, depth=0
                    )
        with contextlib.suppress(KeepdError):
            if project in project.scopes:
                yield Collection(rules_folder(project), Scope.PROJECT, ("memory",), rule_entries, depth=0)

    def list_problems(self, project: Project) -> Iterator[Problem]:
        """Where entries and their index disagree, or a file cannot be read."""
        Forgotten(project)  # briefings load nothing while the tombstones are damaged
        for memories in memory_folders(project):
            yield from memories.problems()
        yield from list_conflicts(self.collections(project))

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        memories, path = _folder_of(project, found), found.path

        def plan(transaction: Transaction) -> str:
            text = _reworded(transaction.text(path), found.entry, title, body)
            memory = parse_memory(public_file(text))
            if not memory.name or re.search(r"[\[\]]", memory.name):
                message = "A memory's title needs public text, and takes no square brackets."
                raise KeepdError(ErrorCode.INVALID, message, "Nothing was changed.")
            transaction.edit_text(path, lambda _: text)
            folders = [] if found.entry.trust == Trust.TEAM else memories.folders
            for index in (index for index in map(index_path, folders) if index.exists()):
                if any(
                    line.file.lower() == path.name.lower() for line in index_lines(transaction.text(index))
                ):
                    transaction.edit_text(index, partial(with_index_line, file=path.name, memory=memory))
            return found.entry.id

        return plan

    def list_copies(self, project: Project) -> Iterator[Copy]:
        return list_collection_copies(self.collections(project))

    def remove(self, project: Project, found: Found) -> Plan[object]:
        if found.entry.trust == Trust.TEAM:
            return lambda transaction: transaction.delete(found.path)
        return partial(_folder_of(project, found).remove, name=found.path.name)

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        match in_user_store(path, projects):
            case ((["projects", _, "memory", *_] | ["public", *_]), str(owner)):
                return Subject(MEMORY, owner)
        return None


class SkillStore(EntryEditor, ErasureParticipant, ChangeSource, StatusCheck):
    purge_leaves_blank = False

    def collections(self, project: Project) -> Iterator[Collection]:
        with contextlib.suppress(KeepdError):  # the memories beside them report it
            for folder in skill_folders(project):
                yield Collection(folder, Scope.PROJECT, ("skill",), skill_entries, depth=1)

    def list_problems(self, project: Project) -> Iterable[Problem]:
        return list_conflicts(self.collections(project))

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        if title != found.entry.title:
            return super().edit(project, found, title, body)

        def plan(transaction: Transaction) -> str:
            transaction.edit_text(found.path, lambda text: _reworded(text, found.entry, title, body))
            return found.entry.id

        return plan

    def list_copies(self, project: Project) -> Iterator[Copy]:
        return list_collection_copies(self.collections(project))

    def remove(self, project: Project, found: Found) -> Plan[object]:
        return lambda transaction: transaction.delete(found.path)

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        match in_user_store(path, projects):
            case ["projects", _, "skills", *_], str(owner):
                return Subject(MEMORY, owner)
        return None


def _folder_of(project: Project, found: Found) -> MemoryFolder:
    return MemoryFolder(project, "repo" if found.entry.scope == Scope.PROJECT else "public")


def _reworded(text: str, entry: Entry, title: str, body: str) -> str:
    """An entry's body is the description, then the rest. So a new one's first paragraph describes it."""
    if title != entry.title:
        text = set_field(text, "name", _as_value(public_text(title)))
    if body == entry.body:
        return text
    first, _, rest = body.partition("\n\n")
    description = shorten(one_line(public_text(first)), _DESCRIPTION_CHARACTERS)
    if not description:
        raise KeepdError(ErrorCode.INVALID, "The body must open with public text.", "Nothing was changed.")
    text = set_field(text, "description", _as_value(description))
    front_matter = find_front_matter(text)
    start = front_matter.body_start if front_matter else 0
    kept = with_private_parts(rest if rest and description == first else body, text[start:])
    return f"{text[:start]}\n{kept}\n"


def _as_value(text: str) -> str:
    """Unquoted, as memories are written, unless YAML would read it otherwise."""
    return format_value(text) if re.search(r"\A\W|: | #|:\Z", text) else text
