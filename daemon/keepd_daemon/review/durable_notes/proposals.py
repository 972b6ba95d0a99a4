"""Proposals of durable notes. Once one has a file in the vault, that file says what it is."""

import re
from functools import cached_property

from msgspec.structs import replace

from keepd_daemon.conversations.state import owner_of
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import unmask_phrases
from keepd_daemon.entries.rewording import with_private_parts
from keepd_daemon.entries.tombstones import remove_tombstone
from keepd_daemon.memory.knowledge import base as knowledge
from keepd_daemon.memory.knowledge import drafts
from keepd_daemon.projects.repo_folder import claim_repo_folder
from keepd_daemon.review.checks import public
from keepd_daemon.review.citing import check_citation
from keepd_daemon.review.durable_notes import note_text
from keepd_daemon.review.durable_notes.candidates import list_candidate, unlist_candidate
from keepd_daemon.review.durable_notes.entries import DURABLE_NOTE
from keepd_daemon.review.durable_notes.filing import Filing, key_of, note_error
from keepd_daemon.review.durable_notes.vault import NoteFile
from keepd_daemon.review.inbox import Item
from keepd_daemon.review.inbox_kind import InboxProposalKind, cannot_save
from keepd_daemon.review.past_decisions import ExistingEntry
from keepd_daemon.review.proposal_kind import preview
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.fences import with_fence_closed
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.wording import gist
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Decided, Decision, Destination, Proposal

_STATES = {"approve": "approved", "project-only": "project_only", "defer": "deferred", "reject": "rejected"}


