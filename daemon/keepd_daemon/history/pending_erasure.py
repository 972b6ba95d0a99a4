"""A purge's part in transcripts that are not imported yet. It stores offsets into them, never text."""

from functools import partial

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.entries.tombstones import ItemRedaction
from keepd_daemon.erasure.participant import EntryPurge, ErasureParticipant, ErasurePlan, ErasureRequest
from keepd_daemon.history.importing import Survey
from keepd_daemon.history.intake import Intake
from keepd_daemon.history.purged_rows import list_row_texts
from keepd_daemon.history.service import History
from keepd_daemon.text.entry import Scope
from keepd_protocol.errors import KeepdError


class PendingTranscriptErasure(ErasureParticipant):
    def __init__(self, history: History, registry: Registry) -> None:
        self._history, self._registry = history, registry

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if not isinstance(request, EntryPurge):
            return ErasurePlan()
        all_projects = request.found.entry.scope == Scope.GLOBAL
        try:
            # A transcript that the settings exclude today may be imported after they change.
            survey = Survey(
                self._history, self._registry, request.project, all_projects, include_excluded=True
            )
        except KeepdError as error:
            request.unreachable.append(f"a later history import, since {error.message}")
            return ErasurePlan()
        return ErasurePlan(before_commit=partial(self._record_redactions, request, survey))

    def _record_redactions(self, purge: EntryPurge, survey: Survey) -> None:
        erasers = [version.erasers[True] for version in (purge, *purge.earlier_versions)]
        for waiting in survey.waiting:
            conversation = waiting.transcript.conversation
            intake = Intake(waiting.place, waiting.host, conversation, self._registry.peek(conversation))
            batches = intake.of_transcript(waiting.source, waiting.transcript, waiting.progress)
            for row in (row for batch in batches for row in batch.rows if row.id):
                for field_index, text in enumerate(list_row_texts(row)):
                    if spans := tuple(span for eraser in erasers for span in eraser.find_spans(text)):
                        purge.item_redactions.append(ItemRedaction(row.id, field_index, len(text), spans))
