"""A sync: write the agent's update and the snapshots, and release the conversations it stands for."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from keepd_daemon.conversations.activity import note_sync
from keepd_daemon.conversations.samples import record
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.conversations.state import Conversation, owner_of
from keepd_daemon.disk.failures import Failures
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.memory.audience import PRIVATE_TEXT_NOTE, who_sees_sync
from keepd_daemon.memory.corrections import queued_corrections, remove_corrections
from keepd_daemon.memory.folder import stray_memory_warning
from keepd_daemon.memory.saving import Saver
from keepd_daemon.memory.working.last_sync import write_mark
from keepd_daemon.memory.working.updates import apply_update, check_notes, checked
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.author import author
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.private_tags import has_private_block
from keepd_protocol.context import Synced, Update
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import SYNC

MAX_LISTED_CORRECTIONS = 50


def sync(
    conversations: Conversations,
    saver: Saver,
    project: Project,
    settings: Settings,
    conversation_id: str | None,
    update: Update,
    commit: Callable[[Plan[Synced]], Synced],
    failures: Failures,
) -> Synced:
    update, warnings = checked(update)
    check_notes(update)
    has_private_text = has_private_block(repr(update))
    targets, released = _release(conversations, project, conversation_id)
    if conversation_id and not targets:
        warnings.append(f"keepd has seen no conversation {conversation_id[:80]!r}, so none was released.")
    if not conversation_id and not released and (update == Update() or not project.enabled):
        warnings += _blocked_elsewhere(conversations)
    if update != Update() and (warning := stray_memory_warning(project)):
        warnings.append(warning)
    undo = _note_sync(conversations, project, conversation_id, update)
    history = git_facts.history(project, git_facts.REQUEST_WAIT)
    if update.notes and project.is_team:
        author(project, git_facts.REQUEST_WAIT)  # which the plan cannot wait for
    snapshots = [
        saver.snapshot_plan(home, conversation, git_facts.REQUEST_WAIT)
        for conversation, home in targets
        if home.enabled
    ]
    handled = set(update.handled_corrections)
    queue = queued_corrections(project)
    waiting = [queued for queued in queue if queued.id not in handled]
    unknown = sorted(handled - {queued.id for queued in queue})
    warnings += [f"No queued correction has the id {public_text(given)[:40]!r}." for given in unknown]

    def plan(transaction: Transaction) -> Synced:
        synced = Synced(
            conversation_id, [], [], released, waiting[:MAX_LISTED_CORRECTIONS], warnings=list(warnings)
        )
        refusals: list[KeepdError] = []
        remarks: list[str] = []
        if project.enabled or update != Update():
            outcome = apply_update(transaction, project, owner_of(conversation_id), update)
            synced.written = [str(path) for path in outcome.written]
            synced.seen_by = who_sees_sync(project, settings, outcome.written)
            if has_private_text and not all(path.private for path in outcome.written):
                synced.seen_by += f" {PRIVATE_TEXT_NOTE}"
            refusals += outcome.refusals
            remarks = outcome.warnings
            removed = transaction.attempt(partial(remove_corrections, project=project, ids=handled), refusals)
            synced.reflect = bool(removed) and settings.auto_reflect
            transaction.attempt(partial(write_mark, project=project, history=history, is_sync=True), refusals)
        synced.snapshots = [str(path) for part in snapshots if (path := transaction.attempt(part, refusals))]
        synced.saved = not refusals
        synced.warnings += dict.fromkeys([*map(str, refusals), *remarks])
        if refusals and (synced.written or synced.snapshots):
            synced.warnings.append("The rest was saved.")
        for refusal in refusals:
            if refusal.code == ErrorCode.WRITE_FAILED:
                failures.record(str(project.base), refusal.message)
        for conversation, _ in targets:
            conversations.registry.save(transaction, conversation.id)
        return synced

    try:
        synced = commit(plan)
    except KeepdError as error:
        synced = Synced(
            conversation_id,
            [],
            [],
            released,
            warnings=[*warnings, f"Nothing was saved. {error}"],
            saved=False,
        )
    if not (synced.saved or synced.written):
        undo()
    if synced.snapshots or synced.written:
        _chart_sync(conversations, [conversation_id] if conversation_id else released)
    if not synced.saved and released:
        synced.warnings.append("The block is lifted all the same.")
    conversations.save_touched()
    return synced


def _note_sync(
    conversations: Conversations, project: Project, conversation_id: str | None, update: Update
) -> Callable[[], None]:
    """Before the snapshots are written, which tell the user's later words apart. Returns what undoes it.

    A terminal's sync speaks for every live conversation of the project.
    """
    registry = conversations.registry
    ids = [conversation_id] if conversation_id else [found.id for found in registry.live(project)]
    before = []
    for candidate in ids if update != Update() else ():
        with registry.hold(candidate) as conversation:
            if conversation:
                before.append((conversation, replace(conversation.activity), conversation.work_since_sync))
                note_sync(conversation.activity, update, own=bool(conversation_id))
                conversation.work_since_sync *= not conversation_id

    def undo() -> None:
        for conversation, activity, work in before:
            with registry.hold(conversation.id):
                conversation.activity.sync, conversation.activity.later = activity.sync, activity.later
                conversation.work_since_sync = work

    return undo


def _chart_sync(conversations: Conversations, ids: list[str]) -> None:
    for conversation_id in ids:
        with conversations.registry.hold(conversation_id) as conversation:
            if conversation:
                record(conversation.history, conversation.cycle.synced_at_tokens or 0, SYNC)


def _blocked_elsewhere(conversations: Conversations) -> Iterator[str]:
    """A new terminal seldom opens in the project whose prompt was refused."""
    for other in conversations.registry.live():
        if other.cycle.refused_prompt is not None:
            with contextlib.suppress(KeepdError), conversations.inspect(other.id) as found:
                if found and found.level.blocked:
                    command = f"keepd sync --project {shlex.quote(other.project)}"
                    yield f"Conversation {other.id} is blocked in another project. Run `{command}`."


def _release(
    conversations: Conversations, project: Project, conversation_id: str | None
) -> tuple[list[tuple[Conversation, Project]], list[str]]:
    """Released before anything is written, since a sync that cannot write must not leave anyone blocked.

    Returns the conversations to snapshot, and those that were blocked.
    """
    targets, released = [], []
    ids = (
        [conversation_id]
        if conversation_id
        else [found.id for found in conversations.registry.recent(project)]
    )
    for candidate in ids:
        with conversations.inspect(candidate) as found:
            if found is None:
                continue
            conversation, home, level = found
            if conversation_id or level.blocked:
                conversation.cycle.synced_at_tokens = level.used or 0
            if conversation_id or level.blocked or (conversation.unsaved_work and not conversation.ended):
                targets.append((conversation, home))
            if level.blocked:
                released.append(candidate)
    return targets, released
