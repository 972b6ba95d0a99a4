"""The erasure participants for history's archive and for its index."""

from functools import partial
from itertools import batched
from typing import TYPE_CHECKING

from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.erasure.participant import (
    ConversationErasure,
    Copy,
    EntryPurge,
    ErasureParticipant,
    ErasurePlan,
    ErasureRequest,
)
from keepd_daemon.history.archive import (
    ERASED,
    ORIGIN,
    RETELLING_KINDS,
    Header,
    Row,
    decoded,
    encoded,
    file_name,
    header_of,
)
from keepd_daemon.history.catalog import remove_rows
from keepd_daemon.history.finding import Selection
from keepd_daemon.history.service import History
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import Scope
from keepd_protocol.history import Among

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

_IDS_PER_ROW = 1000


class ArchiveErasure(ErasureParticipant):
    def __init__(self, history: History) -> None:
        self._history = history

    def list_copies(self, project: Project) -> list[Copy]:
        return self._list_files(project, Among())

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        if isinstance(request, ConversationErasure):
            return ErasurePlan(stage=partial(self._stage_erasure, request))
        if request.found.entry.scope == Scope.GLOBAL:
            # An import knows projects that the rest of keepd has never met.
            request.look_also_in(self._list_files(request.project, Among(all_projects=True)))
        return ErasurePlan()

    def _stage_erasure(self, request: ConversationErasure, transaction: Transaction) -> None:
        for conversation_id in request.conversation_ids:
            self._stage_stub(transaction, request, conversation_id)
        item_ids = {each for traces in request.traces.values() for each in traces.item_ids}
        for fork in request.forks:
            path = self._history.archive / file_name(fork.conversation_id)
            if content := transaction.read(path):
                kept = remove_rows(content, lambda row: row.id in item_ids or row.kind in RETELLING_KINDS)
                # A forgotten origin keeps the fork's later summaries out.
                origin = encoded([Row(ORIGIN, about=request.conversation_ids[0])])
                transaction.write(path, kept.removesuffix(b"\n") + b"\n" + origin)

    def _stage_stub(
        self, transaction: Transaction, request: ConversationErasure, conversation_id: str
    ) -> None:
        """Keep only the item ids, by which the copies in a fork's transcript are recognised."""
        path = self._history.archive / file_name(conversation_id)
        lines = (transaction.read(path) or b"").splitlines()
        rows = [row for row, _ in decoded(lines[1:]) if row]
        item_ids = {each for row in rows for each in (row.id, *row.erased) if each}
        header, progress_rows, end_time = Header(conversation=conversation_id), {}, 0.0
        if not request.expired:
            item_ids |= request.traces[conversation_id].item_ids
        elif lines:
            header = header_of(path, lines[0])
            progress_rows = {row.progress.transcript: row for row in rows if row.progress}
            times = [row.time for row in rows if row.kind not in ("title", "gap") and row.time]
            end_time = max(times or [row.progress.time for row in rows if row.progress], default=0) or 1
        else:
            return
        id_rows = [
            Row(ERASED, time=end_time, erased=ids)
            for ids in batched(sorted(item_ids), _IDS_PER_ROW, strict=False)
        ]
        transaction.write(path, encoded([header, *id_rows, *progress_rows.values()]))

    def _list_files(self, project: Project, history_filter: Among) -> list[Copy]:
        def list_names(cache: Cache) -> list[str]:
            records = Selection(cache.catalog, project, history_filter).records()
            return [*(file_name(record.header.conversation) for record in records), *cache.unreadable]

        names = self._history.use(list_names) if self._history.exists else []
        return [Copy(self._history.archive / name, captured=True) for name in names]


class HistoryIndexErasure(ErasureParticipant):
    """The catalog, with its vectors, and the text index."""

    def __init__(self, history: History) -> None:
        self._history = history

    def plan_erasure(self, request: ErasureRequest) -> ErasurePlan:
        return ErasurePlan(lock=lambda: self._history.rewrite_files(self._list_file_names(request)))

    def _list_file_names(self, request: ErasureRequest) -> list[str]:
        if isinstance(request, EntryPurge):
            paths = (copy.path for copy in request.quoting)
            return [path.name for path in paths if is_within(path.location, self._history.archive.location)]
        return list(map(file_name, request.affected_ids))
