"""Claims that wait for a decision, what accepting one would write, and the annotation that records it."""

import contextlib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec import Struct

from keepd_daemon.canon import schema
from keepd_daemon.canon.batch import Batch, Section, batch_date
from keepd_daemon.canon.checkpoint import check_lock
from keepd_daemon.canon.claims.parse import ANNOTATION_HEADING, Annotation, Claim
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.text.cleaning import one_line, shorten, slug
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import private_spans
from keepd_daemon.text.private_tags import has_private_block
from keepd_protocol.canon import CLAIM_TYPES, CONFIDENCES, NOTEBOOKS
from keepd_protocol.errors import KeepdError

SUMMARY_CHARACTERS = 160
DEFAULT_DOMAIN = "general"

_TYPES = {layer.lower(): name for name, layer in schema.LAYERS.items()}
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"]{2}[.!?])\s+(?=[A-Z])|\n\s*\n")
_DRAFTED = re.compile(r"draft_record_id\W{1,8}([a-z]+-[0-9-]+)")
# Spares reading the YAML of claims that are plainly decided.
_DECIDED = re.compile(r"^### curator-annotation\n---\ndecision: \"?(?:accept|reject)\"?$", re.M)


class Waiting(Struct, frozen=True):
    """An undecided or deferred claim. Its id changes with its text and with what accepting would write."""

    id: str
    path: StorePath
    date: str
    claim_id: str
    claim: Claim
    suggestion: Annotation  # lacks only the record's id
    has_private_text: bool

    @property
    def deferred(self) -> bool:
        return self.claim.annotation.decision == "defer"


def as_waiting(path: StorePath, date: str, section: Section) -> Waiting | None:
    if section.hidden or _DECIDED.search(section.content):
        return None
    return _as_waiting(path, date, section.id, section.content)


def waiting_claims(workspace: Workspace) -> Iterator[Waiting]:
    for path in workspace.pending_files():
        yield from _waiting.get_or(path, ())  # apply names a file that cannot be read


def count_accepted(workspace: Workspace) -> int:
    """The claims that wait for an apply."""
    return sum(_accepted.get_or(path, 0) for path in workspace.pending_files())


def change_claim(
    transaction: Transaction, workspace: Workspace, waiting: Waiting, change: Callable[[Section], Section]
) -> Section | None:
    """The changed section; None if the claim no longer waits as it did."""
    check_lock(transaction, workspace)
    batch = Batch(transaction.text(waiting.path))
    for index, section in enumerate(batch.sections):
        if section.id == waiting.claim_id and as_waiting(waiting.path, waiting.date, section) == waiting:
            batch.sections[index] = change(section)
            transaction.edit_text(waiting.path, lambda _: batch.text)
            return batch.sections[index]
    return None


def drafted_ids(read: Callable[[StorePath], str], workspace: Workspace, waiting: Waiting) -> list[str]:
    """The record ids that curators have given out, in any pending batch and in this one's past."""
    name = waiting.path.name
    paths = [*workspace.pending_files(), workspace.processed(name), workspace.archived(name, waiting.date)]
    ids = []
    for path in paths:
        with contextlib.suppress(KeepdError):
            ids += _DRAFTED.findall(read(path))
    return ids


def annotated(section: Section, annotation: Annotation, channel: str) -> Section:
    """The section with this decision in place of an earlier one, and without a skip marker."""
    accepted = {
        "target_type": annotation.target_type,
        "target_file": schema.quote(annotation.target_file),
        "draft_record_id": schema.quote(annotation.record_id),
        "draft_summary": schema.quote(annotation.summary),
        "supersedes": schema.quote(annotation.supersedes or None),
        "draft_confidence": annotation.confidence,
    }
    links = [
        f"  - rel: {schema.quote(link.rel)}\n    target: {schema.quote(link.target)}"
        for link in annotation.links
    ]
    lines = [f"decision: {annotation.decision}"]
    if annotation.decision == "accept":
        lines += [f"{key}: {value}" for key, value in accepted.items()]
        lines += ["links:", *links] if links else ["links: []"]
    lines += [
        f"reason: {schema.quote(annotation.reason or None)}",
        f"decided_through: {schema.quote(channel)}",
    ]
    block = ["### curator-annotation", "---", *lines, "---"]
    return section.rewritten("\n".join([_without_annotation(section.content), "", *block]))


