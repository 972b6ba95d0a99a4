"""An entry's earlier texts, its pin, and what a person confirmed is still right.

`upkeep/ID.json` has the earlier texts, `upkeep/pins/ID.KIND` is an empty file for a pin, and
`upkeep/confirmations/ID.HASH.json` has one confirmation. Pins and confirmations are never rewritten, and
apply to later versions too, so branches merge without a driver. 0.3.0 kept both in `upkeep/ID.json`.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.state import State, encode_state, read_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import mask_file_fields
from keepd_daemon.projects.private import keep_out_of_git
from keepd_daemon.projects.project import Layout, MemoryRoots, Project
from keepd_daemon.projects.repo_folder import claim_own_folder
from keepd_daemon.text.entry import Scope, content_id
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.upkeep import Version

FOLDER = "upkeep"
_PINS = "pins"
_CONFIRMATIONS = "confirmations"


class Upkeep(State):
    kind: str = ""
    pinned: bool = False
    earlier: list[Version] = []  # oldest first
    accepted: dict[str, int] = {}  # see `Drift.key`, with how often that name had left
    distinct: list[str] = []  # the ids of entries that it neither repeats nor contradicts
    retracted: str = ""  # why


class Upkeeps:
    """One project's view, for one request."""

    def __init__(self, project: Project) -> None:
        self.by_id: dict[str, Upkeep] = {}
        self.errors: list[KeepdError] = []
        self.pin_paths: dict[str, list[StorePath]] = defaultdict(list)
        self._confirmations: dict[str, list[Upkeep]] = defaultdict(list)
        self.paths: dict[str, list[StorePath]] = defaultdict(list)  # every file, by entry id
        for path in upkeep_paths(project):
            is_confirmation = path.location.endswith(f"/{_CONFIRMATIONS}/{path.name}")
            entry_id = path.stem.rpartition(".")[0] if is_confirmation else path.stem
            self.paths[entry_id].append(path)
            try:
                if is_confirmation:
                    self._confirmations[entry_id].append(_files.get(path))
                else:
                    self.by_id[entry_id] = _files.get(path)
            except KeepdError as error:
                self.errors.append(error)
        for path in _list_files(project, _PINS):
            entry_id, _, kind = path.name.rpartition(".")
            if entry_id:
                self.by_id.setdefault(entry_id, Upkeep(kind))
                self.pin_paths[entry_id].append(path)
                self.paths[entry_id].append(path)
        for entry_id in self.by_id.keys() | self._confirmations.keys():
            self.by_id[entry_id] = self.combine(entry_id, self.of(entry_id))

    def combine(self, entry_id: str, stored: Upkeep) -> Upkeep:
        """Return `stored` with the pins and confirmations of `entry_id` and of its earlier versions."""
        combined = stored
        for version_id in _list_version_ids(entry_id, stored):
            if self.pin_paths.get(version_id):
                kind = combined.kind or self.pin_paths[version_id][0].name.rpartition(".")[2]
                combined = replace(combined, kind=kind, pinned=True)
            for confirmation in self._confirmations.get(version_id, ()):
                combined = _add_confirmation(combined, confirmation)
        return combined

    def of(self, entry_id: str) -> Upkeep:
        return self.by_id.get(entry_id) or Upkeep()

    @cached_property
    def latest_ids(self) -> dict[str, str]:
        """For each id that an edit has ended, the entry's present one."""
        found: dict[str, str] = {}
        for entry_id, upkeep in sorted(self.by_id.items(), key=lambda pair: len(pair[1].earlier)):
            found |= dict.fromkeys([entry_id, *(version.id for version in upkeep.earlier)], entry_id)
        return {old: new for old, new in found.items() if old != new}

    @property
    def pinned(self) -> dict[str, str]:
        """Ids and kinds. Some of the entries may be forgotten, or on another branch."""
        return {key: upkeep.kind for key, upkeep in self.by_id.items() if upkeep.pinned}


