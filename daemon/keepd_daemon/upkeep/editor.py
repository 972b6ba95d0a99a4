"""The plans that correct, pin and retract an entry, whichever store holds it."""

from collections.abc import Callable
from functools import cache, cached_property, partial

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.erased_text import unmask_phrases
from keepd_daemon.entries.store import Found
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.entries.upkeep import Upkeep, Upkeeps, change_upkeep
from keepd_daemon.erasure.service import ErasureService
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.project import Project
from keepd_daemon.text.conflicts import NOTE as CONFLICT_NOTE
from keepd_daemon.text.dates import now
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.placeholders import strip_tags
from keepd_daemon.text.privacy import private_spans
from keepd_daemon.text.private_edits import hide_private_words, split_words
from keepd_daemon.text.secrets import hide_secrets
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.upkeep import Version

type Redactor = Callable[[Version], Version]

PERSON, AGENT = "person", "agent"


def build_version_error(entry_id: str) -> KeepdError:
    message = f"Entry {entry_id} has changed since the version that this edit was made from."
    return KeepdError(ErrorCode.CONFLICT, message, "Nothing was changed. Read it again, then redo the edit.")


class Editor:
    """For one entry and one request."""

    def __init__(self, catalog: Catalog, project: Project, given_id: str, version: str = "") -> None:
        """Raise `conflict` unless the entry is at `version`. By default that is the version read here."""
        self.project = project
        self.found: Found = catalog.find(project, catalog.shown_id(project, given_id))
        self.entry = self.found.entry
        self.upkeep = Upkeeps(project).of(self.entry.id)
        if self.found.forgotten:
            if catalog.shown_id(project, given_id) != self.entry.id:  # an edit committed between the reads
                raise build_version_error(self.entry.id)
            remedy = f"`keepd forget --undo {self.entry.id}` brings it back."
            raise KeepdError(ErrorCode.NOT_FOUND, f"Entry {self.entry.id} is forgotten.", remedy)
        if version and version != self.entry.version:
            raise build_version_error(self.entry.id)

    @cached_property
    def private_text(self) -> PrivateTextStorage:
        return PrivateTextStorage(self.project.home)

    @cached_property
    def editable(self) -> Entry:
        """The text that an edit replaces. Other stores change in place, and keep their own private blocks."""
        if self.entry.kind not in KNOWLEDGE_KINDS:
            return self.entry
        return self.found.store.read_private_version(self.project, self.found)

    def require_current(self) -> None:
        if self.entry.superseded_by:
            message = f"{self.entry.id} is superseded by {self.entry.superseded_by}."
            raise KeepdError(ErrorCode.CONFLICT, message, "Change that entry instead.")

    def edit(self, title: str, body: str, by: str, reason: str, pin: bool | None = None) -> Plan[str]:
        """The plan returns the entry's id."""
        if CONFLICT_NOTE in self.entry.body:
            message = f"Entry {self.entry.id} has an unresolved merge conflict in {self.found.path}."
            raise KeepdError(ErrorCode.CONFLICT, message, "Resolve it there first.")
        reword = self.found.store.edit(self.project, self.found, title, body)
        redact = self.build_redactor(title, body)
        removals = self._plan_removals(redact)

        def plan(transaction: Transaction) -> str:
            entry_id = reword(transaction)
            for version_id, remove in removals.items():
                if version_id != entry_id:
                    remove(transaction)
            self.keep_version(transaction, entry_id, by, reason, pin, redact)
            unmask_phrases(transaction, self.project, f"{title}\n{body}")
            return entry_id

        return self.guard_version(plan)

    def build_redactor(self, title: str, body: str) -> Redactor:
        """Return a function that hides a version's likely secrets, and the words that become private."""
        old_blocks = self._expand_blocks(f"{self.editable.title}\n{self.editable.body}")
        new_blocks = self._expand_blocks(f"{title}\n{body}") - old_blocks
        private_words = {word for block in new_blocks for word in split_words(strip_tags(block))}

        @cache
        def hide(old_text: str, new_text: str) -> str:
            without_secrets = hide_secrets(old_text, self.private_text.is_allowed)
            return hide_private_words(without_secrets, new_text, private_words)

        return lambda old: replace(old, title=hide(old.title, title), body=hide(old.body, body))

    def _expand_blocks(self, text: str) -> set[str]:
        return {self.private_text.expand_placeholders(text[start:end]) for start, end in private_spans(text)}

    def _plan_removals(self, redact: Redactor) -> dict[str, Plan[object]]:
        """A knowledge file keeps earlier versions as forgotten entries, which cannot be redacted in place."""
        removals = {}
        for version in [*self.upkeep.earlier, self._build_version()]:
            if redact(version) != version and self.entry.kind in KNOWLEDGE_KINDS:
                found = self.found.store.find(self.project, version.id)
                if found and (found.forgotten or version.id == self.entry.id):
                    removals[version.id] = found.store.remove(self.project, found)
        return removals

    def _build_version(self) -> Version:
        return Version(self.entry.id, self.editable.title, self.editable.body, self.entry.date)

    def guard_version[T](self, plan: Plan[T]) -> Plan[T]:
        """Return `plan`, made to fail with `conflict` if the entry has changed since it was read."""

        def guarded_plan(transaction: Transaction) -> T:
            changed_ids = transaction.once("changed entry ids", set[str])  # by this transaction's other plans
            try:
                result = plan(transaction)
            finally:
                # After `plan` has read its files: the writer runs both again if one changes from here on.
                if self.entry.id in changed_ids or not self._is_unchanged():
                    raise build_version_error(self.entry.id)
            changed_ids.add(self.entry.id)
            return result

        return guarded_plan

    def _is_unchanged(self) -> bool:
        current = self.found.store.find(self.project, self.entry.id)
        return (
            current is not None
            and current.entry.version == self.entry.version
            and current.entry.superseded_by == self.entry.superseded_by
            and not current.forgotten
            and self.entry.id not in Forgotten(self.project).hidden
        )

    def keep_version(
        self, transaction: Transaction, new_id: str, by: str, reason: str, pin: bool | None, redact: Redactor
    ) -> None:
        version = replace(self._build_version(), changed_at=now(), changed_by=by, reason=reason)
        upkeeps = Upkeeps(self.project)  # a pin may have been committed since `self.upkeep`
        before = upkeeps.of(self.entry.id)
        # The file of each earlier id has the versions before it.
        for version_id in {old.id for old in [*before.earlier, version]} - {new_id}:
            stored = upkeeps.of(version_id).earlier
            if (redacted := list(map(redact, stored))) != stored:
                self.change(transaction, partial(replace, earlier=redacted), version_id)
        earlier = list(map(redact, [*before.earlier, version]))
        after = replace(before, pinned=before.pinned if pin is None else pin, earlier=earlier)
        self.change(transaction, lambda _: after, new_id)

    def retract(self, reason: str) -> Plan[None]:
        forget = ErasureService.plan_forget(self.project, self.found)

        def plan(transaction: Transaction) -> None:
            forget(transaction)
            self.change(transaction, lambda upkeep: replace(upkeep, retracted=reason))

        return self.guard_version(plan)

    def change(self, transaction: Transaction, change: Callable[[Upkeep], Upkeep], new_id: str = "") -> None:
        entry = self.entry
        change_upkeep(
            transaction,
            self.project,
            entry.scope,
            self.found.path,
            new_id or entry.id,
            lambda upkeep: replace(change(upkeep), kind=entry.kind),
        )
