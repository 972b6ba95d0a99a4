"""`ErasureService`: collects every participant's plan, and commits them with the tombstones."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from keepd_daemon.conversations.known_projects import known_projects
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.erased_text import create_excerpt, hash_path
from keepd_daemon.entries.store import Found
from keepd_daemon.entries.tombstones import (
    PURGED_TOGGLE_COUNT,
    Tombstone,
    add_conversation_tombstones,
    add_entry_tombstones,
    fingerprint,
    hash_source,
)
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.erasure.participant import (
    ConversationErasure,
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.server.call import Call
from keepd_daemon.text.dates import today
from keepd_daemon.text.entry import Scope
from keepd_daemon.text.erasing import MARK, Digest, digests_of
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Forgot


class ErasureService:
    def __init__(
        self,
        participants: Sequence[ErasureParticipant],
        conversations: Conversations,
        writer: Writer,
        flush_captures: Callable[[], None],
    ) -> None:
        """`flush_captures` writes the captured text that is still in memory."""
        self._participants = participants
        self._conversations = conversations
        self._writer = writer
        self._flush_captures = flush_captures

    @staticmethod
    def plan_forget(project: Project, found: Found) -> Plan[None]:
        """Return the plan that hides `found`. Its text stays, so no participant is involved."""
        mark_forgotten = found.store.forget(project, found)
        tombstone = _create_tombstone(project, found)
        if found.toggle_count:
            earlier_ids = (version.id for version in Upkeeps(project).of(found.entry.id).earlier)
            tombstone = replace(tombstone, aliases=tuple({*earlier_ids, *found.later_ids} - {found.entry.id}))
        elif found.store.marks_forgotten:
            tombstone = replace(
                tombstone, excerpt=create_excerpt(found.entry, found.path, is_whole_file=False)
            )

        def plan(transaction: Transaction) -> None:
            mark_forgotten(transaction)
            add_entry_tombstones(transaction, project, [tombstone])

        return plan

    def purge_entry(self, call: Call, found: Found, dry_run: bool) -> Forgot:
        """Erase the text of `found` from its store and from every copy."""
        entry, registry = found.entry, self._conversations.registry
        # A project's entry is left in other projects' stores, since what they hold is their own.
        is_global = entry.scope == Scope.GLOBAL
        call.progress("Looking for copies")
        if not dry_run:
            recent = registry.recent(None if is_global else call.project)
            self._conversations.usages([conversation.id for conversation in recent])  # reads transcripts
            self._flush_captures()
            self._conversations.save_touched()
        copies, skipped = self._list_copies(
            known_projects(registry, call.project) if is_global else [call.project]
        )
        purge = EntryPurge(call.project, found, copies)
        remove_entry = found.store.remove(call.project, found)
        plans = [participant.plan_erasure(purge) for participant in self._participants]

        def stage(transaction: Transaction, plans: list[ErasurePlan]) -> list[str]:
            remove_entry(transaction)
            replaced_ids = [entry_id for plan in plans for entry_id in plan.stage(transaction) or ()]
            for copy in purge.quoting:
                if transaction.exists(copy.path):
                    transaction.edit_text(copy.path, partial(purge.erased, copy))
            return replaced_ids

        preview = Transaction()
        stage(preview, [plan for plan in plans if plan.is_reported])
        paths = sorted(operation.path for operation in preview.operations)
        git_copies = {path: description for path in paths if (description := _describe_git_copy(path))}
        unreachable = [
            *_list_unreachable(purge, plans, paths, git_copies.values()),
            *skipped,
            "the hosts' own transcripts, exports and backups",
        ]
        reply = Forgot(entry.id, entry.kind, "purged", "", today(), paths, unreachable)
        if dry_run:
            return replace(reply, state="unchanged")

        tombstone = _create_purge_tombstone(purge, git_copies.keys(), not preview.exists(found.path))

        def commit_plan(transaction: Transaction) -> Forgot:
            add_entry_tombstones(
                transaction, call.project, _list_purge_tombstones(purge, tombstone, stage(transaction, plans))
            )
            return _mask_file_name(reply, found.path) if found.in_file_name else reply

        execute_plans(plans, partial(call.commit, commit_plan))
        return reply

    def erase_conversations(self, request: ConversationErasure) -> list[str]:
        """Erase them in one transaction, and return descriptions of the copies that outlive it."""
        self._flush_captures()
        plans = [participant.plan_erasure(request) for participant in self._participants]

        def commit_plan(transaction: Transaction) -> list[str]:
            for plan in plans:
                plan.stage(transaction)
            if not request.expired:
                add_conversation_tombstones(transaction, request.project, request.conversation_ids)
            return [operation.path for operation in transaction.operations]

        paths = execute_plans(plans, partial(self._writer.commit, commit_plan))
        return [description for plan in plans for description in plan.list_unreachable(paths)]

    def _list_copies(self, projects: list[Project]) -> tuple[list[Copy], list[str]]:
        """Return the files to search, and the reasons why others cannot be listed."""
        copies: dict[str, Copy] = {}
        skipped = []
        for project, participant in itertools.product(projects, self._participants):
            try:
                copies |= {copy.path.location: copy for copy in participant.list_copies(project)}
            except KeepdError as error:
                skipped.append(f"the files of {project.base}, since {error.message}")
        return list(copies.values()), list(dict.fromkeys(skipped))


def execute_plans[T](plans: list[ErasurePlan], commit: Callable[[], T]) -> T:
    for plan in plans:
        plan.before_commit()
    with contextlib.ExitStack() as locks:
        for plan in plans:
            locks.enter_context(plan.lock())
        result = commit()
        for plan in plans:
            plan.after_commit()
    return result


def _create_tombstone(project: Project, found: Found) -> Tombstone:
    entry = found.entry
    return Tombstone(
        id=entry.id,
        project_id=project.id if entry.scope == Scope.PROJECT else "",
        kind=entry.kind,
        date=today(),
        fingerprint=fingerprint(entry.title, entry.body),
        hides=not found.store.marks_forgotten,
        title=entry.title,
        path=found.path.relative,
        toggle_count=found.toggle_count,
        source_hash="" if entry.superseded_by else hash_source(entry.source),
    )


def _create_purge_tombstone(purge: EntryPurge, git_paths: Collection[str], deletes_file: bool) -> Tombstone:
    """Call it before the files change. `git_paths` are those of them that git has a copy of.

    A short text can be guessed from its hash, so one is hashed only if git has it in clear anyway.
    """
    found, versions = purge.found, [purge, *purge.earlier_versions]
    sentences = {digest for each in versions for digest in digests_of(each.title, each.found.entry.body)}
    phrases, fragments = set(sentences), set[tuple[str, Digest]]()
    for version in versions if git_paths else ():
        phrases |= version.erasers[False].create_digests()
        for copy in version.quoting:
            if copy.captured and copy.path.location in git_paths and (file := read_text(copy.path)):
                digests = version.erasers[True].create_digests([file.text])
                fragments |= {(hash_path(copy.path), digest) for digest in digests}
    has_excerpt = found.path.location in git_paths and not (
        found.toggle_count or found.store.purge_leaves_blank
    )
    return replace(
        _create_tombstone(purge.project, found),
        purged=True,
        hides=found.store.purge_leaves_blank,
        title="",
        path="",
        sentences=tuple(sorted(sentences)),
        phrases=tuple(sorted(phrases)),
        fragments=tuple(sorted(fragments)),
        excerpt=create_excerpt(found.entry, found.path, deletes_file) if has_excerpt else None,
        toggle_count=PURGED_TOGGLE_COUNT if found.toggle_count else 0,
    )


def _list_purge_tombstones(
    purge: EntryPurge, tombstone: Tombstone, replaced_ids: list[str]
) -> list[Tombstone]:
    """`replaced_ids` are of texts that quoted the entry, which a pull or an import must not bring back."""
    version_ids = {*purge.found.later_ids, *(version.found.entry.id for version in purge.earlier_versions)}
    return [
        replace(tombstone, item_redactions=tuple(purge.item_redactions)),
        *(
            Tombstone(
                id=old_id,
                project_id=tombstone.project_id,
                kind=tombstone.kind,
                date=tombstone.date,
                fingerprint=old_id,
                purged=True,
                toggle_count=tombstone.toggle_count if old_id in version_ids else 0,
            )
            for old_id in dict.fromkeys([*replaced_ids, *purge.found.later_ids])
        ),
    ]


def _describe_git_copy(path: str) -> str:
    """Empty if git has no copy of the file at `path`."""
    directory, name = os.path.split(path)
    if try_git(directory, "log", "--all", "-1", "--format=%h", "--", name):
        return f"the git history of {path}, and every clone of it"
    return f"git's staged copy of {path}" if try_git(directory, "ls-files", "--", name) else ""


def _list_unreachable(
    purge: EntryPurge, plans: list[ErasurePlan], paths: list[str], git_copies: Iterable[str]
) -> Iterator[str]:
    yield from purge.unreachable
    if str(purge.found.path) not in paths:
        yield f"{purge.found.path}, where its text is too short to be told from the rest"
    yield from git_copies
    for plan in plans:
        yield from plan.list_unreachable(paths)


def _mask_file_name(reply: Forgot, path: StorePath) -> Forgot:
    """For the copy of `reply` that is stored to answer a retry."""
    name = re.compile(rf"(?<=/){re.escape(path.stem)}[^/]*\.md")
    files, unreachable = (
        [name.sub(MARK, text) for text in texts] for texts in (reply.files, reply.unreachable)
    )
    return replace(reply, files=files, unreachable=unreachable)
