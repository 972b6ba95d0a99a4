"""Syncing, handing off and reflecting."""

from collections.abc import Callable

from msgspec.structs import replace

from keepd_daemon.briefing.briefer import Briefer
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.erased_text import erase_fields, get_project_eraser
from keepd_daemon.memory import syncing
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.capture import Capture
from keepd_daemon.memory.reflection import gather_evidence
from keepd_daemon.memory.resume_prompt import resume_prompt
from keepd_daemon.memory.saving import Saver
from keepd_daemon.memory.working.summaries import write_retrospective
from keepd_daemon.memory.working.updates import checked
from keepd_daemon.projects.project import find_project
from keepd_daemon.projects.record import update_record
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_protocol.context import (
    HandedOff,
    Handoff,
    Reflect,
    Reflection,
    Sync,
    Synced,
    Update,
)


class SyncHandlers:
    def __init__(
        self,
        conversations: Conversations,
        saver: Saver,
        capture: Capture,
        briefer: Briefer[MemoryContext],
        pending_review: Callable[[Call], int],
        handed_over: Callable[[Call], str],
    ) -> None:
        self._conversations = conversations
        self._saver = saver
        self._capture = capture
        self._briefer = briefer
        self._pending_review = pending_review
        self._handed_over = handed_over

    def routes(self) -> list[Route]:
        return [
            route(Sync, self.sync),
            route(Handoff, self.handoff),
            route(Reflect, self.reflect),
        ]

    def sync(self, call: Call, request: Sync) -> Synced:
        conversation = self._syncing_conversation(call, request.conversation)
        update = request.update or Update()
        pending = self._pending_review(call)

        def commit(plan: Plan[Synced]) -> Synced:
            return call.commit(lambda transaction: replace(plan(transaction), pending_review=pending))

        return self._sync(call, conversation, update, commit)

    def handoff(self, call: Call, request: Handoff) -> HandedOff:
        conversation = self._syncing_conversation(call, request.conversation)
        update = request.update or Update()
        # Syncing twice has one effect, so this needs no receipt, and the prompt can quote what was written.
        commit = call.writer.commit
        synced = self._sync(call, conversation, update, commit)
        call.project = find_project(
            call.project.home, call.project.caller
        )  # the sync may have created its memory
        prompt = resume_prompt(self._briefer.context_of(call, conversation)) + self._handed_over(call)
        return HandedOff(prompt, replace(synced, pending_review=self._pending_review(call)))

    def reflect(self, call: Call, request: Reflect) -> Reflection:
        project = call.project
        self._capture.flush()
        latest = next((found.id for found in self._conversations.registry.recent(project)), None)
        evidence = gather_evidence(
            self._briefer.context_of(call, call.conversation(request.conversation) or latest)
        )
        if request.retrospective is None:
            return evidence
        retrospective, evidence.warnings = checked(request.retrospective)

        def plan(transaction: Transaction) -> None:
            evidence.saved = str(write_retrospective(transaction, project.working, retrospective))
            update_record(transaction, project, lambda record: replace(record, handled_corrections=[]))

        call.writer.commit(plan)
        return evidence

    def _sync(
        self, call: Call, conversation: str | None, update: Update, commit: Callable[[Plan[Synced]], Synced]
    ) -> Synced:
        settings, failures = call.config.settings, call.writer.failures
        update = erase_fields(get_project_eraser(call.project), update)  # the conversation still has the text
        return syncing.sync(
            self._conversations, self._saver, call.project, settings, conversation, update, commit, failures
        )

    def _syncing_conversation(self, call: Call, named: str | None) -> str | None:
        """From a folder without memory, the call moves to the project that will brief this conversation."""
        conversation = call.conversation(named)
        if conversation and (named or call.caller.channel == "mcp") and not call.project.enabled:
            with self._conversations.inspect(conversation) as found:
                if found and found.project.enabled:
                    call.project = found.project
        return conversation
