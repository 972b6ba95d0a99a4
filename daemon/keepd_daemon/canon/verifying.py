"""Verify: check every record, and rebuild the manifest and the edges. Canon itself is never edited."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from keepd_daemon.canon import manifest
from keepd_daemon.canon.checkpoint import check_lock
from keepd_daemon.canon.lookup import Evidence
from keepd_daemon.canon.manifest import EDGES_FILE, MANIFEST_FILE, Edge
from keepd_daemon.canon.records import Record, RecordFile
from keepd_daemon.canon.repository import Repository
from keepd_daemon.canon.schema import CHANGELOG_FILE, RECORD_ID, RELATIONS, SCHEMA_VERSION, STATUSES, type_of
from keepd_daemon.canon.workspace import CHECKPOINT, Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import decode_file, read_bytes, read_text, walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hashing import sha256_hex
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.cleaning import captured, one_line
from keepd_daemon.text.dates import parse_time, timestamp
from keepd_daemon.text.front_matter import read_fields
from keepd_daemon.text.privacy import is_private_file, private_line_ranges
from keepd_daemon.text.yaml_reader import BadYaml
from keepd_protocol.canon import CONFIDENCES, CanonVerified, Finding
from keepd_protocol.errors import ErrorCode, KeepdError

_MANDATORY = ("record_id", "type", "summary", "evidence", "confidence", "status", "updated_at")

_Faults = Iterator[tuple[str, str]]  # the key at fault, if any, and what is wrong


def verify(
    workspace: Workspace,
    writer: Writer,
    caller_env: Mapping[str, str],
    progress: Callable[[str], None],
) -> CanonVerified:
    repository = Repository(workspace, caller_env)
    repository.check_calm()
    writer.commit(partial(_check_idle, workspace=workspace))
    survey = _Survey(workspace, progress)
    now = timestamp()
    edges = manifest.sorted_edges(survey.edges)
    counts = manifest.count_records(survey.ids)
    system_files = walk_files(workspace.path("core/system"))
    derived = {
        EDGES_FILE: manifest.render_edges(edges, now[:10]),
        MANIFEST_FILE: manifest.render_manifest(
            schema_version=_schema_version(workspace),
            now=now,
            counts=counts,
            record_checksums=survey.checksums,
            system_checksums={path.relative: sha256_hex(read_bytes(path) or b"") for path in system_files},
            edges=edges,
        ),
    }

    def plan(transaction: Transaction) -> None:
        _check_idle(transaction, workspace)
        for name, text in derived.items():
            transaction.write(workspace.path(name), text.encode(errors="replace"))

    writer.commit(plan)
    commit = repository.commit(f"memory: manifest update {now[:10]}", derived)
    findings = sorted(survey.findings, key=lambda finding: (finding.path, finding.line))
    return CanonVerified(str(workspace), counts, len(edges), findings, commit)


def _check_idle(transaction: Transaction, workspace: Workspace) -> None:
    check_lock(transaction, workspace)
    if transaction.exists(workspace.path(CHECKPOINT)):
        message = f"An apply was interrupted in {workspace}, and left its checkpoint."
        raise KeepdError(ErrorCode.CONFLICT, message, f"Finish it with `{workspace.command('apply')}`.")


class _Survey:
    def __init__(self, workspace: Workspace, progress: Callable[[str], None]) -> None:
        self.checksums: dict[str, str] = {}
        self.findings: list[Finding] = []
        self.edges: list[Edge] = []
        self._evidence = Evidence(workspace)
        self._first_seen: dict[tuple[str, bool], str] = {}
        texts = {path.relative: self._read(path) for path in workspace.record_files()}
        files = {name: RecordFile(text) for name, text in texts.items()}
        self.ids = {record.declared_id for file in files.values() for record in file.records} - {""}
        for number, (name, file) in enumerate(files.items(), 1):
            if number % 50 == 0:
                progress(f"Checking file {number} of {len(files)}")
            hidden = (
                [range(len(texts[name]))] if is_private_file(file.head) else private_line_ranges(texts[name])
            )
            for record in file.records:
                give_way()
                for key, message in [*_envelope_faults(record), *self._reference_faults(name, record)]:
                    line = record.line_of(key)
                    is_private = any(line - 1 in lines for lines in hidden)
                    told = (
                        "a private record has a flaw here"
                        if is_private
                        else f"{_shown(record.id)}: {message}"
                    )
                    self.findings.append(Finding(name, line, told))

    def _read(self, path: StorePath) -> str:
        data = read_bytes(path) or b""
        self.checksums[path.relative] = sha256_hex(data)
        try:
            return decode_file(path, data).text
        except KeepdError as error:
            self.findings.append(Finding(path.relative, 1, error.message.replace(str(path), "the file")))
            return data.decode(errors="replace")

    def _reference_faults(self, name: str, record: Record) -> _Faults:
        place = f"{name}:{record.line}"
        # The changelog holds a copy of each identity record.
        if (first := self._first_seen.setdefault((record.id, name == CHANGELOG_FILE), place)) != place:
            yield "record_id", f"duplicate id, first used at {first}"
        for citation in record.get_list("evidence"):
            if self._evidence.resolve(citation) is None:
                yield "evidence", f"evidence {_shown(citation)} does not lead to a claim"
        if (old := record.get("supersedes")) and old not in self.ids:
            yield "supersedes", f"supersedes {_shown(old)}, which does not exist"
        links = record.links
        if links is None:
            yield "links", "links is not a list of rel and target"
        for link in links or ():
            if link.rel not in RELATIONS:
                yield "links", f"unknown relation {_shown(link.rel)}"
            if link.target not in self.ids:
                yield (
                    "links",
                    f"{_shown(link.rel)} link to unknown {_shown(link.target)}; the edge is dropped",
                )
            elif record.declared_id:
                self.edges.append(Edge(record.declared_id, link.rel, link.target))


def _envelope_faults(record: Record) -> _Faults:
    parts = record.parts
    for part, found in (("anchor", parts.anchor), ("heading", parts.heading)):
        if found != record.id:
            yield "", f"the {part} names another id" if found else f"the {part} is missing"
    if not parts.fenced:
        yield "", "the envelope is not between two `---` lines"
    elif not record.body:
        yield "", "the body is missing"
    if missing := [key for key in _MANDATORY if not record.get_list(key)]:
        yield "", f"the envelope lacks {', '.join(missing)}"
    if not RECORD_ID.fullmatch(record.id):
        yield "record_id", "the id is not of the form PREFIX-YYYY-MM-DD-NNN"
    for key, allowed in (("type", (type_of(record.id),)), ("confidence", CONFIDENCES), ("status", STATUSES)):
        if all(allowed) and record.get(key).lower() not in ("", *allowed):
            yield key, f"{key} must be {' or '.join(allowed)}"
    for key in ("updated_at", "as_of"):
        if (written := record.get(key)) and parse_time(written) is None:
            yield key, f"{key} is not a time like 2026-11-04T01:00:00Z"


def _schema_version(workspace: Workspace) -> str:
    file = read_text(workspace.path("core/system/CANON.md"))
    field = read_fields(file.text).get("schema_version") if file else None
    try:
        return str(field.value() if field else "") or SCHEMA_VERSION
    except BadYaml:
        return SCHEMA_VERSION


def _shown(value: str) -> str:
    return one_line(captured(value, 120))
