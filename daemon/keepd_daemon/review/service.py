"""The one inbox, over every kind of proposal."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import claim_repo_folder
from keepd_daemon.review.card import card
from keepd_daemon.review.checks import checked
from keepd_daemon.review.durable_notes.entries import DURABLE_NOTE
from keepd_daemon.review.inbox import read_inbox
from keepd_daemon.review.proposal_kind import ProposalKind, ReviewContext, onlooker
from keepd_daemon.review.similar import most_similar, subject_of
from keepd_daemon.text.cleaning import captured, one_line
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.secrets import format_secret_warning
from keepd_protocol.envelope import Failure
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem
from keepd_protocol.review import Decided, Decision, EditReview, Offered, Proposal, ReviewItem

Commit = Callable[[Plan[Any]], Any]

MAX_PROPOSALS = 100
MAX_DECISIONS = 1000
MIN_ID_CHARACTERS = 4
MAX_REASON_CHARACTERS = 1000


class Review:
    """`commit` is for a request with one effect, whose plan can then leave a receipt."""

    def __init__(
        self, writer: Writer, catalog: Catalog, kinds: Sequence[Callable[[ReviewContext], ProposalKind]]
    ) -> None:
        self._writer = writer
        self._catalog = catalog
        self._kinds = kinds

    def waiting(self, context: ReviewContext) -> list[ReviewItem]:
        """Outlines only. A kind that cannot be read is passed over; `problems` names it."""
        items = []
        for open_kind in self._kinds:
            with contextlib.suppress(KeepdError):
                items += open_kind(context).waiting()
        return items

    def pending_ids(self, project: Project) -> set[str]:
        return {item.id for item in self.waiting(onlooker(project)) if item.state == "pending"}

    def problems(self, context: ReviewContext) -> Iterator[Problem]:
        for open_kind in self._kinds:
            try:
                open_kind(context).waiting()
            except KeepdError as error:
                yield Problem(error.message, error.remedy)

    def items(
        self, context: ReviewContext, states: Sequence[str], limit: int | None = None
    ) -> list[ReviewItem]:
        found = [(kind, item) for kind, item in self._all(context) if item.state in states]
        found.sort(key=lambda pair: (states.index(pair[1].state), pair[1].proposed_at))
        return [self._in_full(context, kind, item) for kind, item in found[:limit]]

    def item(self, context: ReviewContext, item_id: str) -> ReviewItem:
        return self._in_full(context, *self._find(context, item_id))

    def propose(
        self, context: ReviewContext, proposals: list[Proposal], commit: Commit | None = None
    ) -> list[Offered]:
        """If one cannot be kept at all, none is."""
        _check_batch(len(proposals), MAX_PROPOSALS)
        warnings = [format_secret_warning(new.body, new.rationale, new.uncertainty) for new in proposals]
        proposals = [checked(proposal) for proposal in proposals]
        if proposals:
            # This fixes the repo scope's folder, which is part of an item's id, and lets the inbox follow
            # a move. A store that cannot be written is no reason to lose the proposal.
            with contextlib.suppress(KeepdError):
                self._writer.commit(partial(claim_repo_folder, project=context.project))
        kind_named = cache(partial(self._kind, context))
        plans = [kind_named(proposal.kind).propose(proposal) for proposal in proposals]
        offers: list[Offered] = (commit or self._writer.commit)(
            lambda transaction: [
                _add_warning(plan(transaction), warning)
                for plan, warning in zip(plans, warnings, strict=True)
            ]
        )
        return offers

    def edit(self, context: ReviewContext, request: EditReview) -> ReviewItem:
        return self.item(context, self._writer.commit(self.edit_plan(context, request)))

    def edit_plan(self, context: ReviewContext, request: EditReview) -> Plan[str]:
        """It returns the item's new id."""
        kind, item = self._find(context, request.id)
        return kind.edit(item, request)

    def decide(
        self, context: ReviewContext, decisions: list[Decision], commit: Commit | None = None
    ) -> list[Decided]:
        if context.channel in ("mcp", "hook"):
            raise KeepdError(
                ErrorCode.INVALID, "Only a person decides.", "Ask the user to run `keepd review`."
            )
        _check_batch(len(decisions), MAX_DECISIONS)
        commit = commit if commit and len(decisions) == 1 else self._writer.commit
        return [self._decide(context, decision, commit) for decision in decisions]

    def _decide(self, context: ReviewContext, decision: Decision, commit: Commit) -> Decided:
        try:
            kind, item = self._find(context, decision.id)
            if decision.action not in item.actions:
                message = f"{decision.action} does not apply to a {item.kind}."
                raise KeepdError(ErrorCode.INVALID, message, f"Use {', '.join(item.actions)}.")
            reason = one_line(captured(decision.reason, MAX_REASON_CHARACTERS))
            plan = kind.decide(item, replace(decision, id=item.id, reason=reason))
            decided: list[Decided] = commit(lambda transaction: [plan(transaction)])
            return decided[0]
        except KeepdError as error:
            failure = Failure(error.code, error.message, error.remedy)
            return Decided(decision.id, decision.action, str(error), error=failure)

    def _all(self, context: ReviewContext) -> list[tuple[ProposalKind, ReviewItem]]:
        kinds = [open_kind(context) for open_kind in self._kinds]
        return [(kind, item) for kind in kinds for item in kind.waiting()]

    def _kind(self, context: ReviewContext, name: str) -> ProposalKind:
        kinds = {kind.kind: kind for kind in (open_kind(context) for open_kind in self._kinds)}
        if name not in kinds:
            message = f"{name[:40]!r} is not a kind of proposal."
            raise KeepdError(ErrorCode.INVALID, message, f"Use {', '.join(kinds)}.")
        return kinds[name]

    def _find(self, context: ReviewContext, item_id: str) -> tuple[ProposalKind, ReviewItem]:
        every = []
        for kind in (open_kind(context) for open_kind in self._kinds):
            for item in kind.waiting():
                if item.id == item_id:
                    return kind, item  # the other kinds' stores need not be read
                every.append((kind, item))
        start = item_id.strip().lower() if len(item_id.strip()) >= MIN_ID_CHARACTERS else None
        found = [pair for pair in every if start and pair[1].id.startswith(start)]
        if len(found) == 1:
            return found[0]
        if found:
            raise KeepdError(
                ErrorCode.INVALID, f"Several items start with {item_id!r}.", "Give more of the id."
            )
        for record in reversed(read_inbox(context.project).final):
            if start and record.id.startswith(start):
                message = f"Item {record.id} was decided at {record.time}: {record.action}."
                raise KeepdError(ErrorCode.CONFLICT, message, "Nothing was done now.")
        raise KeepdError(
            ErrorCode.NOT_FOUND,
            f"No item {item_id[:80]!r} waits here. It may have been decided, and an id changes when its"
            " text or destination does.",
            "`keepd review list` shows what waits now.",
        )

    def _in_full(self, context: ReviewContext, kind: ProposalKind, outline: ReviewItem) -> ReviewItem:
        item = kind.examine(outline)
        item = replace(item, similar=item.similar or most_similar(item, self._candidates(context, item)))
        return replace(item, text=card(item))

    def _candidates(self, context: ReviewContext, item: ReviewItem) -> Iterator[Entry]:
        with contextlib.suppress(KeepdError):  # an item is worth showing without them
            if context.search:
                yield from context.search(subject_of(item))
            else:
                for kind in ("memory", DURABLE_NOTE):
                    yield from self._catalog.entries(context.project, kind)


def _add_warning(offered: Offered, warning: str) -> Offered:
    if warning and offered.outcome in ("added", "flawed"):
        offered.message += f"\n{warning}"
    return offered


def _check_batch(size: int, limit: int) -> None:
    if size > limit:
        raise KeepdError(ErrorCode.TOO_LARGE, f"A batch holds at most {limit:,} items.", "Split it.")