def _without_annotation(content: str) -> str:
    hidden = list(private_spans(content))
    for heading in ANNOTATION_HEADING.finditer(content):
        if not any(start <= heading.start() < end for start, end in hidden):
            return content[: heading.start()].rstrip()
    return content


def _load_waiting(path: StorePath) -> list[Waiting]:
    text = Document(path).file.text
    sections = Batch(text).sections
    date = batch_date(path, text) if sections else ""
    return [waiting for section in sections if (waiting := as_waiting(path, date, section))]


def _load_accepted(path: StorePath) -> int:
    sections = Batch(Document(path).file.text).sections
    return sum(section.claim.annotation.decision == "accept" for section in sections if not section.hidden)


# Each decision changes the file, and must not cost reading all its other claims again.
@lru_cache(maxsize=2048)
def _as_waiting(path: StorePath, date: str, claim_id: str, content: str) -> Waiting | None:
    claim = Section(claim_id, content, 0, hidden=False).claim
    if claim.annotation.decision not in ("", "defer") or claim.read_error or claim.private:
        return None
    suggestion = _suggestion(claim, date)
    item_id = content_id(str(path), claim_id, claim.text, repr(claim.tags), repr(suggestion))
    return Waiting(item_id, path, date, claim_id, claim, suggestion, has_private_block(content))


def _suggestion(claim: Claim, date: str) -> Annotation:
    """A curator's earlier choices come before the claim's own hints."""
    given = claim.annotation
    record_type = given.target_type if given.target_type in CLAIM_TYPES else ""
    record_type = record_type or _TYPES.get(claim.target_layer.lower(), "fact")
    fits = schema.target_parts(record_type, given.target_file) is not None
    confidences = (given.confidence, claim.confidence, "medium")
    return Annotation(
        decision="accept",
        target_type=record_type,
        target_file=given.target_file if fits else _target(record_type, claim, date),
        summary=one_line(given.summary or claim.proposed_summary) or first_sentence(claim.text),
        supersedes=given.supersedes or claim.proposed_supersedes,
        confidence=next(confidence for confidence in confidences if confidence in CONFIDENCES),
        links=given.links,
    )


def _target(record_type: str, claim: Claim, date: str) -> str:
    if record_type == "event":
        day = (schema.standard_time(claim.observed_at) or date)[:10]
        return f"core/user/timeline/{day.replace('-', '/')}.md"
    if record_type == "fact":
        return f"core/user/knowledge/{_name(claim.target_domain)}.md"
    if record_type == "competence":
        hints = [claim.proposed_notebook.lower(), *(tag.lower() for tag in claim.tags)]
        named = (notebook for hint in hints for notebook in NOTEBOOKS if notebook in (hint, f"{hint}s"))
        role = _name(claim.target_domain or claim.source_agent)
        return f"core/agents/{role}/{next(named, 'course').upper()}.md"
    return schema.STATE_FILE if record_type == "state" else schema.IDENTITY_FILE


def _name(hint: str) -> str:
    return hint if schema.NAME.fullmatch(hint) else slug(hint) or DEFAULT_DOMAIN


def first_sentence(text: str) -> str:
    return shorten(one_line(_SENTENCE_END.split(text[: 4 * SUMMARY_CHARACTERS], 1)[0]), SUMMARY_CHARACTERS)


_waiting = FileCache(_load_waiting)
_accepted = FileCache(_load_accepted)