def upkeep_paths(project: Project) -> Iterator[StorePath]:
    """Yield the JSON files. Of two `ID.json` for one entry, the later counts."""
    paths = (*_list_files(project), *_list_files(project, _CONFIRMATIONS))
    return (path for path in paths if path.name.endswith(".json"))


def _list_files(project: Project, subdirectory: str = "") -> Iterator[StorePath]:
    for roots in reversed(project.scopes):
        with contextlib.suppress(KeepdError):  # it leads outside its scope, which `status` reports
            for root in roots.knowledge_roots:
                directory = root / FOLDER / subdirectory if subdirectory else root / FOLDER
                yield from (directory / name for name in list_names(directory))


def _list_version_ids(entry_id: str, upkeep: Upkeep) -> list[str]:
    return list(dict.fromkeys([entry_id, *(version.id for version in upkeep.earlier)]))


def _add_confirmation(upkeep: Upkeep, confirmation: Upkeep) -> Upkeep:
    counts = {key: max(count, upkeep.accepted.get(key, 0)) for key, count in confirmation.accepted.items()}
    distinct = sorted({*upkeep.distinct, *confirmation.distinct})
    return replace(upkeep, accepted=upkeep.accepted | counts, distinct=distinct)


def change_upkeep(
    transaction: Transaction,
    project: Project,
    scope: Scope,
    entry_file: StorePath,
    entry_id: str,
    change: Callable[[Upkeep], Upkeep],
) -> None:
    """It lies with the entry, so that whoever has one has the other. For the user's stores it is personal."""
    roots = project if scope == Scope.PROJECT else project.user
    directory = _root(roots, entry_file) / FOLDER
    path, upkeeps = directory / f"{entry_id}.json", Upkeeps(project)
    stored = read_state(path, Upkeep, transaction) or Upkeep()
    after = change(upkeeps.combine(entry_id, stored))
    updated = replace(
        stored,
        kind=after.kind,
        pinned=stored.pinned and after.pinned,
        earlier=after.earlier,
        retracted=after.retracted,
    )
    new_files: dict[StorePath, bytes] = {}
    if replace(updated, kind="") == Upkeep():
        transaction.delete(path)
    elif updated != stored:
        new_files[path] = encode_state(updated)
    combined = upkeeps.combine(entry_id, updated)
    if after.pinned and not combined.pinned:
        # Empty, so that a merge never takes one pin's deletion and another's creation for a rename.
        new_files[directory / _PINS / f"{entry_id}.{after.kind}"] = b""
    for version_id in () if after.pinned else _list_version_ids(entry_id, after):
        for pin_path in upkeeps.pin_paths.get(version_id, ()):
            if roots.layout is Layout.PRIVATE and not pin_path.private:
                message = f"{entry_id} is pinned in the repository, which a private memory never changes."
                raise KeepdError(ErrorCode.CONFLICT, message, f"Delete {pin_path} to unpin it for everyone.")
            transaction.delete(pin_path)
    confirmation = Upkeep(accepted=after.accepted, distinct=after.distinct)
    if _add_confirmation(combined, confirmation) != _add_confirmation(combined, Upkeep()):
        data = encode_state(confirmation)
        new_files[directory / _CONFIRMATIONS / f"{entry_id}.{content_id(data.decode())}.json"] = data
    if new_files and directory.private and roots is project:
        claim_own_folder(transaction, project)
    elif new_files and directory.private:
        keep_out_of_git(transaction, project.home)
    for new_path, data in new_files.items():
        transaction.write(new_path, data)


def _root(roots: MemoryRoots, entry_file: StorePath) -> StorePath:
    own = next((root for root in roots.shared_roots if root.root == entry_file.root), roots.personal)
    return roots.memory if roots.layout is Layout.PRIVATE and not own.private else own


_files = FileCache(lambda path: mask_file_fields(path, read_state(path, Upkeep) or Upkeep()))
