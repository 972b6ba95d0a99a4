"""The project's knowledge files, grouped by the row that holds them."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.entries.erased_text import create_eraser
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.memory.knowledge.erased_entries import list_rolled_back_ids
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.fingerprints import Fingerprints
from keepd_daemon.memory.knowledge.format import KnowledgeFile, merge_records
from keepd_daemon.memory.knowledge.paths import (
    PROJECT_KINDS,
    is_entry_file,
    kind_and_agent,
    list_knowledge_paths,
)
from keepd_daemon.memory.knowledge.syntax import escape_front_matter
from keepd_daemon.memory.working.document import require_merged
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.project import Project
from keepd_daemon.remote.merging import MergeableFile, is_pulled
from keepd_daemon.remote.table import RemoteError, Slot
from keepd_daemon.text.credentials import mask
from keepd_daemon.text.entry import Scope
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import is_private_file
from keepd_daemon.text.private_tags import TAG_PATTERN, has_private_block
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem

_AGENT = re.compile(r"[^./][^/]{0,199}")
_PRIVATE_TAG = re.compile(rf"^[ \t]*{TAG_PATTERN.pattern}[ \t]*\n|{TAG_PATTERN.pattern}", re.M)


class LocalFiles:
    """The files of one row: usually one, and in a team memory one for each entry. Raises KeepdError."""

    def __init__(self, project: Project, slot: Slot, paths: list[StorePath], forgotten: Forgotten) -> None:
        self._project = project
        self._private_text = PrivateTextStorage(project.home)
        self.kind = kind_of(slot)
        self.agent = slot.agent_id or ""
        if not self.kind:
            raise KeepdError(
                ErrorCode.INVALID, f"{self.agent[:80]!a} cannot name an agent.", "Rename its file."
            )
        self.texts = {path: file.text for path in paths if (file := read_text(path))}
        for path, text in self.texts.items():
            require_merged(path, text)
        self.purged = {
            tombstone.id for tombstone in forgotten.tombstones if tombstone.purged and tombstone.project_id
        }
        self.eraser = create_eraser(forgotten.list_masks())
        self._forgotten = forgotten
        self._cache = get_file_cache(project.home)

    def mergeable(self, text: str = "") -> MergeableFile:
        return MergeableFile(self.kind, self.agent, text)

    @cached_property
    def mergeables(self) -> dict[StorePath, MergeableFile]:
        return {
            path: MergeableFile(self.kind, self.agent, text, self._load_fingerprints(path))
            for path, text in self.texts.items()
        }

    @cached_property
    def ids(self) -> set[str]:
        return {entry_id for mergeable in self.mergeables.values() for entry_id in mergeable.entries}

    @cached_property
    def withdrawn(self) -> set[str]:
        """What no copy should hold: purged entries, and entries as they read before being made private."""
        untagged = [
            _PRIVATE_TAG.sub("", self._private_text.expand_placeholders(text))
            for text in self.texts.values()
            if has_private_block(text)
        ]
        earlier_ids = self.purged.union(*(self.mergeable(text).entries for text in untagged)) - self.ids
        # Git may have restored a purged entry, or a quotation of it.
        restored_ids = {entry_id for file in self._files for entry_id in file.purged_entries}
        for mergeable in self.mergeables.values():
            restored_ids |= self._list_quoting_ids(mergeable) & self.purged
        return earlier_ids | (self._redacted_ids - self.ids) | restored_ids

    @cached_property
    def hidden_content(self) -> tuple[set[str], set[str]]:
        """The ids of the entries of private files, and the private lines above any file's first entry."""
        entry_ids: set[str] = set()
        lines: set[str] = set()
        for text in self.texts.values():
            if not ((is_private := is_private_file(text)) or has_private_block(text)):
                continue
            expanded = self._private_text.expand_placeholders(text)
            body = _remove_front_matter(expanded) if is_private else expanded
            for version in {_PRIVATE_TAG.sub("", body), body}:
                copy = self.mergeable(version)
                lines.update(copy.preamble.split("\n"), mask(copy.preamble).split("\n"))
                if is_private:
                    entry_ids.update(entry.id for entry in copy.entries.values() if not is_pulled(entry))
        preambles = [copy.preamble for copy in self.mergeables.values()] if lines else []
        public_lines = {line.strip() for text in preambles for line in f"{text}\n{mask(text)}".split("\n")}
        return entry_ids - self.ids, set(map(str.strip, lines)) - public_lines - {""}

    @cached_property
    def _redacted_ids(self) -> set[str]:
        """Earlier versions with private text. An edit that makes words private takes them out of the file."""
        versions = (version for upkeep in Upkeeps(self._project).by_id.values() for version in upkeep.earlier)
        return {version.id for version in versions if has_private_block(version.title + version.body)}

    def _list_quoting_ids(self, mergeable: MergeableFile) -> set[str]:
        """Return the ids of the entries of `mergeable` that have a purged phrase."""
        if (eraser := self.eraser) is None:
            return set()
        entries = mergeable.entries.values()
        return {entry.id for entry in entries if eraser.find_phrases(f"{entry.title}\n{entry.body}")}

    @cached_property
    def edited(self) -> set[str]:
        """Every id of the entries that were edited here."""
        return {name for file in self._files for own in file.edited for name in file.names_of(own)}

    def list_hand_edits(self) -> Iterator[tuple[list[str], str]]:
        """Yield the ids of all texts of each entry that was edited by hand, and the id of the current one."""
        forgotten, successors = merge_records(self._files)
        text_ids = {entry_id: text_id for file in self._files for entry_id, text_id in file.edited.items()}
        for file in self._files:
            for entry_id in file.edited.keys() - forgotten:
                current_id = successors.get(entry_id, entry_id)
                yield file.names_of(entry_id), text_ids.get(current_id, current_id)

    @cached_property
    def _outdated(self) -> set[str]:
        """Earlier texts, and edits of retired entries, which would be current again on another machine."""
        forgotten, successors = merge_records(self._files)
        retired = {
            version
            for file in self._files
            for own, version in file.edited.items()
            if own in forgotten or own in successors
        }
        return (self.edited - self.ids) | retired

    @cached_property
    def _files(self) -> list[KnowledgeFile]:
        return [self._cache.read(path, Scope.PROJECT) for path in self.texts]

    def _load_fingerprints(self, path: StorePath) -> Fingerprints:
        fingerprints = self._cache.get_cached_file(path, Scope.PROJECT).fingerprints
        return self._cache.id_resolver.load_fingerprints(path).current if fingerprints else {}

    @cached_property
    def _rolled_back_ids(self) -> set[str]:
        return list_rolled_back_ids(self._files, set())

    def barred(self, other: MergeableFile) -> set[str]:
        """The entries of another copy that must not come back from it."""
        others = other.entries.values() if self._forgotten.tombstones else ()
        with_tombstone = {
            entry.id for entry in others if self._forgotten.bars(entry.id, entry.title, entry.body)
        }
        return (
            self.withdrawn
            | self._outdated
            | self._rolled_back_ids
            | self._list_quoting_ids(other)
            | (with_tombstone - self.ids)
        )

    @property
    def blank(self) -> bool:
        return not any(text.strip() for text in self.texts.values())

    @property
    def has_private_text(self) -> bool:
        return any(is_private_file(text) or has_private_block(text) for text in self.texts.values())

    @property
    def private(self) -> bool:
        return any(is_private_file(text) for path, text in self.texts.items() if not is_entry_file(path))


