"""Canon claims in the inbox. They wait in their batch, and a decision is written there as the annotation."""

from functools import cached_property, partial

from msgspec.structs import replace

from keepd_daemon.canon.claims import decide as claims
from keepd_daemon.canon.claims.add import checked_claim, claim_plan
from keepd_daemon.canon.claims.parse import Annotation
from keepd_daemon.canon.claims.to_record import Skip, record_for
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.lookup import record_ids
from keepd_daemon.canon.schema import PREFIXES, next_id, standard_time, target_parts, type_of
from keepd_daemon.canon.workspace import Workspace, chosen_workspace, configured_workspace
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.review.checks import amended, public
from keepd_daemon.review.evidence import CONVERSATION, Finding, cited_file, find_excerpt
from keepd_daemon.review.inbox import changing_inbox, decision_record
from keepd_daemon.review.proposal_kind import ReviewContext, changed_meanwhile
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.proposals import field_texts, render_proposal
from keepd_protocol.canon import ClaimDraft
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Decided, Decision, Destination, EditReview, Offered, Proposal, ReviewItem

_USUAL_REASONS = {"defer": "needs_more_evidence", "reject": "not_durable"}
# An agent that proposes a claim has usually just said it, so only the user's words are evidence.
_NO_AGENT_WORDS = 1
KIND = "claim"
EDITABLE = ("name", "body", "type", "slug", "tags", "supersedes")
DECISIONS = {"approve": "accept", "defer": "defer", "reject": "reject"}


