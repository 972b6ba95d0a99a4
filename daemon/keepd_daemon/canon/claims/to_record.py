"""From an accepted claim to the record it asks for. Only form is checked, never meaning."""

from msgspec import Struct

from keepd_daemon.canon import schema
from keepd_daemon.canon.batch import Section
from keepd_daemon.canon.claims.parse import Claim, Link
from keepd_daemon.canon.records import STRUCTURE
from keepd_daemon.canon.workspace import PENDING
from keepd_protocol.canon import CLAIM_TYPES, CONFIDENCES


class Skip(Exception):
    """The reason goes into the claim's marker. It never quotes the claim."""


class NewRecord(Struct, frozen=True, kw_only=True):
    id: str
    type: str
    summary: str
    evidence: str
    confidence: str
    as_of: str
    domain: str
    role: str
    supersedes: str
    links: tuple[Link, ...]
    tags: tuple[str, ...]
    body: str

    def render(self, now: str) -> str:
        optional = {
            "as_of": self.as_of and schema.quote(self.as_of),
            "domain": self.domain,
            "role": self.role,
            "supersedes": self.supersedes and self.type != "event" and schema.quote(self.supersedes),
        }
        lines = [
            f'<a id="{self.id}"></a>',
            f"### {self.id}",
            "---",
            f"record_id: {self.id}",
            f"type: {self.type}",
            f"summary: {schema.quote(self.summary)}",
            "evidence:",
            f"  - {schema.quote(self.evidence)}",
            f"confidence: {self.confidence}",
            "status: active",
            f"updated_at: {schema.quote(now)}",
            *(f"{key}: {value}" for key, value in optional.items() if value),
            "links:",
            *(f"  - rel: {link.rel}\n    target: {schema.quote(link.target)}" for link in self.links),
            *([f"tags: {schema.quote(self.tags)}"] if self.tags else []),
            "---",
            self.body,
        ]
        return "\n".join(lines) + "\n"


def checked_decision(section: Section) -> str:
    claim = section.claim
    if claim.read_error:
        raise Skip(claim.read_error)
    if claim.private and section.decision not in ("reject", "defer"):
        raise Skip("the claim is marked private")
    if not section.decision:
        raise Skip("no curator decision")
    if section.decision not in ("accept", "reject", "defer"):
        raise Skip("unknown decision; expected accept, reject or defer")
    return section.decision


def record_for(claim_id: str, claim: Claim, batch_name: str) -> NewRecord:
    """Raises Skip."""
    annotation = claim.annotation
    _check_required(claim_id, claim)
    record_type = annotation.target_type
    parts = schema.target_parts(record_type, annotation.target_file)
    if parts is None:
        raise Skip(f"target_file is not a file for the type {record_type}")
    links = annotation.links
    if annotation.supersedes and (due := Link("supersedes", annotation.supersedes)) not in links:
        links += (due,)
    is_dated = record_type in ("state", "identity")
    role = parts[0] if record_type == "competence" else ""
    topic = claim.tags[0] if claim.tags and schema.NAME.fullmatch(claim.tags[0]) else role
    record = NewRecord(
        id=annotation.record_id,
        type=record_type,
        summary=annotation.summary,
        evidence=f"{PENDING}/{batch_name}#{claim_id}",
        confidence=annotation.confidence or claim.confidence,
        as_of=schema.standard_time(claim.observed_at) if is_dated else "",
        domain=parts[0] if record_type == "fact" else role and topic,
        role=role,
        supersedes=annotation.supersedes,
        links=links,
        tags=claim.tags,
        body=claim.text or annotation.summary,
    )
    _check_values(record, is_dated)
    return record


def _check_required(claim_id: str, claim: Claim) -> None:
    annotation = claim.annotation
    if not schema.CLAIM_ID.fullmatch(claim_id):
        raise Skip("malformed claim id; expected claim-YYYYMMDD-NNN")
    if claim.declared_id not in ("", claim_id):
        raise Skip("claim_id differs from the heading")
    if not annotation.target_file:
        raise Skip("target_file missing for accepted claim")
    required = {
        "draft_record_id": annotation.record_id,
        "target_type": annotation.target_type,
        "draft_summary": annotation.summary,
    }
    for key, value in required.items():
        if not value:
            raise Skip(f"missing {key} in curator annotation")
    if annotation.target_type == "procedure":
        raise Skip("procedures are not written by keepd")
    if annotation.target_type not in CLAIM_TYPES:
        raise Skip(f"unknown target_type; expected one of {', '.join(CLAIM_TYPES)}")


def _check_values(record: NewRecord, is_dated: bool) -> None:
    shape = schema.RECORD_ID.fullmatch(record.id)
    if not shape or shape["prefix"] != schema.PREFIXES[record.type]:
        raise Skip(f"draft_record_id is not of the form {schema.PREFIXES[record.type]}-YYYY-MM-DD-NNN")
    if record.confidence not in CONFIDENCES:
        raise Skip("unknown confidence; expected low, medium or high")
    if any(link.rel not in schema.RELATIONS for link in record.links):
        raise Skip(f"unknown relation in links; expected one of {', '.join(schema.RELATIONS)}")
    if "\n" in record.summary:
        raise Skip("draft_summary has more than one line")
    if is_dated and not record.as_of:
        raise Skip("no valid observed_at; expected a time like 2026-11-03T08:31:05Z")
    if STRUCTURE.search(record.body):
        raise Skip("the text has a line that readers would take for part of a record")
    if record.supersedes == record.id:
        raise Skip("the record would supersede itself")
