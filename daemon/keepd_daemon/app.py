"""Builds every part of the daemon and connects them. The order in each tuple is the running order."""

import threading
from functools import partial

from keepd_daemon.briefing.briefer import Briefer
from keepd_daemon.canon import briefing as canon_sections
from keepd_daemon.canon.auto_apply import AutoApply
from keepd_daemon.canon.handlers import CanonHandlers
from keepd_daemon.canon.service import Canon
from keepd_daemon.canon.store import CanonStore
from keepd_daemon.conversations import presence
from keepd_daemon.conversations.hook_runner import HookRunner
from keepd_daemon.conversations.migrations import migrate_conversation_ids, migrate_written_projects
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.cache import drop_idle_files
from keepd_daemon.disk.migrations import Migration, Migrator
from keepd_daemon.disk.writer import Writer
from keepd_daemon.drift.watch import CodeWatch
from keepd_daemon.entries import appending, tombstones
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.erased_text import ERASED_TEXT
from keepd_daemon.erasure.daemon_state import ConversationStateErasure, ReceiptErasure, StateFileErasure
from keepd_daemon.erasure.handlers import ForgetHandlers
from keepd_daemon.erasure.hooks import mask_purged_activity
from keepd_daemon.erasure.private_text import PrivateTextErasure
from keepd_daemon.erasure.recovery_files import JournalErasure, LogErasure
from keepd_daemon.erasure.service import ErasureService
from keepd_daemon.guard.handlers import GuardHandlers
from keepd_daemon.guard.hooks import Guard
from keepd_daemon.guard.invitation import invite_sync
from keepd_daemon.history.captures import CorrectionErasure, HandoffErasure, SnapshotErasure, ToolLogErasure
from keepd_daemon.history.deferred_erasure import DeferredCaptureErasure
from keepd_daemon.history.deletion import ConversationDeleter
from keepd_daemon.history.digests import Digests, ImportedWork
from keepd_daemon.history.forks import filter_forgotten_items
from keepd_daemon.history.handlers import HistoryHandlers
from keepd_daemon.history.header_migration import migrate_header_ids
from keepd_daemon.history.hooks import Live
from keepd_daemon.history.known_errors import tell_if_known
from keepd_daemon.history.meaning import HistoryMeaning
from keepd_daemon.history.migration import ExcludedItemMigration
from keepd_daemon.history.participants import ArchiveErasure, HistoryIndexErasure
from keepd_daemon.history.pending_erasure import PendingTranscriptErasure
from keepd_daemon.history.retention import Retention
from keepd_daemon.history.service import History
from keepd_daemon.history.status_check import HistoryStatusCheck
from keepd_daemon.history.tombstone_migration import migrate_forgotten_headers
from keepd_daemon.history.worker import HistoryWorker
from keepd_daemon.memory import handlers as memory_handlers
from keepd_daemon.memory.briefing import changes, knowledge, notes, saved, work
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.capture import Capture
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.id_resolver import EntryIdResolver
from keepd_daemon.memory.notes.store import FolderStore
from keepd_daemon.memory.saving import Saver
from keepd_daemon.memory.store import MemoryStore
from keepd_daemon.memory.sync_handlers import SyncHandlers
from keepd_daemon.private_text.extraction import PrivateTextFilter
from keepd_daemon.projects.home import open_home
from keepd_daemon.projects.migrations import migrate_project_records, migrate_trust
from keepd_daemon.projects.pause_migration import generate_pause_plans
from keepd_daemon.projects.project import create_home_project
from keepd_daemon.remote.handlers import RemoteHandlers
from keepd_daemon.remote.hooks import Pusher
from keepd_daemon.remote.migrations import migrate_remote_state
from keepd_daemon.remote.service import Remotes
from keepd_daemon.remote.store import RemoteStore
from keepd_daemon.review import briefing as review_sections
from keepd_daemon.review.durable_notes.proposals import NoteProposals
from keepd_daemon.review.durable_notes.store import NoteStore
from keepd_daemon.review.handlers import ReviewHandlers
from keepd_daemon.review.hooks import Reviewer
from keepd_daemon.review.memories.proposals import MemoryProposals
from keepd_daemon.review.memories.store import MemoriesStore, SkillStore
from keepd_daemon.review.migrations import migrate_inboxes
from keepd_daemon.review.service import Review
from keepd_daemon.review.store import InboxStore
from keepd_daemon.search.cache import Caches
from keepd_daemon.search.erasure import IndexCacheErasure
from keepd_daemon.search.handlers import SearchHandlers
from keepd_daemon.search.listing import ListingHandlers
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.dispatch import Daemon
from keepd_daemon.server.receipts import Receipts
from keepd_daemon.server.saved_failures import keep_failures
from keepd_daemon.server.timers import Timers
from keepd_daemon.sessions.briefing import SessionSummary
from keepd_daemon.sessions.handlers import SessionHandlers
from keepd_daemon.sessions.hooks import Recorder
from keepd_daemon.sessions.index import SessionIndexes
from keepd_daemon.sessions.store import SessionStore, TodoStore
from keepd_daemon.sessions.todo_briefing import open_todos
from keepd_daemon.sessions.todo_handlers import TodoHandlers
from keepd_daemon.status import private_text, settings
from keepd_daemon.status.changes.handlers import ChangeFeed
from keepd_daemon.status.dashboard import DashboardHandlers
from keepd_daemon.status.handlers import DoctorHandlers, StatusHandlers
from keepd_daemon.status.problems import attention
from keepd_daemon.upkeep.adding import AfterAdd
from keepd_daemon.upkeep.briefing import pinned
from keepd_daemon.upkeep.canon import enter_canon
from keepd_daemon.upkeep.checking import CheckHandlers
from keepd_daemon.upkeep.handlers import EditHandlers
from keepd_daemon.upkeep.proposals import EditProposals
from keepd_daemon.upkeep.store import UpkeepStore
from keepd_protocol.daemon import DaemonInfo


