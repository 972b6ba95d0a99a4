"""From a proposal to its text in the vault, and back."""

from keepd_daemon.review.durable_notes import format as parts
from keepd_daemon.review.durable_notes.entries import DURABLE_NOTE
from keepd_daemon.review.durable_notes.format import Citation, Note, Revision
from keepd_protocol.review import Proposal

# What only a proposal needs. Approval removes these properties.
_WAITING = {
    "ck_scope": "scope",
    "ck_slug": "slug",
    "ck_supersedes": "supersedes",
    "ck_rationale": "rationale",
}


def proposal_in(note: Note) -> Proposal:
    citation = _citation_in(note)
    proposal = Proposal(
        kind=DURABLE_NOTE,
        name=note.title,
        body=note.claim,
        uncertainty=note.uncertainty,
        source=citation.source,
        excerpt=citation.excerpt,
        tags=note.words("tags"),
    )
    for key, name in _WAITING.items():
        setattr(proposal, name, note.word(key))
    return proposal


def as_proposal(revision: Revision, old: Note | None, proposal: Proposal, effect: str) -> None:
    for key, name in _WAITING.items():
        revision.set_property(key, getattr(proposal, name) or None)
    claim = parts.CLAIM if old and old.section(parts.CLAIM) else parts.PROPOSED_CLAIM
    _set_claim(revision, old, proposal, claim)
    revision.set_section(parts.DESTINATION, effect)
    _set_support(revision, old, proposal, parts.UNCERTAINTY)


def as_note(revision: Revision, old: Note | None, proposal: Proposal) -> None:
    """`old` is the proposal as the vault held it, or the note that is being replaced."""
    for key in _WAITING:
        revision.set_property(key, None)
    revision.rename_section(parts.PROPOSED_CLAIM, parts.CLAIM)
    revision.rename_section(parts.UNCERTAINTY, parts.INTERPRETATION)
    revision.rename_section(parts.DESTINATION, None)
    _set_claim(revision, old, proposal, parts.CLAIM)
    _set_support(revision, old, proposal, parts.INTERPRETATION)


def earlier_text(old: Note) -> str:
    """For the history of a note whose claim is replaced."""
    replaced = (old.section(title) for title in (parts.CLAIM, parts.EVIDENCE, parts.INTERPRETATION))
    return "\n".join(f"  {line}" for line in parts.quoted("\n\n".join(filter(None, replaced))).splitlines())


def _set_claim(revision: Revision, old: Note | None, proposal: Proposal, title: str) -> None:
    """Here and below, what already says the same keeps the form that its author gave it."""
    if old is None or "tags" not in old.properties or old.words("tags") != proposal.tags:
        revision.set_property("tags", proposal.tags)
    if old is None or "aliases" not in old.properties:
        revision.set_property("aliases", [])
    if old is None or old.title != proposal.name:
        revision.set_title(proposal.name)
    if old is None or old.claim != proposal.body:
        revision.set_section(title, parts.escaped(proposal.body))


def _set_support(revision: Revision, old: Note | None, proposal: Proposal, title: str) -> None:
    citation = Citation(proposal.source, proposal.excerpt)
    if old is None or _citation_in(old) != citation:
        revision.set_section(parts.EVIDENCE, parts.render_citation(citation))
    if old is None or old.uncertainty != proposal.uncertainty:
        revision.set_section(title, parts.escaped(proposal.uncertainty))


def _citation_in(note: Note) -> Citation:
    return next(iter(note.citations), Citation("", ""))
