"""What the dashboard shows beyond the other requests: conversations, projects, and entries to browse."""

import contextlib
from functools import partial

import msgspec
from msgspec.structs import asdict

from keepd_daemon.conversations import presence
from keepd_daemon.conversations.known_projects import known_projects
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.origins import origin_of
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.history import browsing as history
from keepd_daemon.history.handlers import HistoryHandlers
from keepd_daemon.memory.audience import who_sees
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.projects.project import Project
from keepd_daemon.review.inbox import read_inbox
from keepd_daemon.review.service import Review
from keepd_daemon.search.listing import view
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.sessions import preferences
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol import overview as messages
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Hit, Search, Where
from keepd_protocol.review import Verdict

MAX_BROWSED = 100_000
MAX_PORT = 65_535


class DashboardHandlers:
    def __init__(
        self,
        conversations: Conversations,
        catalog: Catalog,
        search: SearchService,
        review: Review,
        past: HistoryHandlers,
    ) -> None:
        self._conversations = conversations
        self._catalog = catalog
        self._search = search
        self._review = review
        self._past = past

    def routes(self) -> list[Route]:
        return [
            route(messages.ListConversations, self.conversations),
            route(messages.ListProjects, self.projects),
            route(messages.Browse, self.browse),
            route(messages.TraceEntry, self.trace),
            route(messages.ListAudiences, self.audiences),
            route(messages.OutlineHistory, self.outline_history),
            route(messages.GetDashboardPort, self.dashboard_port),
        ]

    def conversations(
        self, call: Call, request: messages.ListConversations
    ) -> list[messages.LiveConversation]:
        service, shown = self._conversations, []
        for conversation in service.registry.live(None if request.everywhere else call.project):
            with contextlib.suppress(KeepdError), service.inspect(conversation.id) as found:
                shown += [presence.shown(*found)] if found else []
        return sorted(shown, key=presence.by_urgency)

    def projects(self, call: Call, request: messages.ListProjects) -> list[messages.KnownProject]:
        listed = []
        counted: set[str] = set()
        registry = self._conversations.registry
        for project in known_projects(registry, call.project) if request.everywhere else [call.project]:
            pending = self._pending(project) - counted
            counted |= pending
            listed.append(messages.KnownProject(str(project.base), project.enabled, len(pending)))
        return listed

    def browse(self, call: Call, request: messages.Browse) -> messages.Browsed:
        from keepd_daemon.search import browsing

        end = request.offset + request.limit
        if not 0 <= request.offset <= end <= MAX_BROWSED:
            raise KeepdError(
                ErrorCode.INVALID, f"Pages reach from entry 0 to {MAX_BROWSED:,}.", "Add a filter."
            )
        collections = self._catalog.collections(call.project)
        kinds = list(dict.fromkeys(kind for collection in collections for kind in collection.kinds))
        looking = self._search.finder(call)
        sources = looking.sources(request.where)
        if not request.text.strip():
            latest = browsing.latest(sources, end + 1)
            hits = [_unranked(entry) for entry in latest[request.offset : end]]
            browsed = messages.Browsed(hits, len(latest) > end, kinds, looking.warnings)
        else:
            query = browsing.completed(request.text, sources)
            found = self._search.finder(call).search(
                Search(query, request.limit, request.offset, request.where)
            )
            browsed = messages.Browsed(found.hits, found.more, kinds, found.warnings)
        pinned = Upkeeps(call.project).pinned
        browsed.pinned = [hit.id for hit in browsed.hits if hit.id in pinned]
        return browsed

    def trace(self, call: Call, request: messages.TraceEntry) -> messages.Lineage:
        from keepd_daemon.search import browsing

        for in_history in (False, True):  # its index is loaded only if it must be
            sources = self._search.finder(call).sources(Where(include_global=True, sessions=in_history))
            if entry := browsing.find(sources, request.id):
                versions = [*map(view, browsing.versions(sources, entry))]
                ids = [*request.former_ids, entry.id]
                saving = [record for record in read_inbox(call.project).decided if record.entry in ids]
                verdicts = msgspec.convert(saving, list[Verdict], from_attributes=True)
                pinned, noted = entry.id in Upkeeps(call.project).pinned, origin_of(call.project.home, ids)
                origin = self._past.read(call, partial(history.origin, noted)) if noted else None
                return messages.Lineage(
                    view(entry), versions, verdicts, pinned, _seen_by(call, entry), origin, entry.version
                )
        raise KeepdError(
            ErrorCode.NOT_FOUND,
            f"There is no entry {request.id[:80]!r}.",
            "It may have been edited or forgotten.",
        )

    def audiences(self, call: Call, request: messages.ListAudiences) -> dict[str, str]:
        project, settings = call.project, call.config.settings
        return {
            "team": who_sees(project, settings),
            "me": who_sees(project, settings, for_me=True),
            "global": who_sees(project.user, settings),
        }

    def outline_history(self, call: Call, request: messages.OutlineHistory) -> messages.HistoryOutline:
        found = self._past.read(call, partial(history.outline, call.project, request.everywhere))
        return found or messages.HistoryOutline([], [])

    def dashboard_port(self, call: Call, request: messages.GetDashboardPort) -> int | None:
        stored = map(str, preferences.stored(call.project, preferences.CONFIG, "dashboard_port"))
        return next((int(port) for port in stored if port.isdecimal() and int(port[:6]) <= MAX_PORT), None)

    def _pending(self, project: Project) -> set[str]:
        with contextlib.suppress(KeepdError):
            return self._review.pending_ids(project)
        return set()


def _seen_by(call: Call, entry: Entry) -> str:
    project, everywhere = call.project, entry.scope is Scope.GLOBAL
    if entry.kind in PROJECT_KINDS and everywhere:
        return who_sees(project.user, call.config.settings)
    if entry.kind in PROJECT_KINDS and (base := KnowledgeBase(project)).find(entry.id):
        return who_sees(project, call.config.settings, base.is_personal(entry.id))
    return f"Your agents in {'every' if everywhere else 'this'} project, and whoever can read its file."


def _unranked(entry: Entry) -> Hit:
    from keepd_daemon.search.snippets import snippet

    shared = {key: value for key, value in asdict(entry).items() if key in Hit.__struct_fields__}
    return Hit(**shared, snippet=snippet(entry, {}), score=0.0, version=entry.version)
