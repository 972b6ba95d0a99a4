"""Project and global memory as a store: the knowledge base, and the documents beside it."""

from collections.abc import Iterable, Iterator
from functools import partial

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.store import (
    ChangeSource,
    Collection,
    EntryEditor,
    Found,
    StatusCheck,
    Subject,
)
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.erasure.participant import (
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
    list_collection_copies,
)
from keepd_daemon.memory import documents
from keepd_daemon.memory.corrections import QUEUE_NAME
from keepd_daemon.memory.editing import reword_section
from keepd_daemon.memory.entries import memory_collections
from keepd_daemon.memory.folder import every_unfollowed_link, memory_conflicts
from keepd_daemon.memory.hand_edits import hand_edit_problems
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.entry_editor import reword_entry
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.private_parts import read_private_version
from keepd_daemon.memory.knowledge.quotations import erase_quotations
from keepd_daemon.memory.repairing import twin_problems
from keepd_daemon.memory.working.hidden_lines import unhide_lines
from keepd_daemon.projects.project import CONTROL_PLANE, DEFAULT_MEMORY, OLDER_MEMORY, MemoryRoots, Project
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.changes import MEMORY
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.project import Problem
from keepd_protocol.review import Forgot

_UNTITLED = ("context", "correction", "snapshot", "summary", "retro", "log")


