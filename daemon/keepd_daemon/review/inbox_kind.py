"""What memories and durable notes share: they wait in the inbox file, cite evidence, and are not repeated."""

import uuid
from abc import ABC, abstractmethod
from functools import cached_property

from msgspec import json
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.origins import note_origin
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.corrections import remove_corrections
from keepd_daemon.review.checks import amended, public
from keepd_daemon.review.citing import check_citation, with_citation
from keepd_daemon.review.evidence import CONVERSATION, Finding
from keepd_daemon.review.inbox import Inbox, Item, Record, changing_inbox, decision_record, read_inbox
from keepd_daemon.review.memories.folder import SCOPES, memory_folders
from keepd_daemon.review.past_decisions import ExistingEntry, PastDecisions, evidence_key
from keepd_daemon.review.proposal_kind import ReviewContext, changed_meanwhile
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import moment, now
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.proposals import INCOMPLETE, field_texts, render_proposal
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Decided, Decision, Destination, EditReview, Offered, Proposal, ReviewItem

MAX_WAITING = 1000


class InboxProposalKind(ABC):
    kind: str
    required: tuple[str, ...]
    editable: tuple[str, ...]

    def __init__(self, context: ReviewContext) -> None:
        self.context = context
        self.project = context.project
        self._known_keys: dict[bytes, list[str]] = {}

    @abstractmethod
    def tidy(self, proposal: Proposal) -> Proposal:
        """With defaults filled in, and in the form in which it would be saved."""

    @abstractmethod
    def text_error(self, proposal: Proposal) -> str:
        """What in its own text keeps it from being saved."""

    @abstractmethod
    def duplicate_keys(self, proposal: Proposal) -> list[str]:
        """A proposal that shares one of these repeats it. The first is the strictest."""

    @abstractmethod
    def existing_entry(self, proposal: Proposal) -> ExistingEntry | None:
        """What the store already holds of it."""

    @abstractmethod
    def place(self, item: Item) -> str:
        """The path that it would be saved at. Empty if there is none."""

    @abstractmethod
    def destination(self, item: Item) -> Destination:
        """For the item's scope. Raises KeepdError if it could not be saved there."""

    @abstractmethod
    def carry_out(self, transaction: Transaction, item: Item, decision: Decision) -> Decided:
        """Change the store. A deferred item waits on as this leaves it."""

    def merged(self, stored: list[Item]) -> list[Item]:
        """With what the store itself says of items that wait."""
        return stored

    def write_through(self, transaction: Transaction, item: Item) -> None:
        """Tell the store that an item which it holds was amended."""
        return

    def approval_error(self, item: Item) -> str:
        return self.text_error(item.proposal)

    def waiting(self) -> list[ReviewItem]:
        return [self._outline(item_id, item) for item_id, item in self._items.items()]

    def examine(self, item: ReviewItem) -> ReviewItem:
        current = self._items[item.id]
        finding, problem = check_citation(self.context, current), self.approval_error(current)
        shown = public(current.proposal)
        if finding is Finding.PRIVATE:
            shown.excerpt = ""
        destinations = []
        scopes = sorted(SCOPES, key=lambda scope: scope != item.scope)
        for scope in [] if self.text_error(current.proposal) else scopes:
            try:
                proposal = replace(current.proposal, scope=scope, excerpt=shown.excerpt)
                destinations.append(self.destination(replace(current, proposal=proposal)))
            except KeepdError as error:
                problem = problem or (str(error) if scope == item.scope else "")
        return replace(
            item,
            destinations=destinations,
            excerpt=shown.excerpt,
            evidence=finding.value,
            verified=finding.holds,
            problem=problem,
            indexes=self._indexes,
            draft=render_proposal(shown, self.editable),
            fields=field_texts(shown, self.editable),
        )

    def propose(self, proposal: Proposal) -> Plan[Offered]:
        item = Item(key=str(uuid.uuid4()), proposal=proposal, proposed_at=now())
        item = with_citation(self.context, item, self.tidy)
        if lacking := self._lacking(item.proposal):
            return lambda _: Offered("incomplete", INCOMPLETE, problem=lacking)
        outcome, problem = "flawed" if self.text_error(item.proposal) else "added", self.approval_error(item)
        # Only evidence that holds can be new, or an invented quotation would undo a rejection.
        supported = check_citation(self.context, item).holds
        existing_entry = self.existing_entry(item.proposal)
        if Forgotten(self.project).bars("", _title(item), self.entry_body(item.proposal)):
            existing_entry = ExistingEntry("forgotten", existing_entry.excerpts if existing_entry else ())
        keys = set(self.duplicate_keys(item.proposal))

        def add(transaction: Transaction, inbox: Inbox) -> Offered:
            waiting = self.merged([other for other in inbox.waiting if other.proposal.kind == self.kind])
            twin = next((other for other in waiting if keys & set(self._keys(other))), None)
            past = PastDecisions(_title(item), keys, inbox.final, existing_entry)
            seen = past.has_seen(item.proposal.excerpt, twin.proposal.excerpt if twin else "")
            if (seen or not supported) and (repeated := self._repeated(_title(item), twin, past)):
                return repeated
            if len(inbox.waiting) >= MAX_WAITING and not twin:
                message = f"{MAX_WAITING:,} proposals wait already."
                raise KeepdError(ErrorCode.TOO_LARGE, message, "Decide some with `keepd review`.")
            added = replace(item, key=twin.key, noted_in=twin.noted_in) if twin else item
            inbox.waiting = [*(other for other in inbox.waiting if other.key != added.key), added]
            self.write_through(transaction, added)
            item_id = self.id_of(added)
            return Offered(
                outcome, f"Waiting for review as {item_id}: {_title(item)}", item_id, _title(item), problem
            )

        def plan(transaction: Transaction) -> Offered:
            if item.witnessed:
                remove_corrections(transaction, self.project, {proposal.source.partition(":")[2]})
            with changing_inbox(transaction, self.project) as inbox:
                return add(transaction, inbox)

        return plan

    def edit(self, item: ReviewItem, request: EditReview) -> Plan[str]:
        current = self._items[item.id]
        edited = replace(current, proposal=amended(current.proposal, request, self.editable))
        if _citation(edited) != _citation(current):
            edited = with_citation(
                self.context, replace(edited, witnessed=False, private_excerpt=False), self.tidy
            )
        edited.proposal = self.tidy(edited.proposal)
        if lacking := self._lacking(edited.proposal):
            raise KeepdError(ErrorCode.INVALID, lacking, "The item is unchanged.")
        edited.edited_from = list(dict.fromkeys(self._keys(current)))

        def plan(transaction: Transaction) -> str:
            with changing_inbox(transaction, self.project) as inbox:
                inbox.waiting.insert(self._take(inbox, item.id), edited)
            self.write_through(transaction, edited)
            return self.id_of(edited)

        return plan

    def decide(self, item: ReviewItem, decision: Decision) -> Plan[Decided]:
        current = self._items[item.id]
        proposal = replace(
            current.proposal,
            scope=decision.scope or current.proposal.scope,
            slug=decision.slug or current.proposal.slug,
        )
        chosen = (
            replace(current, proposal=proposal) if decision.action in ("approve", "project-only") else current
        )
        if decision.action == "approve" and (problem := self.approval_error(chosen)):
            raise cannot_save(problem, item.id)
        if check_citation(self.context, chosen) is Finding.PRIVATE:
            chosen = replace(chosen, proposal=replace(chosen.proposal, excerpt=""))

        def plan(transaction: Transaction) -> Decided:
            with changing_inbox(transaction, self.project) as inbox:
                position, subject = self._take(inbox, item.id), replace(chosen)
                decided = self.carry_out(transaction, subject, decision)
                inbox.decided.append(self._record(subject, decision, decided))
                kind, _, conversation = proposal.source.partition(":")
                if decided.entry and kind == CONVERSATION and conversation:
                    at = moment(current.proposed_at)
                    note_origin(transaction, self.project.home, decided.entry, conversation, at=at)
                if decision.action == "defer":
                    inbox.waiting.insert(position, replace(subject, state="deferred"))
            return decided

        return plan

    def plain_outcome(self, item: Item, decision: Decision, detail: str = "") -> Decided:
        """Of deferring or rejecting."""
        verb = "Deferred" if decision.action == "defer" else "Rejected"
        return Decided(decision.id, decision.action, f"{verb} {decision.id}: {_title(item)}{detail}")

    def collision(self, path: StorePath, decision: Decision) -> KeepdError:
        return KeepdError(
            ErrorCode.CONFLICT,
            f"{path} exists already, so item {decision.id} still waits.",
            "Overwrite it with --overwrite, rename the new one with --slug NAME, or cancel by doing neither.",
        )

    def entry_body(self, proposal: Proposal) -> str:
        return public(proposal).body

    def id_of(self, item: Item) -> str:
        """Without private text, which the writer may replace by a placeholder."""
        return content_id(
            item.key, public_text(render_proposal(item.proposal, self.editable)), self.place(item)
        )

    @cached_property
    def _stored(self) -> dict[str, Item]:
        waiting = read_inbox(self.project).waiting
        return {item.key: item for item in waiting if item.proposal.kind == self.kind}

    @cached_property
    def _items(self) -> dict[str, Item]:
        return {self.id_of(item): item for item in self.merged(list(self._stored.values()))}

    @cached_property
    def _indexes(self) -> list[str]:
        return [str(memories.index) for memories in memory_folders(self.project)]

    def _repeated(self, title: str, twin: Item | None, past: PastDecisions) -> Offered | None:
        """The answer to a proposal that is known already, unless it mends an error in its text."""
        if twin and not self.text_error(twin.proposal):
            twin_id = self.id_of(twin)
            return Offered("duplicate", f"Already waiting as {twin_id}: {title}", twin_id, title)
        if twin or not past.fate:
            return None
        return Offered("duplicate", f"Not proposed again, as it was {past.fate}: {title}", title=title)

    def _outline(self, item_id: str, item: Item) -> ReviewItem:
        shown = public(item.proposal)
        return ReviewItem(
            id=item_id,
            kind=self.kind,
            state=item.state,
            title=_title(item),
            claim=shown.body,
            type=shown.type,
            description=shown.description,
            scope=shown.scope,
            rationale=shown.rationale,
            uncertainty=shown.uncertainty,
            source=shown.source,
            proposed_at=item.proposed_at,
            key=content_id(item.key),
        )

    def _take(self, inbox: Inbox, item_id: str) -> int:
        """Remove the item, which must be as it was seen, and return where it stood."""
        key = self._items[item_id].key
        position = next((at for at, item in enumerate(inbox.waiting) if item.key == key), len(inbox.waiting))
        seen = [self._stored[key].proposal] if key in self._stored else []
        if [item.proposal for item in inbox.waiting[position : position + 1]] != seen:
            raise changed_meanwhile(item_id)
        del inbox.waiting[position : position + 1]
        return position

    def _lacking(self, proposal: Proposal) -> str:
        missing = [name for name in self.required if not getattr(proposal, name).strip()]
        return f"The proposal lacks: {', '.join(missing)}." if missing else ""

    def _keys(self, item: Item) -> list[str]:
        """Remembered, since each proposal of a batch is compared with every item that waits."""
        if (key := json.encode(item.proposal)) not in self._known_keys:
            self._known_keys[key] = self.duplicate_keys(item.proposal)
        return [*self._known_keys[key], *item.edited_from]

    def _record(self, item: Item, decision: Decision, decided: Decided) -> Record:
        # What was saved is recognised by the store, for as long as it is there.
        stored = decided.entry and (decision.action == "approve" or self.kind == "memory")
        saved = self.duplicate_keys(item.proposal) if stored else []
        return replace(
            decision_record(self.kind, _title(item), self.context.channel, decision, decided),
            marks=[key for key in dict.fromkeys(self._keys(item)) if key not in saved],
            evidence=evidence_key(item.proposal.excerpt),
        )


def cannot_save(problem: str, item_id: str) -> KeepdError:
    return KeepdError(ErrorCode.INVALID, problem, f"It still waits; see `keepd review edit {item_id}`.")


def scope_error(proposal: Proposal) -> str:
    return "" if proposal.scope in SCOPES else "The scope must be public or repo."


def _title(item: Item) -> str:
    return shorten(one_line(public(item.proposal).name), 200)


def _citation(item: Item) -> tuple[str, str]:
    return item.proposal.source, item.proposal.excerpt
