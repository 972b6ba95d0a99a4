"""The requests about history."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.allocator import return_free_memory
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.history import finding
from keepd_daemon.history.archive import file_name
from keepd_daemon.history.deletion import ConversationDeleter
from keepd_daemon.history.finding import Selection
from keepd_daemon.history.hooks import Live
from keepd_daemon.history.importing import Survey, import_waiting
from keepd_daemon.history.meaning import HistoryMeaning
from keepd_daemon.history.places import Place
from keepd_daemon.history.retention import Retention
from keepd_daemon.history.service import History
from keepd_daemon.history.summary import ArchiveSummary, summarize_catalog, summarize_files
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.completing import completed
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.history import (
    ConversationHit,
    ConversationText,
    ForgetHistory,
    GetHistoryStatus,
    HistoryImported,
    HistoryStatus,
    ImportHistory,
    ListHistory,
    PastConversation,
    SearchHistory,
    ShowHistory,
)

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache


MAX_HITS = 1000
BLENDED_HITS = 30
MAX_LISTED = 10**9
MAX_QUERY_CHARACTERS = 10_000


class HistoryHandlers:
    def __init__(
        self,
        history: History,
        live: Live,
        deleter: ConversationDeleter,
        retention: Retention,
        registry: Registry,
        meaning: HistoryMeaning,
        migrate: Callable[[], None],
    ) -> None:
        self._migrate = migrate
        self._history, self._live, self._deleter, self._registry = history, live, deleter, registry
        self._meaning = meaning
        self._retention = retention

    def routes(self) -> list[Route]:
        return [
            route(ListHistory, self.latest),
            route(SearchHistory, self.search),
            route(ShowHistory, self.show),
            route(ImportHistory, self.import_transcripts),
            route(ForgetHistory, self._deleter.forget_conversations),
            route(GetHistoryStatus, self.status),
        ]

    def read[T](self, call: Call, work: Callable[[Cache], T]) -> T | None:
        """With all that live conversations have said so far. None if nothing was ever kept."""
        self._migrate()
        self._live.catch_up()
        return self._history.use(work, call.progress) if self._history.exists else None

    def latest(self, call: Call, request: ListHistory) -> list[PastConversation]:
        finding.check(request.among)
        limit, offset = (min(max(number, 0), MAX_LISTED) for number in (request.limit, request.offset))

        def work(cache: Cache) -> list[PastConversation]:
            selection = Selection(cache.catalog, call.project, request.among)
            return [finding.build_view(call.project, record) for record in selection.records(limit, offset)]

        return self.read(call, work) or []

    def search(self, call: Call, request: SearchHistory) -> list[ConversationHit]:
        finding.check(request.among)
        query, limit = (
            request.query[:MAX_QUERY_CHARACTERS],
            min(max(request.offset, 0) + request.limit, MAX_HITS),
        )
        if not query.strip():
            raise KeepdError(ErrorCode.INVALID, "The query is empty.", "Give some words to look for.")

        def work(cache: Cache) -> list[ConversationHit]:
            cache.commit()
            # An agent's search would otherwise find the very question that it is answering.
            own = (
                cache.catalog.named(file_name(asking))
                if asking and not self._live.has_unread_prompt(asking)
                else None
            )
            selection = Selection(cache.catalog, call.project, request.among)
            but, end = (own.number, own.turns) if own else None, max(limit, 0)
            words = completed(query, [cache.index]) if request.unfinished else query
            hits = finding.search(cache, selection, words, max(end, BLENDED_HITS) if model else end, but)
            if model:
                hits = self._meaning.blend(cache, model, query, selection.numbers(), hits, but)
            return finding.described(cache, call.project, words, hits[max(request.offset, 0) : end])

        by_meaning = self._history.exists and not request.unfinished
        model = self._meaning.model_for(call.config.settings) if by_meaning else None
        asking = self._conversation_at_work(call)
        self._migrate()
        self._live.wait_for_ended_turns()
        return self._history.use(work, call.progress) if self._history.exists else []

    def show(self, call: Call, request: ShowHistory) -> ConversationText:
        def work(cache: Cache) -> ConversationText | None:
            record = finding.find(cache, request.conversation)
            return (
                finding.text_of(cache, call.project, record, request.turn, request.around) if record else None
            )

        if text := self.read(call, work):
            return text
        raise finding.not_found(request.conversation)

    def import_transcripts(self, call: Call, request: ImportHistory) -> HistoryImported:
        if not (request.all_projects or Place(call.project).allows()):
            message = f"History is off for {call.project.base}, so nothing was read."
            raise KeepdError(
                ErrorCode.INVALID, message, "See `history` and `history_exclude` in `keepd config`."
            )
        self._live.catch_up()
        if not request.dry_run:  # also waits for an expiry under an earlier retention
            self._deleter.expire_conversations(call.project)
        call.progress("Looking for transcripts")
        summarize = partial(summarize_catalog, call.project, request.all_projects)
        archive = self._history.use(summarize, call.progress) if self._history.exists else ArchiveSummary()
        survey = Survey(
            self._history, self._registry, call.project, request.all_projects, progress=archive.progress
        )
        if request.dry_run:
            return survey.summary()
        self._retention.restore_expired(
            archive.restorable_ids & {each.transcript.conversation for each in survey.waiting}
        )
        result = import_waiting(self._history, self._registry, call.writer, survey, call.progress)
        return_free_memory()
        # A transcript that was copied or restored looks new until it has been read.
        if result.conversations and any(each.place.expired_before for each in survey.waiting):
            expired = self._deleter.expire_conversations(call.project)
            result.excluded += sum(each.transcript.conversation in expired for each in survey.waiting)
        return result

    def status(self, call: Call, request: GetHistoryStatus) -> HistoryStatus:
        """Never waits for an import or for a rebuild of the index."""
        project, all_projects, archive = call.project, request.all_projects, ArchiveSummary()
        self._live.wait_for_ended_turns()
        if self._history.exists:
            cached = self._history.try_use(partial(summarize_catalog, project, all_projects))
            archive = cached or summarize_files(project, all_projects, self._history.archive)
        survey = Survey(self._history, self._registry, project, all_projects, progress=archive.progress)
        survey.waiting = [
            each for each in survey.waiting if not self._live.is_watching(each.transcript.conversation)
        ]
        waiting = survey.summary()
        return HistoryStatus(
            Place(project).allows(),
            archive.conversation_count,
            waiting.conversations,
            waiting.bytes,
            survey.yielded_nothing,
            waiting.problems,
        )

    def _conversation_at_work(self, call: Call) -> str:
        if call.caller.channel == "mcp":
            with contextlib.suppress(KeepdError):
                known = self._registry.peek(call.conversation() or "")
                return known.id if known and known.at_work else ""
        return ""
