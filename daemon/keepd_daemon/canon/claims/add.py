"""Adding a claim to the day's batch, in block form and undecided."""

import contextlib
import re

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.canon import schema
from keepd_daemon.canon.batch import Batch, Section, batch_date
from keepd_daemon.canon.checkpoint import check_lock
from keepd_daemon.canon.claims.decide import as_waiting
from keepd_daemon.canon.claims.parse import Claim, read_claim
from keepd_daemon.canon.creating import create_files
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.lookup import is_active
from keepd_daemon.canon.workspace import PROCESSED, Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.text.cleaning import explicit, one_line, refuse_credentials
from keepd_daemon.text.dates import timestamp
from keepd_daemon.text.front_matter import set_field
from keepd_daemon.text.placeholders import replace_values
from keepd_daemon.text.privacy import is_private_file, public_text, unclosed_line
from keepd_daemon.text.private_tags import OPEN
from keepd_daemon.text.secrets import format_secret_warning, hide_secrets
from keepd_protocol.canon import CLAIM_TYPES, CONFIDENCES, NOTEBOOKS, ClaimAdded, ClaimDraft
from keepd_protocol.errors import ErrorCode, KeepdError

MAX_CLAIM_CHARACTERS = 20_000
MAX_VALUE_CHARACTERS = 500
MAX_NAME_CHARACTERS = 100
MAX_TAGS = 50

# What a reader of batches or records would take for structure.
_STRUCTURE = re.compile(
    r'^([ \t]*+)(?=---[ \t]*$|<a id="|record_id:|\[SKIPPED:|##+[ \t]*(?:claim-|curator[- _]annotation))',
    re.M | re.I,
)


class NewClaim(Struct, frozen=True):
    """Checked, and lacking only its id."""

    metadata: str
    text: str
    warning: str = ""  # says that a likely secret became private text

    def render(self, claim_id: str) -> str:
        return f"## {claim_id}\n---\nclaim_id: {claim_id}\n{self.metadata}---\n{self.text}\n"

    def read(self) -> Claim:
        return read_claim(f"---\n{self.metadata}---\n{self.text}\n")


def checked_claim(draft: ClaimDraft, now: str) -> NewClaim:
    text = _checked_text(draft.text)
    record_type = _choice("type", draft.type, CLAIM_TYPES)
    if record_type == "competence" and not draft.role:
        raise KeepdError(ErrorCode.INVALID, "A competence claim needs a role.", "Name the agent it is for.")
    if record_type != "competence" and (draft.role or draft.notebook):
        raise KeepdError(ErrorCode.INVALID, "Only a competence has a role or a notebook.", "Change the type.")
    if draft.supersedes and not (
        schema.RECORD_ID.fullmatch(draft.supersedes) and schema.type_of(draft.supersedes) == record_type
    ):
        message = f"{_value(draft.supersedes)!r} is not the id of a record of the type {record_type}."
        raise KeepdError(ErrorCode.INVALID, message, "`keepd list canon --global` shows ids.")
    if len(draft.tags) > MAX_TAGS:
        raise KeepdError(ErrorCode.TOO_LARGE, f"A claim has at most {MAX_TAGS} tags.", "Keep the main ones.")
    if not (observed_at := schema.standard_time(draft.observed_at.strip() or now)):
        message = f"{_value(draft.observed_at)!r} is not a time, or could be read two ways."
        raise KeepdError(ErrorCode.INVALID, message, "Write 2026-11-03 or 2026-11-03T08:31:05Z.")
    domain = _name("role", draft.role) if draft.role else draft.domain and _name("domain", draft.domain)
    tags = [
        *([_name("domain", draft.domain)] if draft.role and draft.domain else []),
        *map(_value, draft.tags),
    ]
    fields = {
        "source_session": schema.quote(_value(draft.source)),
        "source_agent": schema.quote(_value(draft.agent) or "keepd"),
        "observed_at": schema.quote(observed_at),
        "confidence": _choice("confidence", draft.confidence, CONFIDENCES),
        "tags": schema.quote(list(dict.fromkeys(filter(None, tags)))),
        "target_layer": schema.LAYERS[record_type],
        "target_domain": schema.quote(domain or None),
    }
    optional = {
        "source_excerpt": _check_prose(draft.excerpt, MAX_CLAIM_CHARACTERS),
        "rationale": _check_prose(draft.rationale, MAX_CLAIM_CHARACTERS),
        "proposed_summary": _check_prose(draft.summary, MAX_VALUE_CHARACTERS),
        "proposed_supersedes": draft.supersedes,
        "proposed_notebook": draft.notebook and _choice("notebook", draft.notebook, NOTEBOOKS),
    }
    fields |= {key: schema.quote(value) for key, value in optional.items() if value}
    metadata = "".join(f"{key}: {value}\n" for key, value in fields.items())
    refuse_credentials(metadata + text, "claim")
    hidden_metadata = replace_values("metadata.json", metadata, hide_secrets)  # its values are JSON strings
    return NewClaim(hidden_metadata, hide_secrets(text), format_secret_warning(metadata, text))


def claim_plan(workspace: Workspace, draft: ClaimDraft) -> Plan[ClaimAdded]:
    now = timestamp()
    new = checked_claim(draft, now)
    is_first = workspace.is_default and not workspace.exists()
    earlier = None if is_first else _earlier_claim(workspace.require(), new)

    def plan(transaction: Transaction) -> ClaimAdded:
        if is_first:
            create_files(transaction, workspace)
        return earlier or replace(_add(transaction, workspace, new, now), warning=new.warning)

    return plan


