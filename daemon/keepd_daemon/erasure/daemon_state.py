"""The erasure participants for the daemon's own state."""

from functools import partial

import msgspec

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Activity
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.tombstones import get_entry_log_path
from keepd_daemon.erasure.participant import (
    TEXT_FILES,
    ConversationErasure,
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.projects.project import Project
from keepd_daemon.server.receipts import Receipts
from keepd_daemon.text.entry import Scope


class StateFileErasure(ErasureParticipant):
    """The text files of the state directory (conversations, drift reports, the log), and tombstone titles."""

    def __init__(self, receipts: Receipts) -> None:
        self._receipts = receipts

    def list_copies(self, project: Project) -> list[Copy]:
        paths = walk_files(project.home.state, TEXT_FILES, skip=(self._receipts.path.name,))
        return [Copy(path, captured=True) for path in (*paths, get_entry_log_path(project.home))]


class ReceiptErasure(ErasureParticipant):
    """Stored replies may quote any text, so every erasure drops them all."""

    def __init__(self, receipts: Receipts) -> None:
        self._receipts = receipts

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        return ErasurePlan(stage=partial(self._receipts.trim, keep_bytes=0), is_reported=False)


class ConversationStateErasure(ErasureParticipant):
    """The conversations in memory, which would write the text to their files again."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if isinstance(request, EntryPurge):
            return ErasurePlan(before_commit=partial(self._erase_text, request))
        states = filter(None, map(self._registry.peek, request.conversation_ids))
        refused_prompts = {state.cycle.refused_prompt for state in states} - {None}
        # A conversation that follows a cleared one inherits its refused prompt.
        successor_ids = [
            each.id for each in self._registry.recent() if each.cycle.refused_prompt in refused_prompts
        ]

        def stage(transaction: Transaction) -> None:
            for conversation_id in (*request.affected_ids, *successor_ids):
                self._registry.save(transaction, conversation_id)

        return ErasurePlan(stage=stage, before_commit=partial(self._clear_states, request, successor_ids))

    def _clear_states(self, request: ConversationErasure, successor_ids: list[str]) -> None:
        fork_activities = {fork.conversation_id: fork.activity for fork in request.forks}
        for conversation_id in (*request.affected_ids, *successor_ids):
            with self._registry.hold(conversation_id) as conversation:
                if conversation is None:
                    continue
                if conversation_id in fork_activities:
                    conversation.activity = fork_activities[conversation_id] or Activity()
                    conversation.off_record = True  # its transcript still holds the text
                    continue
                conversation.cycle.refused_prompt = None
                if conversation_id in request.traces:
                    conversation.activity, conversation.snapshot = Activity(), None
                    conversation.unsaved_work, conversation.off_record = False, True

    def _erase_text(self, purge: EntryPurge) -> None:
        eraser = purge.erasers[True]
        is_global = purge.found.entry.scope == Scope.GLOBAL
        for recent in self._registry.recent(None if is_global else purge.project):
            with self._registry.hold(recent.id) as conversation:
                if conversation is None:
                    continue
                activity = eraser.erase_json(msgspec.json.encode(conversation.activity).decode())
                conversation.activity = msgspec.json.decode(activity, type=Activity)
                conversation.off_record = True  # its transcript may still hold the text
                if conversation.cycle.refused_prompt:
                    conversation.cycle.refused_prompt = eraser.erase(conversation.cycle.refused_prompt)
