"""An agent's corrections and retractions of reviewed memory, which wait in the inbox."""

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.review.inbox import Item
from keepd_daemon.review.inbox_kind import InboxProposalKind
from keepd_daemon.review.past_decisions import ExistingEntry
from keepd_daemon.review.proposal_kind import ReviewContext, preview
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.entry import Entry, content_id
from keepd_daemon.text.wording import gist
from keepd_daemon.upkeep.editor import AGENT, Editor
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Decided, Decision, Destination, Proposal, ReviewItem

KIND = "edit"
CORRECTION, RETRACTION = "correction", "retraction"


def edit_proposal(entry: Entry, change: str, title: str, body: str, reason: str) -> Proposal:
    return Proposal(
        kind=KIND,
        type=change,
        name=title,
        body=body,
        rationale=reason,
        supersedes=entry.id,
        slug=entry.version,
        description=f"{entry.kind} {entry.id} now reads: {shorten(one_line(entry.body), 600)}",
    )


class EditProposals(InboxProposalKind):
    """`supersedes` names the entry, and `slug` the version that it had when the change was proposed."""

    kind = KIND
    required = ("name", "supersedes")
    editable = ("name", "body", "rationale")

    def __init__(self, catalog: Catalog, context: ReviewContext) -> None:
        super().__init__(context)
        self._catalog = catalog
        self._plans: dict[str, Plan[object]] = {}

    def waiting(self) -> list[ReviewItem]:
        return [replace(item, actions=("approve", "defer", "reject")) for item in super().waiting()]

    def examine(self, item: ReviewItem) -> ReviewItem:
        examined = super().examine(item)
        places = [replace(place, scope="") for place in examined.destinations[:1]]
        return replace(examined, destinations=places, indexes=[])

    def decide(self, item: ReviewItem, decision: Decision) -> Plan[Decided]:
        decide, current = super().decide(item, decision), self._items[item.id]
        if decision.action == "approve":
            self._plans[current.key] = self._plan(current.proposal)  # slow, so not in the transaction
        return decide

    def tidy(self, proposal: Proposal) -> Proposal:
        return replace(proposal, name=one_line(proposal.name), scope="")

    def text_error(self, proposal: Proposal) -> str:
        try:
            if self._editor(proposal).entry.version != proposal.slug:
                return "The entry has changed since this was proposed."
            preview(self._plan(proposal))
        except KeepdError as error:
            return str(error)
        return ""

    def duplicate_keys(self, proposal: Proposal) -> list[str]:
        parts = (proposal.supersedes, proposal.slug, proposal.type, gist(proposal.name), gist(proposal.body))
        return [content_id(KIND, *parts)]

    def existing_entry(self, proposal: Proposal) -> ExistingEntry | None:
        return None

    def place(self, item: Item) -> str:
        return item.proposal.supersedes

    def destination(self, item: Item) -> Destination:
        path, proposal = str(self._editor(item.proposal).found.path), item.proposal
        if proposal.type == RETRACTION:
            return Destination("", path, "forgets the entry")
        editor = self._editor(proposal)
        diff = preview(editor.found.store.edit(self.project, editor.found, proposal.name, proposal.body))
        return Destination("", path, "replaces the entry's text, and keeps the old one as a version", diff)

    def carry_out(self, transaction: Transaction, item: Item, decision: Decision) -> Decided:
        if decision.action != "approve":
            return self.plain_outcome(item, decision)
        proposal = item.proposal
        entry_id = str(self._plans[item.key](transaction) or proposal.supersedes)
        verb = "Retracted" if proposal.type == RETRACTION else "Corrected"
        return Decided(decision.id, decision.action, f"{verb} {entry_id}: {proposal.name}", entry=entry_id)

    def _editor(self, proposal: Proposal) -> Editor:
        return Editor(self._catalog, self.project, proposal.supersedes)

    def _plan(self, proposal: Proposal) -> Plan[object]:
        editor = Editor(self._catalog, self.project, proposal.supersedes, proposal.slug)
        if proposal.type == RETRACTION:
            return editor.retract(proposal.rationale)
        return editor.edit(proposal.name, proposal.body, AGENT, proposal.rationale)
