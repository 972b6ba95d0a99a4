"""The daemon and a project as a whole: where its stores are, and its status."""

import contextlib
from collections.abc import Sequence

from keepd_daemon.canon.claims.decide import count_accepted
from keepd_daemon.canon.workspace import configured_workspace
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.store import StatusCheck
from keepd_daemon.hosts.registry import USUAL_HOST
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.notes.store import counts_in_place
from keepd_daemon.memory.repairing import advice
from keepd_daemon.memory.working.last_sync import read_mark
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.pause import is_paused
from keepd_daemon.projects.repo_folder import find_repo_folder
from keepd_daemon.review.durable_notes.vault import MANAGED
from keepd_daemon.review.proposal_kind import onlooker
from keepd_daemon.review.service import Review
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.status.private_text import find_exposure_problems
from keepd_daemon.status.problems import problems, run_checks
from keepd_daemon.upkeep.briefing import pin_problems
from keepd_protocol.address import log_path
from keepd_protocol.daemon import DaemonInfo, Ping
from keepd_protocol.doctor import GetVitals, Vitals
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.project import Locations, Paths, ProjectStatus, Status

_LAST_WRITE_FILE = "last-write.json"


class StatusHandlers:
    def __init__(
        self,
        info: DaemonInfo,
        conversations: Conversations,
        catalog: Catalog,
        review: Review,
        checks: Sequence[StatusCheck],
    ) -> None:
        self._info = info
        self._conversations = conversations
        self._catalog = catalog
        self._review = review
        self._checks = checks

    def routes(self) -> list[Route]:
        return [
            route(Ping, self.ping),
            route(Paths, self.paths),
            route(Status, self.status),
        ]

    def ping(self, call: Call, request: Ping) -> DaemonInfo:
        return self._info

    def paths(self, call: Call, request: Paths) -> Locations:
        project, settings = call.project, call.config.settings
        vault = settings.knowledge_workspace
        return Locations(
            project=str(project.base),
            worktree=str(project.worktree),
            memory=str(project.memory),
            config=str(project.config),
            knowledge=str(project.knowledge),
            global_memory=str(project.user.memory),
            store=str(project.stores[0]),
            repo_store=str(find_repo_folder(project).path),
            data=str(project.home.data),
            state=str(project.home.state),
            socket=self._info.socket,
            log=log_path(),
            canon=str(configured_workspace(project, settings) or ""),
            durable_notes=f"{vault}/{MANAGED}" if vault else "",
        )

    def status(self, call: Call, request: Status) -> ProjectStatus:
        project, registry = call.project, self._conversations.registry
        base = KnowledgeBase(project)
        placed = counts_in_place(project, base)
        mark = read_mark(project)
        found = problems(project, call.config, call.writer, next(iter(registry.recent(project)), None))
        found += [*run_checks(self._checks, project), *self._review.problems(onlooker(project))]
        found += pin_problems(self._catalog, project, call.config.settings, USUAL_HOST.context_cap)
        found += find_exposure_problems(call).values()
        canon = configured_workspace(project, call.config.settings)
        return ProjectStatus(
            project=str(project.base),
            enabled=project.enabled,
            paused=is_paused(project),
            memory=str(project.memory if project.memory.is_dir() else project.knowledge),
            last_sync=mark.time if mark and mark.is_sync else None,
            counts={kind: base.count(kind) + placed[kind] for kind in KNOWLEDGE_KINDS},
            conversations=self._conversations.usages(
                [conversation.id for conversation in registry.live(project)]
            ),
            problems=list(dict.fromkeys(found)),
            daemon=self._info,
            other_counts={
                kind: count
                for kind, count in self._catalog.counts(project, self._checks).items()
                if kind not in KNOWLEDGE_KINDS
            },
            pending_review=len(self._review.pending_ids(project)),
            unapplied_claims=count_accepted(canon) if canon else 0,
            layout=project.layout,
            advice=list(advice(project)),
            learned_limits=self._conversations.lessons.describe(),
        )


class _LastWrite(State):
    at: float | None = None


class DoctorHandlers:
    """The daemon's share of `keepd doctor`. The rest comes from `status`."""

    def __init__(self, home: Home, writer: Writer, registry: Registry) -> None:
        self._home = home
        self._writer = writer
        self._registry = registry

    def routes(self) -> list[Route]:
        return [route(GetVitals, self.vitals)]

    def vitals(self, call: Call, request: GetVitals) -> Vitals:
        earlier = _LastWrite()
        with contextlib.suppress(KeepdError):
            earlier = read_state(self._home.state / _LAST_WRITE_FILE, _LastWrite) or earlier
        oldest_first = reversed(self._registry.recent())
        return Vitals(
            self._writer.last_write_at or earlier.at,
            {conversation.host: conversation.last_event_at for conversation in oldest_first},
        )

    def remember_last_write(self) -> None:
        if at := self._writer.last_write_at:
            with contextlib.suppress(KeepdError):
                self._writer.commit(
                    lambda plan: write_state(plan, self._home.state / _LAST_WRITE_FILE, _LastWrite(at))
                )