def _earlier_claim(workspace: Workspace, new: NewClaim) -> ClaimAdded | None:
    """The same claim, if it waits, stands in canon, or was rejected on the same evidence."""
    wanted = new.read()
    pending = list(workspace.pending_files())
    for path in [*pending, *walk_files(workspace.path(PROCESSED))]:
        with contextlib.suppress(KeepdError):
            text = Document(path).file.text
            for twin in _twins(Batch(text), new) if new.text in text else []:
                claim = twin.claim
                if twin.decision == "reject":
                    repeats = claim.source_excerpt == wanted.source_excerpt
                else:
                    repeats = path in pending or is_active(workspace, claim.annotation.record_id)
                if repeats:
                    return _outcome(path, batch_date(path, text), twin, created=False)
    return None


def _add(transaction: Transaction, workspace: Workspace, new: NewClaim, now: str) -> ClaimAdded:
    # Another applier replaces the pending file without looking at it again.
    check_lock(transaction, workspace)
    date = now[:10]
    path = workspace.pending(f"{date}.md")
    text = transaction.text(path)
    batch = Batch(text)
    if twins := [twin for twin in _twins(Batch(transaction.expand(text)), new) if twin.decision != "reject"]:
        return _outcome(path, date, twins[0], created=False)
    if is_private_file(batch.preamble) or unclosed_line(text):
        line = unclosed_line(text)
        cause = f"has an unclosed {OPEN} tag on line {line}" if line else "is marked private"
        message = f"{path} {cause}, which would hide the claim."
        raise KeepdError(ErrorCode.UNCLOSED_PRIVATE, message, "Mend the file, then try again.")
    processed = Batch(transaction.text(workspace.processed(path.name)))
    taken = [section.id for section in [*batch.sections, *processed.sections]]
    claim_id = schema.next_id(f"claim-{date.replace('-', '')}-", taken, "Add it tomorrow.")
    above = text.rstrip() or _preamble(date, now)
    if batch.preamble.startswith("---\n"):
        above = set_field(above, "updated_at", schema.quote(now))
    transaction.edit_text(path, lambda _: f"{above}\n\n{new.render(claim_id)}")
    return _outcome(path, date, Batch(new.render(claim_id)).sections[0], created=True)


def _outcome(path: StorePath, date: str, section: Section, created: bool) -> ClaimAdded:
    waiting = as_waiting(path, date, section)
    return ClaimAdded(section.id, str(path), created, waiting.id if waiting else "")


def _twins(batch: Batch, new: NewClaim) -> list[Section]:
    def gist(claim: Claim) -> tuple[str, ...]:
        # The same thing can happen again on another day.
        day = claim.observed_at[:10] if claim.target_layer == schema.LAYERS["event"] else ""
        return claim.text, claim.target_layer, claim.target_domain, claim.proposed_supersedes, day

    alike = [section for section in batch.sections if new.text in section.content]
    return [section for section in alike if gist(section.claim) == gist(new.read())]


def _preamble(date: str, now: str) -> str:
    fields = {
        "batch_date": date,
        "schema_version": schema.SCHEMA_VERSION,
        "generated_by": "keepd",
        "updated_at": now,
    }
    lines = (f"{key}: {schema.quote(value)}" for key, value in fields.items())
    return "\n".join(["---", *lines, "---", f"# Claims — {date}"])


def _checked_text(text: str) -> str:
    if len(text) > MAX_CLAIM_CHARACTERS:
        message = f"A claim has at most {MAX_CLAIM_CHARACTERS:,} characters."
        raise KeepdError(ErrorCode.TOO_LARGE, message, "Make one claim for each thing to remember.")
    text = explicit(text, "claim").strip()
    if not public_text(text).strip():
        raise KeepdError(
            ErrorCode.INVALID, "The claim is empty, or all of it is private.", "Nothing was saved."
        )
    text = _STRUCTURE.sub(r"\1\\", text)
    if _STRUCTURE.search(public_text(text)):
        message = "Without its private text, the claim has a line that would be read as a batch's structure."
        raise KeepdError(ErrorCode.INVALID, message, "Reword that line.")
    return text


def _value(written: str) -> str:
    return one_line(public_text(_check_prose(written, MAX_VALUE_CHARACTERS)))


def _check_prose(written: str, limit: int) -> str:
    """Return a field's value on one line, with its private text."""
    if len(written) > limit:
        message = f"A field of the claim is longer than {limit:,} characters."
        raise KeepdError(ErrorCode.TOO_LARGE, message, "Put the detail in its text.")
    return one_line(explicit(written, "claim"))


def _choice(what: str, written: str, choices: tuple[str, ...]) -> str:
    if (choice := written.strip().lower().removesuffix(".md")) not in choices:
        message = f"A claim's {what} cannot be {_value(written)!r}."
        raise KeepdError(ErrorCode.INVALID, message, f"Use {', '.join(choices)}.")
    return choice


def _name(what: str, written: str) -> str:
    name = "-".join(written.lower().split())
    if not schema.NAME.fullmatch(name) or len(name) > MAX_NAME_CHARACTERS:
        message = f"{_value(written)!r} cannot name a {what}."
        raise KeepdError(ErrorCode.INVALID, message, "Use a short name of a-z, 0-9, - and _.")
    return name