class MemoryStore(EntryEditor, ErasureParticipant, ChangeSource, StatusCheck):
    marks_forgotten = True
    purge_leaves_blank = False

    def __init__(self, writer: Writer, knowledge_files: KnowledgeFileCache) -> None:
        self._writer = writer
        self._knowledge_files = knowledge_files

    def collections(self, project: Project) -> Iterable[Collection]:
        return memory_collections(project)

    def list_problems(self, project: Project) -> Iterator[Problem]:
        yield from memory_conflicts(project)
        yield from twin_problems(project)
        yield from hand_edit_problems(project)
        for base in _bases(project):
            for entry_id in sorted({key for _, file in base.single_files() for key in file.purged_entries}):
                yield Problem(
                    f"Purged entry {entry_id} is in the memory's files again. It stays hidden.",
                    f"To remove it from them, run `keepd forget --purge {entry_id}`.",
                )
        yield from every_unfollowed_link(project)

    def other_ids(self, project: Project) -> Iterable[str]:
        return (entry_id for base in _bases(project) for entry_id in base.ids())

    def current_id(self, project: Project, any_id: str) -> str:
        for base in _bases(project):
            any_id = base.id_of(any_id)
        return any_id

    def find(self, project: Project, entry_id: str) -> Found | None:
        return self._find_entry(project, entry_id, prefer_forgotten=False)

    def find_forgotten(self, project: Project, entry_id: str) -> Found | None:
        return self._find_entry(project, entry_id, prefer_forgotten=True)

    def _list_knowledge_entries(self, project: Project, entry_id: str) -> Iterator[Found]:
        """Yield each copy of `entry_id`. The same text has the same id in every scope and file."""
        for base in _bases(project):
            for repository in base.repositories:
                for path, file in repository.list_files(entry_id):
                    entry = file.purged_entries.get(entry_id) or file.entries[entry_id]
                    yield Found(
                        self,
                        entry,
                        path,
                        forgotten=base.is_forgotten(entry),
                        later_ids=tuple(file.names_of(entry_id)[1:]),
                        in_file_name=repository.names_files_by_title,
                        toggle_count=base.get_toggle_count([entry_id]) | 1,
                        purged=entry_id in file.purged_entries,
                    )

    def _find_entry(self, project: Project, entry_id: str, prefer_forgotten: bool) -> Found | None:
        if copies := list(self._list_knowledge_entries(project, entry_id)):
            return min(copies, key=lambda found: found.forgotten != prefer_forgotten)
        for stone in Forgotten(project).find_tombstones(entry_id):
            if not (stone.hides or stone.purged):
                for found in documents.find_hidden(self, project, stone):
                    return found
        return super().find(project, entry_id)

    def found(self, entry: Entry, path: StorePath) -> Found:
        return Found(
            self, entry, path, own_title=entry.kind not in _UNTITLED, in_file_name=entry.kind == "adr"
        )

    def read_private_version(self, project: Project, found: Found) -> Entry:
        base = _knowledge_base(project, found)
        return (
            read_private_version(base, found.entry) if base else super().read_private_version(project, found)
        )

    def edit(self, project: Project, found: Found, title: str, body: str) -> Plan[str]:
        if found.entry.kind in KNOWLEDGE_KINDS:
            KnowledgeBase(roots := _roots(project, found)).retain_fingerprint(found.entry.id)
            self.save_fingerprints()
            return reword_entry(roots, found, title, body)
        return partial(reword_section, found=found, title=title, body=body)

    def forget(self, project: Project, found: Found) -> Plan[object]:
        base = _knowledge_base(project, found)
        if base is None:
            return partial(documents.hide, found=found)
        base.retain_fingerprint(found.entry.id)
        self.save_fingerprints()
        if found.forgotten:
            return super().forget(project, found)
        return partial(base.forget, entry=found.entry, ids=found.ids)

    def restore(self, project: Project, found: Found) -> Plan[object]:
        base = _knowledge_base(project, found)

        def plan(transaction: Transaction) -> None:
            if base is None:
                transaction.edit_text(found.path, lambda text: unhide_lines(text, found.entry.id))
            else:
                base.restore(transaction, found.ids)

        return plan

    def list_forgotten(self, project: Project, listed: list[Forgot]) -> list[Forgot]:
        """The knowledge files have the last word: a pull or a new `add` changes them and no tombstone."""
        gone = {
            entry_id: base.find(entry_id) for base in _bases(project) for entry_id in sorted(base.forgotten)
        }
        known, hidden = {forgot.id for forgot in listed}, Forgotten(project).hidden
        unlisted = [entry for entry in gone.values() if entry and entry.id not in known]
        return [Forgot(entry.id, entry.kind, "forgotten", entry.title) for entry in unlisted] + [
            forgot
            for forgot in listed
            if forgot.state == "purged"
            or forgot.kind not in KNOWLEDGE_KINDS
            or forgot.id in gone
            or forgot.id in hidden
        ]

    def list_copies(self, project: Project) -> Iterator[Copy]:
        for copy in list_collection_copies(self.collections(project)):
            yield Copy(copy.path, copy.captured or copy.path.name == QUEUE_NAME)
        for handoffs in (root / ".handoffs" for root in project.knowledge_roots):
            yield from (Copy(handoffs / name, captured=True) for name in list_names(handoffs))

    def remove(self, project: Project, found: Found) -> Plan[object]:
        base = _knowledge_base(project, found)

        def plan(transaction: Transaction) -> None:
            if base:
                base.remove(transaction, found.ids)
            elif found.entry.kind == "adr":
                transaction.delete(found.path)
            else:
                transaction.edit_text(found.path, partial(documents.without_section, found))

        return plan

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        paths = [path for base in _bases(request.project) for path, _ in base.single_files()]

        def drop_fingerprint() -> None:
            _bases(request.project)  # reading the files again drops the entry's fingerprint
            self.save_fingerprints()

        return ErasurePlan(
            stage=partial(erase_quotations, purge=request, paths=paths), after_commit=drop_fingerprint
        )

    def get_subject(self, path: str, projects: list[Project]) -> Subject | None:
        for roots in (roots for project in projects for roots in project.scopes):
            in_worktree = roots.checkout != roots.base and is_within(path, roots.checkout / DEFAULT_MEMORY)
            if in_worktree or is_within(path, roots.own_folder.location):
                return Subject(MEMORY, str(roots.base) if roots.scope == Scope.PROJECT else "")
        for name in (DEFAULT_MEMORY, OLDER_MEMORY, CONTROL_PLANE):
            base, found, _ = f"{path}/".partition(f"/{name}/")
            if found:
                return Subject(MEMORY, "" if any(base == str(one.home.path) for one in projects) else base)
        return None

    def save_fingerprints(self) -> None:
        self._knowledge_files.id_resolver.save(self._writer)
        self._knowledge_files.evict_idle_directories()


def _bases(project: Project) -> list[KnowledgeBase]:
    return [KnowledgeBase(roots) for roots in project.scopes]


def _knowledge_base(project: Project, found: Found) -> KnowledgeBase | None:
    """None for an entry of a document."""
    return KnowledgeBase(_roots(project, found)) if found.entry.kind in KNOWLEDGE_KINDS else None


def _roots(project: Project, found: Found) -> MemoryRoots:
    return project if found.entry.scope == Scope.PROJECT else project.user
