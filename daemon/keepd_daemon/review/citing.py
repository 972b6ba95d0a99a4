"""What a waiting item cites: a file, a conversation or a queued correction."""

import os
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from keepd_daemon.disk.reading import signature
from keepd_daemon.memory.corrections import queued_corrections
from keepd_daemon.review.evidence import (
    CONVERSATION,
    CORRECTION,
    Finding,
    cited_file,
    find_excerpt,
    find_in_history,
)
from keepd_daemon.review.inbox import Item
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_daemon.text.cleaning import one_line, shorten, slug
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Proposal

_NOT_IN_NAMES = dict.fromkeys(map(ord, "[]{}:#&*!|>%@'\"`<"), " ")


def check_citation(context: ReviewContext, item: Item) -> Finding:
    proposal = item.proposal
    if item.witnessed:
        return Finding.USERS_WORDS
    if item.private_excerpt:
        return Finding.PRIVATE
    if not (proposal.source and proposal.excerpt):
        return Finding.NOT_GIVEN
    finding = find_excerpt(_cited(context, item), proposal.excerpt, item.transcript_bytes)
    kind, _, name = proposal.source.partition(":")
    if finding is Finding.NO_SOURCE and kind.lower() == CONVERSATION:
        return find_in_history(context.project.home, name.strip(), proposal.excerpt, _proposed_by(item))
    return finding


def _proposed_by(item: Item) -> float:
    """The end of the second in which it was proposed."""
    try:
        return datetime.fromisoformat(item.proposed_at).timestamp() + 1
    except ValueError:
        return 0


def with_citation(context: ReviewContext, item: Item, tidy: Callable[[Proposal], Proposal]) -> Item:
    """Say which worktree, conversation or correction the source means, and drop a private excerpt."""
    proposal = replace(item.proposal)
    kind, _, name = proposal.source.lower().partition(":")
    if kind == CORRECTION:
        return replace(item, proposal=tidy(_from_correction(context, proposal, name)), witnessed=True)
    cites_this = (kind, name) in ((CONVERSATION, ""), ("transcript", "")) or not proposal.source
    if cites_this and context.conversation:
        proposal.source = f"{CONVERSATION}:{context.conversation}"
    item = replace(item, proposal=tidy(proposal), worktree=item.worktree or str(context.project.worktree))
    cited = signature(_cited(context, item)) if item.proposal.source else None
    item.transcript_bytes = cited.size if cited else 1
    if check_citation(context, item) is Finding.PRIVATE:
        item.proposal.excerpt, item.private_excerpt = "", True
    return item


def as_name(text: str) -> str:
    return shorten(one_line(text.translate(_NOT_IN_NAMES)).lstrip("-? "), 60)


def _cited(context: ReviewContext, item: Item) -> str:
    """A file is the one in the proposer's worktree while that has it, wherever the user reviews."""
    source, project = item.proposal.source, context.project
    kind, _, name = source.partition(":")
    if kind.lower() == CONVERSATION:
        return context.transcript_of(name.strip())
    folders = filter(None, [item.worktree, str(project.worktree)])
    paths = (cited_file(source, folder, str(project.home.path)) for folder in folders)
    return next(filter(os.path.isfile, paths), "")


def _from_correction(context: ReviewContext, proposal: Proposal, correction_id: str) -> Proposal:
    found = next((row for row in queued_corrections(context.project) if row.id == correction_id), None)
    if found is None:
        message = f"No correction {correction_id[:40]!r} is queued."
        raise KeepdError(ErrorCode.NOT_FOUND, message, "`keepd sync` lists the queued ones.")
    name = proposal.name or as_name(found.text)
    return replace(
        proposal,
        name=name,
        slug=proposal.slug or slug(name) or f"correction-{found.id}",
        description=proposal.description or found.text,
        body=proposal.body or found.text,
        type=proposal.type or "feedback",
        rationale=proposal.rationale or f"The user corrected the agent at {found.time}.",
        excerpt=found.text,
    )