def _remove_front_matter(text: str) -> str:
    """Return `text` as it read before its front matter made it private."""
    if found := find_front_matter(text):
        title = text[: text.rindex("---", 0, found.start)]
        text = title + text[found.body_start if found.closed else found.start :]
    return escape_front_matter("", text)


def files_by_row(project: Project) -> dict[str, tuple[Slot, list[StorePath]]]:
    """By the slot's name. The older location comes first, as its entries are the older ones."""
    found: dict[str, tuple[Slot, list[StorePath]]] = {}
    for root in reversed(project.shared_roots):
        for path in list_knowledge_paths(root):
            kind, agent = kind_and_agent(path)
            slot = Slot("agent", agent, "memory") if agent else Slot("project", None, f"{kind}s")
            found.setdefault(slot.name, (slot, []))[1].append(path)
    return found


def kind_of(slot: Slot) -> str:
    """The kind of the row's entries. Empty unless it names a knowledge file; a row can name anything."""
    agent = slot.agent_id or ""
    if slot.memory_type == "agent" and slot.key == "memory":
        return "note" if _AGENT.fullmatch(agent) and agent.isprintable() else ""
    kinds = (kind for kind in PROJECT_KINDS if slot.key == f"{kind}s")
    return next(kinds, "") if slot.memory_type == "project" and not agent else ""


@contextlib.contextmanager
def or_left_out(problems: list[Problem]) -> Iterator[None]:
    """One file that cannot be read or written does not hold back the others."""
    try:
        yield
    except RemoteError:
        raise
    except KeepdError as error:
        problems.append(Problem(error.message, error.remedy))