class NoteProposals(InboxProposalKind):
    kind = DURABLE_NOTE
    required = ("name", "body")
    editable = (
        "name",
        "body",
        "source",
        "excerpt",
        "uncertainty",
        "rationale",
        "scope",
        "slug",
        "tags",
        "supersedes",
    )

    def tidy(self, proposal: Proposal) -> Proposal:
        """Private blocks are gathered at the end of the body, and reach the vault only as placeholders."""
        shown = public(proposal)
        body = with_fence_closed(shown.body.strip())
        return replace(
            shown,
            body=body
            and with_private_parts(body, f"{proposal.body}\n{proposal.rationale}\n{proposal.uncertainty}"),
            uncertainty=with_fence_closed(shown.uncertainty),
            scope=shown.scope.lower() or "public",
            source=one_line(shown.source.replace("`", "")),
            excerpt="\n".join(line.rstrip() for line in shown.excerpt.strip().split("\n")),
            rationale=one_line(shown.rationale),
            supersedes=one_line(shown.supersedes),
            tags=[tag for text in shown.tags if (tag := "-".join(re.findall(r"[\w/-]+", text)))],
        )

    def text_error(self, proposal: Proposal) -> str:
        return note_error(proposal)

    def approval_error(self, item: Item) -> str:
        if text_error := self.text_error(item.proposal):
            return text_error
        if not (finding := check_citation(self.context, item)).holds:
            return f"A durable note needs evidence, and {finding.value}."
        try:
            self._filing.superseded(item.proposal)
        except KeepdError as error:
            return str(error)
        return ""

    def duplicate_keys(self, proposal: Proposal) -> list[str]:
        return [content_id("knowledge", gist(public_text(proposal.body)))]

    def existing_entry(self, proposal: Proposal) -> ExistingEntry | None:
        claim = gist(public_text(proposal.body))
        for file in self._files:
            state = "saved" if file.established else file.note.review_state
            if state in ("saved", "rejected", "project_only") and gist(file.note.claim) == claim:
                cited = [citation.excerpt for citation in file.note.citations]
                return ExistingEntry(f"{state.replace('_', '-')} in {file.path}", cited)
        return None

    def place(self, item: Item) -> str:
        return self._filing.place(item) if self._has_vault else ""

    def destination(self, item: Item) -> Destination:
        path = self._filing.target(item)
        diff = preview(
            lambda transaction: self._filing.save(transaction, item, path, "approved (to be decided)")
        )
        return Destination(
            item.proposal.scope, str(path), self._filing.effect(item), diff, self._filing.is_taken(item)
        )

    def merged(self, stored: list[Item]) -> list[Item]:
        items = {item.key: item for item in stored}
        for file in self._files:
            key, state = key_of(file), file.note.review_state
            if file is not self._waiting_in_vault.get(key, file):
                continue
            if key in self._waiting_in_vault and state in ("", "pending", "deferred"):
                proposal = self.tidy(note_text.proposal_in(file.note))
                known = items.get(key) or Item(key=key, proposal=proposal)
                same = (known.proposal.source, known.proposal.excerpt) == (proposal.source, proposal.excerpt)
                items[key] = replace(
                    known,
                    proposal=proposal,
                    state=state or "pending",
                    witnessed=known.witnessed and same,
                    private_excerpt=known.private_excerpt and same,
                )
            elif state in ("rejected", "project_only") or file.established:
                items.pop(key, None)  # decided in the vault, by hand
        return list(items.values())

    def write_through(self, transaction: Transaction, item: Item) -> None:
        if item.key in self._waiting_in_vault:
            self._filing.file_proposal(transaction, item, item.state, f"edited ({self.context.channel})")

    def carry_out(self, transaction: Transaction, item: Item, decision: Decision) -> Decided:
        state = _STATES[decision.action]
        event = f"{state} ({self.context.channel})" + f": {decision.reason}" * bool(decision.reason)
        if item.noted_in:
            unlist_candidate(transaction, self.project, item.noted_in, item.key)
            item.noted_in = ""
        if decision.action == "approve":
            return self._approve(transaction, item, decision, event)
        path = None
        if self._has_vault and (item.key in self._waiting_in_vault or decision.action == "defer"):
            path = self._filing.file_proposal(transaction, item, state, event)
        if decision.action == "project-only":
            return self._keep_in_project(transaction, item, decision)
        if decision.action == "defer" and not path and self.project.memory.is_dir():
            owner, evidence = owner_of(self.context.conversation), check_citation(self.context, item).value
            path = list_candidate(transaction, self.project, owner, item.key, item.proposal, evidence)
            item.noted_in = path.name
        decided = self.plain_outcome(item, decision, f" → {path}" if path else "")
        return replace(decided, path=str(path or ""))

    def _approve(self, transaction: Transaction, item: Item, decision: Decision, event: str) -> Decided:
        path = self._filing.target(item)
        if self._filing.is_taken(item) and not decision.overwrite:
            raise self.collision(path, decision)
        if item.proposal.scope == "repo":
            claim_repo_folder(transaction, self.project)
        entry_id = self._filing.save(transaction, item, path, event)
        remove_tombstone(transaction, self.project, entry_id)
        unmask_phrases(transaction, self.project, f"{item.proposal.name}\n{item.proposal.body}")
        message = f"Saved [knowledge] {item.proposal.name} → {path}"
        return Decided(decision.id, decision.action, message, str(path), entry_id)

    def _keep_in_project(self, transaction: Transaction, item: Item, decision: Decision) -> Decided:
        proposal, finding = item.proposal, check_citation(self.context, item)
        if text_error := self.text_error(proposal):
            raise cannot_save(text_error, decision.id)
        lines = [proposal.body, f"Uncertainty: {proposal.uncertainty}" * bool(proposal.uncertainty)]
        lines.append(f'Evidence: "{one_line(proposal.excerpt)}"' * finding.holds)
        source = proposal.source if finding.holds else ""
        fact = drafts.draft("fact", proposal.name, "\n\n".join(filter(None, lines)), source=source)
        path, _ = knowledge.append_entry(transaction, self.project, fact)
        message = f"Saved [project] {proposal.name} → {path}"
        return Decided(decision.id, decision.action, message, str(path), fact.id)

    @cached_property
    def _filing(self) -> Filing:
        return Filing(self.project, self.context.config.settings)

    @cached_property
    def _has_vault(self) -> bool:
        try:
            return bool(self._filing)
        except KeepdError:
            return False

    @property
    def _files(self) -> list[NoteFile]:
        return self._filing.vault.files if self._has_vault else []

    @property
    def _waiting_in_vault(self) -> dict[str, NoteFile]:
        return self._filing.waiting if self._has_vault else {}
