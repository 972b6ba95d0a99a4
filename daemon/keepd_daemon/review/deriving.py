"""Filling in what a proposal leaves out, from its text."""

from msgspec.structs import replace

from keepd_daemon.memory.knowledge.drafts import title_and_body
from keepd_daemon.review.citing import as_name
from keepd_daemon.review.evidence import CORRECTION
from keepd_daemon.text.cleaning import one_line, shorten, slug
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.secrets import hide_secrets
from keepd_protocol.review import Proposal

_DESCRIPTION_CHARACTERS = 1000


def with_derived_fields(proposal: Proposal) -> Proposal:
    """A claim, and a proposal from a queued correction, have ways of their own."""
    body, kind = proposal.body or proposal.description, proposal.kind.lower() or "memory"
    shown = public_text(hide_secrets(body)).strip()
    if not shown or kind not in ("memory", "knowledge") or proposal.source.lower().startswith(CORRECTION):
        return proposal
    name = proposal.name or as_name(title_and_body(shown)[0]).rstrip(".") or "Note"
    if kind == "knowledge":
        return replace(proposal, name=name)
    first_paragraph = shorten(one_line(shown.partition("\n\n")[0]), _DESCRIPTION_CHARACTERS)
    return replace(
        proposal,
        name=name,
        body=body,
        slug=proposal.slug or slug(public_text(name)) or f"memory-{content_id(shown)[:6]}",
        description=proposal.description or first_paragraph,
        type=proposal.type or ("feedback" if proposal.scope.lower() == "public" else "project"),
        rationale=proposal.rationale or "None was given.",
    )
