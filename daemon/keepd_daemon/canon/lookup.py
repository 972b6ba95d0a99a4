"""Finding one record by its id, and following it to its evidence and through its history."""

import re
from collections.abc import Iterator

import msgspec

from keepd_daemon.canon.batch import Batch, Section
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.entries import as_entry, public_records
from keepd_daemon.canon.records import Record, RecordFile
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.entries.erased_text import mask_file_fields
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import Citation, EntryDetail, Revision

Located = tuple[StorePath, Record]

_ids = FileCache(lambda path: frozenset(RecordFile(Document(path).file.text).by_id))
_CITATION = re.compile(r"intake/(?:[^#]*/)?(?P<name>[^/]+)#(?P<claim>claim-(?P<y>\d{4})(?P<m>\d\d)\S*)")
_DATED = re.compile(r"\d{4}-\d\d")


def record_ids(workspace: Workspace) -> set[str]:
    return {record_id for _, ids in _ids_by_file(workspace) for record_id in ids}


def is_active(workspace: Workspace, record_id: str) -> bool:
    holders = (path for path, ids in _ids_by_file(workspace) if record_id in ids)
    return any(
        record.id == record_id and record.active for path in holders for record in public_records(path)
    )


def lineage(workspace: Workspace, record_id: str) -> list[Located]:
    """The record, those it supersedes and those that supersede it, oldest first. Only public ones."""
    prefix = record_id.partition("-")[0]
    paths = [path for path, ids in _ids_by_file(workspace) if any(id.startswith(prefix) for id in ids)]
    records = {record.id: (path, record) for path in reversed(paths) for record in public_records(path)}
    if record_id not in records:
        return []
    successors: dict[str, list[str]] = {}
    for _, record in records.values():
        if "supersedes" in record.text:
            successors.setdefault(record.supersedes, []).append(record.id)
    chain = [record_id]
    while (older := records[chain[0]][1].supersedes) in records and older not in chain:
        chain.insert(0, older)
    later = [record_id]
    for known in later:
        later += sorted(newer for newer in successors.get(known, []) if newer not in (*chain, *later))
    return [records[found] for found in [*chain, *later[1:]]]


def _ids_by_file(workspace: Workspace) -> Iterator[tuple[StorePath, frozenset[str]]]:
    """A file that cannot be read has none; verify names it."""
    return ((path, _ids.get_or(path, frozenset[str]())) for path in workspace.record_files())


class Evidence:
    """Follows citations to their claims, wherever a batch has moved since. Each batch is read once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._batches: dict[str, dict[str, Section]] = {}

    def resolve(self, citation: str) -> tuple[StorePath, Section] | None:
        if not (cited := _CITATION.fullmatch(citation)):
            return None
        workspace, name = self._workspace, cited["name"]
        month = name if _DATED.match(name) else f"{cited['y']}-{cited['m']}"
        try:
            places = [workspace.processed(name), workspace.archived(name, month), workspace.pending(name)]
        except KeepdError:
            return None
        for path in places:
            if section := self._sections(path).get(cited["claim"]):
                return path, section
        return None

    def _sections(self, path: StorePath) -> dict[str, Section]:
        if path.location not in self._batches:
            try:
                sections = Batch(Document(path).file.text).sections
            except KeepdError:
                sections = []
            self._batches[path.location] = {section.id: section for section in reversed(sections)}
        return self._batches[path.location]


def trace(workspace: Workspace, record_id: str, hidden: frozenset[str]) -> EntryDetail | None:
    """`show` for a record, active or not. `hidden` holds the ids that were forgotten."""
    chain = [(path, record) for path, record in lineage(workspace, record_id) if record.id not in hidden]
    found = next(((path, record) for path, record in chain if record.id == record_id), None)
    if found is None:
        return None
    path, record = found
    evidence = Evidence(workspace)
    detail = msgspec.convert(as_entry(path, record), EntryDetail, from_attributes=True)
    detail.status = record.get("status").lower()
    detail.confidence = record.get("confidence").lower()
    detail.superseded_by = next((newer.id for _, newer in chain if newer.supersedes == record_id), "")
    detail.evidence = [_citation(evidence, cited) for cited in record.get_list("evidence")]
    if len(chain) > 1:
        detail.history = [
            Revision(version.id, version.get("status").lower(), as_entry(place, version).title)
            for place, version in chain
        ]
    return mask_file_fields(path, detail)


def _citation(evidence: Evidence, cited: str) -> Citation:
    if not (resolved := evidence.resolve(cited)):
        return Citation(cited)
    path, section = resolved
    claim = section.claim
    return Citation(cited, str(path), section.line, claim.text, claim.source_session, claim.observed_at)