class ClaimProposals:
    kind = KIND

    def __init__(self, context: ReviewContext) -> None:
        self._context = context

    def waiting(self) -> list[ReviewItem]:
        return [_outline(waiting) for waiting in self._claims.values()]

    def examine(self, item: ReviewItem) -> ReviewItem:
        waiting = self._claims[item.id]
        claim, suggestion = waiting.claim, waiting.suggestion
        finding = self._finding(claim.source_session, claim.source_excerpt)
        effect = f"the next canon apply adds a record of the type {suggestion.target_type}"
        effect += f", which supersedes {suggestion.supersedes}" * bool(suggestion.supersedes)
        return replace(
            item,
            destinations=[Destination("canon", str(self._workspace.path(suggestion.target_file)), effect)],
            excerpt="" if finding is Finding.PRIVATE else claim.source_excerpt,
            evidence=finding.value,
            verified=finding.holds,
            problem=self._problem(waiting),
            draft="" if waiting.has_private_text else render_proposal(_as_proposal(waiting), EDITABLE),
            fields={} if waiting.has_private_text else field_texts(_as_proposal(waiting), EDITABLE),
        )

    def propose(self, proposal: Proposal) -> Plan[Offered]:
        source = self._source(proposal.source)
        finding, shown = self._finding(source, proposal.excerpt), public(proposal)
        title = one_line(shown.name) or claims.first_sentence(shown.body)
        if not finding.holds and Forgotten(self._context.project).bars("", title, shown.body):
            message = f"Not proposed again, as it was forgotten: {title}"
            return lambda _: Offered("duplicate", message, title=title)
        draft = replace(
            _as_draft(proposal),
            source=source,
            excerpt="" if finding is Finding.PRIVATE else proposal.excerpt,
            rationale=proposal.rationale,
            confidence="low" if proposal.uncertainty else "medium",
        )
        try:
            add = claim_plan(chosen_workspace(self._context.project, self._context.config), draft)
        except KeepdError as error:
            refusal = Offered("incomplete", "The claim was not added.", problem=str(error))
            return lambda _: refusal

        def plan(transaction: Transaction) -> Offered:
            added = add(transaction)
            if added.created:
                return Offered("added", f"Waiting for review as {added.item}: {title}", added.item, title)
            return Offered("duplicate", f"Already claimed as {added.id} in {added.path}", added.item, title)

        return plan

    def edit(self, item: ReviewItem, request: EditReview) -> Plan[str]:
        waiting = self._claims[item.id]
        if waiting.has_private_text:
            message = "The claim holds private text, which an edit here would lose."
            raise KeepdError(ErrorCode.INVALID, message, f"Edit {waiting.claim_id} in {waiting.path}.")
        claim = waiting.claim
        draft = replace(
            _as_draft(_amended_claim(_as_proposal(waiting), request)),
            confidence=waiting.suggestion.confidence,
            observed_at=standard_time(claim.observed_at),
            source=claim.source_session,
            agent=claim.source_agent,
            excerpt=claim.source_excerpt,
            rationale=claim.rationale,
        )
        content = checked_claim(draft, waiting.date).render(waiting.claim_id).rstrip()

        def plan(transaction: Transaction) -> str:
            section = claims.change_claim(
                transaction, self._workspace, waiting, lambda old: old.rewritten(content)
            )
            if not section or not (edited := claims.as_waiting(waiting.path, waiting.date, section)):
                raise changed_meanwhile(item.id)
            return edited.id

        return plan

    def decide(self, item: ReviewItem, decision: Decision) -> Plan[Decided]:
        waiting, workspace = self._claims[item.id], self._workspace
        verdict = DECISIONS[decision.action]
        if verdict == "accept":
            self._check_acceptable(waiting, decision)
        in_canon = self._record_ids if verdict == "accept" else set()

        def plan(transaction: Transaction) -> Decided:
            annotation = Annotation(verdict, reason=decision.reason or _USUAL_REASONS.get(verdict, ""))
            if verdict == "accept":
                taken = [*in_canon, *claims.drafted_ids(transaction.text, workspace, waiting)]
                record_id = next_id(_id_prefix(waiting), taken, "Move the claim to another day's batch.")
                annotation = replace(waiting.suggestion, record_id=record_id, reason=decision.reason)
            annotate = partial(claims.annotated, annotation=annotation, channel=self._context.channel)
            if not claims.change_claim(transaction, workspace, waiting, annotate):
                raise changed_meanwhile(item.id)
            message = self._outcome(annotation, item.title)
            decided = Decided(item.id, decision.action, message, str(waiting.path), annotation.record_id)
            # For `review history`. The annotation has no time, and moves away when it is applied.
            record = decision_record(self.kind, item.title, self._context.channel, decision, decided)
            with changing_inbox(transaction, self._context.project) as inbox:
                inbox.decided.append(record)
            return decided

        return plan

    @cached_property
    def _claims(self) -> dict[str, claims.Waiting]:
        workspace = configured_workspace(self._context.project, self._context.config.settings)
        return {waiting.id: waiting for waiting in claims.waiting_claims(workspace)} if workspace else {}

    @cached_property
    def _workspace(self) -> Workspace:
        workspace = configured_workspace(self._context.project, self._context.config.settings)
        assert workspace is not None  # only asked about for a claim that it holds
        return workspace

    @cached_property
    def _record_ids(self) -> set[str]:
        return record_ids(self._workspace)

    def _check_acceptable(self, waiting: claims.Waiting, decision: Decision) -> None:
        if decision.slug or decision.scope == "repo":
            message = "A claim goes where the inbox shows, and every project sees it."
            raise KeepdError(ErrorCode.INVALID, message, "To change its file, edit its slug first.")
        if problem := self._problem(waiting):
            remedy = f"Change it with `keepd review edit {waiting.id}`, or in {waiting.path}."
            raise KeepdError(ErrorCode.INVALID, f"The claim could not be applied: {problem}.", remedy)

    def _problem(self, waiting: claims.Waiting) -> str:
        """Why apply would skip it."""
        accepted = replace(waiting.suggestion, record_id=f"{_id_prefix(waiting)}000")
        try:
            record_for(waiting.claim_id, replace(waiting.claim, annotation=accepted), waiting.path.name)
        except Skip as skip:
            return str(skip)
        old = accepted.supersedes
        if old and type_of(old) != accepted.target_type:
            return "it supersedes a record of another type"
        if old and old not in self._record_ids:
            drafted = claims.drafted_ids(lambda path: Document(path).file.text, self._workspace, waiting)
            return "" if old in drafted else f"it supersedes {old}, which does not exist"
        return ""

    def _source(self, source: str) -> str:
        context = self._context
        kind, _, conversation = source.partition(":")
        if source and kind != CONVERSATION:
            return cited_file(source, str(context.project.worktree), str(context.project.home.path)) or source
        conversation = conversation or context.conversation or ""
        return (conversation and context.transcript_of(conversation)) or f"keepd:{context.channel}"

    def _finding(self, source: str, excerpt: str) -> Finding:
        if not (source and excerpt):
            return Finding.NOT_GIVEN
        project = self._context.project
        path = cited_file(source, str(project.worktree), str(project.home.path))
        return find_excerpt(path, excerpt, _NO_AGENT_WORDS)

    def _outcome(self, annotation: Annotation, title: str) -> str:
        if annotation.decision != "accept":
            return f"{'Deferred' if annotation.decision == 'defer' else 'Rejected'}: {title}"
        automatic = self._context.config.settings.canon_auto_apply
        when = "once its whole batch is decided" if automatic else "with `keepd canon apply`"
        return f"Accepted as {annotation.record_id}, which enters canon {when}: {title}"


