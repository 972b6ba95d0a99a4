"""Proposals of public and repo memories."""

import contextlib
import re
from functools import cached_property

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import unmask_phrases
from keepd_daemon.entries.tombstones import remove_tombstone
from keepd_daemon.memory.audience import PRIVATE_TEXT_NOTE
from keepd_daemon.projects.repo_folder import claim_repo_folder
from keepd_daemon.review.checks import public
from keepd_daemon.review.inbox import Item
from keepd_daemon.review.inbox_kind import InboxProposalKind, cannot_save, scope_error
from keepd_daemon.review.memories.folder import MemoryFolder, memory_folders, read_memory
from keepd_daemon.review.memories.format import TYPES, Memory, parse_memory, render_memory
from keepd_daemon.review.memories.team import TEAM, new_rule_path, rule_id, rule_paths
from keepd_daemon.review.past_decisions import ExistingEntry
from keepd_daemon.review.proposal_kind import preview
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import public_file
from keepd_daemon.text.private_tags import find_tags, has_private_block
from keepd_daemon.text.proposals import MEMORY_FIELDS
from keepd_daemon.text.secrets import hide_secrets
from keepd_daemon.text.wording import gist
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Decided, Decision, Destination, Proposal

MAX_NAME_CHARACTERS = 200
MAX_DESCRIPTION_CHARACTERS = 1000

_SLUG = re.compile(r"(?=.{1,100}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")
_MARKUP_IN_NAME = re.compile(r"\A(?:[{&*!|>%#'\"]|[-?](?:\s|--))|:(?:\s|\Z)|[\[\]]")
_TRIGGER = re.compile(r"\w[\w.:/-]{0,99}")


class MemoryProposals(InboxProposalKind):
    kind = "memory"
    required = MEMORY_FIELDS
    editable = (*MEMORY_FIELDS, "scope", "triggers", "uncertainty", "source", "excerpt")

    def tidy(self, proposal: Proposal) -> Proposal:
        usual = "public" if proposal.type in ("user", "feedback") else "repo"
        scope = (
            "repo" if proposal.scope == TEAM else proposal.scope
        )  # only a decision writes in the repository
        return replace(proposal, scope=scope or usual, description=one_line(proposal.description))

    def text_error(self, proposal: Proposal) -> str:
        name, shown, memory = proposal.name, public(proposal), _memory(proposal)
        if any(find_tags(text) for text in (name, proposal.slug, memory.description)):
            return "Only the body of a memory may hold private text."
        if not _SLUG.fullmatch(proposal.slug) or proposal.slug == "memory":
            return (
                f"The slug {shown.slug[:80]!r} cannot name a memory's file: it takes up to 100 lower-case"
                " letters, digits and single hyphens, and is not `memory`."
            )
        if "\n" in name or len(name) > MAX_NAME_CHARACTERS or _MARKUP_IN_NAME.search(name):
            return (
                f"The name must be one line of up to {MAX_NAME_CHARACTERS} characters,"
                " without YAML, `: ` or square brackets."
            )
        if len(memory.description) > MAX_DESCRIPTION_CHARACTERS:
            return f"The description is longer than {MAX_DESCRIPTION_CHARACTERS:,} characters."
        if proposal.type not in TYPES:
            return f"The type must be one of {', '.join(TYPES)}."
        if not all(map(_TRIGGER.fullmatch, proposal.triggers)):
            return "Each trigger must be the name of a skill."
        if find_front_matter(proposal.body):
            return "The body must not open with front matter."
        if not parse_memory(public_file(render_memory(memory))).name:
            return "The description would mark the whole file as private."
        return "" if proposal.scope == TEAM else scope_error(proposal)

    def duplicate_keys(self, proposal: Proposal) -> list[str]:
        return _keys(_memory(public(proposal)))

    def entry_body(self, proposal: Proposal) -> str:
        return _memory(public(proposal)).text

    def existing_entry(self, proposal: Proposal) -> ExistingEntry | None:
        key = self.duplicate_keys(proposal)[0]
        paths = [path for memories in self._memory_folders.values() for path in memories.files.values()]
        with contextlib.suppress(KeepdError):
            paths += rule_paths(self.project)
        for path in paths:
            with contextlib.suppress(KeepdError):  # `status` names the file
                if (memory := read_memory(path)) and _keys(memory)[0] == key:
                    return ExistingEntry(f"saved in {path}")
        return None

    def place(self, item: Item) -> str:
        memories = self._memory_folders.get(item.proposal.scope)
        return f"{memories.folders[0]}/{item.proposal.slug}.md" if memories else ""

    def destination(self, item: Item) -> Destination:
        proposal = item.proposal
        memories = self._memory_folders[proposal.scope]
        path = memories.path_of(proposal.slug)
        diff = preview(lambda transaction: memories.save(transaction, path, _memory(proposal)))
        taken = memories.copies(path.name)
        effect = f"creates it, and adds its line to {memories.index.name}"
        if taken:
            effect = f"replaces all of {'that file' if taken[0] == path else taken[0]}, and its index line"
        return Destination(proposal.scope, str(path), effect, diff, bool(taken))

    def carry_out(self, transaction: Transaction, item: Item, decision: Decision) -> Decided:
        proposal = item.proposal
        if decision.action in ("defer", "reject"):
            return self.plain_outcome(item, decision)
        if text_error := self.text_error(proposal):
            raise cannot_save(text_error, decision.id)
        unmask_phrases(transaction, self.project, render_memory(_memory(proposal)))
        if decision.action == "approve" and proposal.scope == TEAM:
            return self._save_for_team(transaction, proposal, decision)
        memories = self._memory_folders["repo" if decision.action == "project-only" else proposal.scope]
        path = memories.path_of(proposal.slug)
        path.check_writable()
        # Read through the transaction too, so that a file which appears meanwhile is noticed.
        taken = [path] if transaction.read(path) is not None else memories.copies(path.name)
        if taken and not decision.overwrite:
            raise self.collision(taken[0], decision)
        if memories.scope == "repo":
            claim_repo_folder(transaction, self.project)
        memories.save(transaction, path, _memory(proposal))
        entry_id = memories.entry_id(path)
        remove_tombstone(transaction, self.project, entry_id)
        message = f"Saved [{memories.scope}] {proposal.name} → {path}"
        return Decided(decision.id, decision.action, message, str(path), entry_id)

    def _save_for_team(self, transaction: Transaction, proposal: Proposal, decision: Decision) -> Decided:
        path = new_rule_path(self.project, proposal.slug)
        if transaction.read(path) is not None and not decision.overwrite:
            raise self.collision(path, decision)
        transaction.edit_text(path, lambda _: hide_secrets(render_memory(_memory(proposal))))
        remove_tombstone(transaction, self.project, rule_id(path))
        message = f"Saved [{TEAM}] {proposal.name} → {path}. Your team will see it, once it is committed."
        message += f" {PRIVATE_TEXT_NOTE}" * has_private_block(proposal.body)
        return Decided(decision.id, decision.action, message, str(path), rule_id(path))

    @cached_property
    def _memory_folders(self) -> dict[str, MemoryFolder]:
        return {memories.scope: memories for memories in memory_folders(self.project)}


def _memory(proposal: Proposal) -> Memory:
    return Memory(proposal.name, proposal.description, proposal.type, proposal.body, tuple(proposal.triggers))


def _keys(memory: Memory) -> list[str]:
    """The same body is a repeat if it comes with the same description, or the same name."""
    return [content_id("memory", gist(memory.body), gist(text)) for text in (memory.description, memory.name)]