def build(info: DaemonInfo, writer: Writer) -> Daemon:
    home = open_home(writer)
    knowledge_files = KnowledgeFileCache(EntryIdResolver(home))
    home.services.register(knowledge_files)
    keep_failures(home, writer)
    migrator = Migrator(home.state, writer)
    migrator.apply(
        Migration(
            "entry-tombstones", partial(tombstones.migrate_legacy_tombstones, home), is_repeatable=True
        ),
        Migration("conversation-tombstones", partial(migrate_forgotten_headers, home)),
        Migration("history-project-ids", partial(migrate_header_ids, home)),
        Migration("written-projects-index", partial(migrate_written_projects, home)),
        Migration("conversation-project-ids", partial(migrate_conversation_ids, home)),
        Migration("project-record-ids", partial(migrate_project_records, home)),
        Migration("trust-project-ids", partial(migrate_trust, home)),
        Migration("inbox-project-ids", partial(migrate_inboxes, home)),
        Migration("remote-project-ids", partial(migrate_remote_state, home)),
        Migration("pause-by-project-id", partial(generate_pause_plans, create_home_project(home))),
    )
    stopping = threading.Event()
    receipts = Receipts(home.state / "receipts.jsonl")
    conversations = Conversations(home, writer)
    registry = conversations.registry

    session_indexes = SessionIndexes()
    remotes = Remotes(home, writer)
    memory, remote = MemoryStore(writer, knowledge_files), RemoteStore(remotes)
    history = History(home, stopping)
    index_caches = Caches(home)
    notes_in_place, memories, skills, durable_notes = (
        FolderStore(),
        MemoriesStore(),
        SkillStore(),
        NoteStore(),
    )
    sessions, todos, canon_store = SessionStore(session_indexes), TodoStore(), CanonStore()
    inbox_store, upkeep = InboxStore(), UpkeepStore(memory)
    # `notes_in_place` is first, since some of its notes lie in the memory's directory.
    editors = (notes_in_place, memory, memories, skills, durable_notes, sessions, canon_store)
    catalog = Catalog((*editors, upkeep))
    change_sources = (memory, memories, skills, sessions, todos, inbox_store)
    status_checks = (*editors, todos, upkeep, HistoryStatusCheck(history), remote)

    saver, capture = Saver(conversations, writer, partial(filter_forgotten_items, history)), Capture(writer)
    watch = CodeWatch(catalog, writer)
    search = SearchService(home, catalog, watch, index_caches)
    ERASED_TEXT.start(
        home,
        (
            partial(drop_idle_files, 0),
            partial(knowledge_files.evict_idle_directories, 0),
            search.drop_indexes,
        ),
    )
    live = Live(history, registry, writer)

    def flush_captures() -> None:
        capture.flush()
        live.catch_up()

    capture_erasures = (
        SnapshotErasure(registry, saver),
        HandoffErasure(),
        ToolLogErasure(registry),
        CorrectionErasure(),
    )
    deferred_erasure = DeferredCaptureErasure(
        home, writer, (*capture_erasures, IndexCacheErasure(index_caches, home))
    )
    erasure_participants = (
        *editors,
        *(todos, inbox_store, upkeep, remote),
        ArchiveErasure(history),
        HistoryIndexErasure(history),
        *capture_erasures,
        deferred_erasure,
        StateFileErasure(receipts),
        ConversationStateErasure(registry),
        PendingTranscriptErasure(history, registry),
        ReceiptErasure(receipts),
        IndexCacheErasure(index_caches, home),
        LogErasure(),
        JournalErasure(),
        PrivateTextErasure(),  # last, since it looks at what the others remove
    )
    erasure = ErasureService(erasure_participants, conversations, writer, flush_captures)
    retention = Retention(history, registry, writer)
    deleter = ConversationDeleter(history, registry, retention, erasure, flush_captures)
    # It opens every transcript, so it runs before the first use of history instead of delaying the start.
    excluded_items = ExcludedItemMigration(history, registry, index_caches.clear)
    migrate_history = partial(
        migrator.apply, Migration("history-excluded-items", excluded_items.generate_plans)
    )
    history_worker = HistoryWorker(history, live, deleter, migrate_history)
    history_meaning = HistoryMeaning(history, search.model_for)
    canon = Canon(writer)
    auto_apply = AutoApply(canon, home, writer.failures)
    review = Review(
        writer,
        catalog,
        kinds=(MemoryProposals, NoteProposals, auto_apply.proposals, partial(EditProposals, catalog)),
    )
    reviewer = Reviewer(review, registry)
    pusher = Pusher(home, registry, remotes)
    recorder, open_session = Recorder(session_indexes, writer), SessionSummary(session_indexes)
    guard = Guard(saver, open_session.at_gate)
    feed = ChangeFeed(info, conversations, catalog, change_sources, stopping)
    doctor = DoctorHandlers(home, writer, registry)

    briefer = Briefer(
        registry,
        MemoryContext,
        project_sections=(
            saved.handoff,
            ImportedWork(history, registry).sections,
            saved.saved_work,
            work.active_context,
            work.pending_work,
            work.other_conversations,
            work.other_clones,
            saved.earlier_conversations,
            knowledge.decision_records,
            changes.since_last_sync,
        ),
        sections=(
            partial(attention, writer),
            work.parent_project,
            partial(pinned, catalog),
            knowledge.knowledge_base,
            notes.notes_in_place,
            knowledge.reference_files,
            canon_sections.about_the_user,
            remote.sections,
            partial(review_sections.skills_and_memories, open_session.runs_kon),
            review_sections.team_rules,
            review_sections.durable_notes,
            reviewer.count_waiting,
            open_session.sections,
            open_todos,
            work.conflicts,  # last, since it checks the files that the others have read
        ),
        subagent_sections=(
            partial(pinned, catalog),
            knowledge.scratchpad,
            canon_sections.competence,
            work.conflicts,
        ),
        mark=watch.mark,
    )

    hooks = HookRunner(
        conversations,
        writer,
        reactions=(
            capture.note_work,  # before the guard saves it
            guard.react,
            invite_sync,
            capture.note_prompt,  # once the guard has let it through
            mask_purged_activity,
            live.note,
            saver.react,
            deferred_erasure.react,
            briefer.react,
            search.recall,
            partial(tell_if_known, history),
            pusher.react,
            reviewer.react,
            recorder.react,
        ),
        commands=(reviewer.run_typed_command,),
        observers=(auto_apply.watch_conversation, presence.note_presence, feed.on_hook),
    )

    inbox = ReviewHandlers(review, reviewer, registry, search)

    past = HistoryHandlers(history, live, deleter, retention, registry, history_meaning, migrate_history)
    canon_handlers = CanonHandlers(canon, auto_apply)
    edits = EditHandlers(
        catalog, watch, inbox.offer, partial(enter_canon, catalog, inbox.approve, canon_handlers)
    )
    routes = (
        *memory_handlers.routes(AfterAdd(watch, search)),
        *SyncHandlers(
            conversations, saver, capture, briefer, inbox.pending_review, inbox.handed_over
        ).routes(),
        *briefer.routes(),
        *GuardHandlers(conversations).routes(),
        *SearchHandlers(catalog, search).routes(),
        *ListingHandlers(catalog, search, watch).routes(),
        *past.routes(),
        *Digests(registry, past, briefer.context_of).routes(),
        *inbox.routes(),
        *RemoteHandlers(remotes, pusher, stopping).routes(),
        *SessionHandlers(session_indexes).routes(),
        *TodoHandlers(registry).routes(),
        *canon_handlers.routes(),
        *edits.routes(),
        *CheckHandlers(catalog, watch, search.close_in_meaning).routes(),
        *ForgetHandlers(catalog, erasure).routes(),
        *StatusHandlers(info, conversations, catalog, review, status_checks).routes(),
        *DashboardHandlers(conversations, catalog, search, review, past).routes(),
        *settings.routes(retention),
        *private_text.routes(),
        *doctor.routes(),
        *feed.routes(),
    )

    writer.content_filter = PrivateTextFilter(home)
    writer.subscribers = (
        tombstones.on_change,  # first, since the others read the tombstones
        ERASED_TEXT.on_change,
        appending.on_change,
        knowledge_files.on_change,
        search.on_change,
        history_worker.on_change,
        auto_apply.watch_settings,
        feed.on_change,
    )
    timers = Timers(
        (0.5, capture.flush),
        (1, saver.follow_up),
        (0.5, history_worker.start_due),
        (1, pusher.start_due),
        (1, watch.poll),
        (1, deferred_erasure.poll),
        (2, auto_apply.poll),
        (2, memory.save_fingerprints),
        (5, conversations.save_touched),
        (5, session_indexes.sweep),
        (5, partial(receipts.tidy, writer)),
        (60, conversations.prune),
        (60, search.tidy),
        (60, drop_idle_files),
    )
    on_stop = (
        saver.close,
        capture.flush,
        history_meaning.close,
        history_worker.close,
        conversations.close,
        doctor.remember_last_write,
        memory.save_fingerprints,
        recorder.close,
        search.close,
        watch.close,
        feed.close,
    )
    return Daemon(
        info,
        writer,
        receipts,
        conversations,
        routes,
        hooks,
        timers,
        stopping,
        on_stop,
        deferred_erasure.erase_before_request,
    )