def _id_prefix(waiting: claims.Waiting) -> str:
    return f"{PREFIXES[waiting.suggestion.target_type]}-{waiting.date}-"


def _outline(waiting: claims.Waiting) -> ReviewItem:
    claim, suggestion = waiting.claim, waiting.suggestion
    earlier = claim.annotation
    deferral = "; ".join(filter(None, [earlier.reason, earlier.review_trigger])) if waiting.deferred else ""
    return ReviewItem(
        id=waiting.id,
        kind=KIND,
        state="deferred" if waiting.deferred else "pending",
        title=suggestion.summary or waiting.claim_id,
        claim=claim.text,
        type=suggestion.target_type,
        description=f"{waiting.claim_id} in {waiting.path}",
        rationale=claim.rationale,
        uncertainty=f"{suggestion.confidence} confidence" + f"; deferred: {deferral}" * bool(deferral),
        source=claim.source_session,
        actions=tuple(DECISIONS),
        proposed_at=claim.observed_at or waiting.date,
        key=content_id(str(waiting.path), waiting.claim_id),
    )


def _as_proposal(waiting: claims.Waiting) -> Proposal:
    """`slug` is a fact's domain, or a competence's role and notebook, as in planner/pitfalls."""
    suggestion = waiting.suggestion
    is_named = suggestion.target_type in ("fact", "competence")
    parts = target_parts(suggestion.target_type, suggestion.target_file) if is_named else None
    return Proposal(
        kind=KIND,
        name=suggestion.summary,
        body=waiting.claim.text,
        type=suggestion.target_type,
        slug="/".join(parts or ()).lower(),
        tags=list(waiting.claim.tags),
        supersedes=suggestion.supersedes,
    )


def _as_draft(proposal: Proposal) -> ClaimDraft:
    is_competence = proposal.type == "competence"
    role, _, notebook = proposal.slug.partition("/") if is_competence else ("", "", "")
    return ClaimDraft(
        text=proposal.body,
        type=proposal.type or "fact",
        summary=proposal.name,
        domain="" if is_competence else proposal.slug,
        role=role,
        notebook=notebook,
        tags=proposal.tags,
        supersedes=proposal.supersedes,
    )


def _amended_claim(shown: Proposal, request: EditReview) -> Proposal:
    edited = amended(shown, request, EDITABLE)
    # A summary that was only the first sentence must not outlive that sentence.
    return replace(edited, name="") if edited.name == claims.first_sentence(shown.body) else edited
