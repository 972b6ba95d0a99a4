"""The conversations as requests see them: up to date with their transcripts, and saved in time."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from keepd_daemon.conversations import tracking
from keepd_daemon.conversations.context_level import ContextLevel, read_level, usage_of
from keepd_daemon.conversations.lessons import Lessons
from keepd_daemon.conversations.lookup import find_conversation_project
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import ProjectId, has_unrecorded_move, index_project
from keepd_daemon.projects.pause import is_paused
from keepd_daemon.projects.project import Project
from keepd_daemon.text.credentials.own_patterns import masking_also
from keepd_protocol.context import ContextUsage
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError

MAX_REMEMBERED_CALLS = 256


class Inspected(NamedTuple):
    conversation: Conversation
    project: Project
    level: ContextLevel


class Conversations:
    def __init__(self, home: Home, writer: Writer) -> None:
        self.home = home
        self.registry = Registry(home.state / "conversations")
        self.lessons = Lessons(home.state / "limits.json", writer)
        self.callers_of_tools: dict[str, str] = {}  # the host's id of a tool call, to its conversation
        self._writer = writer
        self._project_paths: dict[ProjectId, str] = {}

    def follow_move(self, project: Project) -> None:
        """Update the project index and the conversations if `project` has moved. Hold no conversation."""
        base = str(project.base)
        if self._project_paths.get(project.id) == base:
            return
        self._project_paths[project.id] = base
        if has_unrecorded_move(project):
            self._writer.submit(lambda transaction: index_project(transaction, project))
        for conversation in self.registry.recent(project):
            if conversation.project != base:
                with self.registry.hold(conversation.id):
                    conversation.follow_move(base)

    @contextlib.contextmanager
    def inspect(self, conversation_id: str) -> Iterator[Inspected | None]:
        """A conversation outside any event, locked and caught up with its transcript."""
        with self.registry.hold(conversation_id) as conversation:
            if conversation is None or conversation.host not in HOSTS:
                yield None
                return
            asker = Project(self.home, Caller("/", conversation.env), Path("/"), None)
            if project := find_conversation_project(asker, conversation):
                conversation.follow_move(str(project.base))
            project = project or asker
            settings = load_config(project, REQUEST_WAIT).settings
            active = project.enabled and not is_paused(project)
            tracking.note_pauses(conversation, project)
            with masking_also(lambda: settings.secret_patterns):
                tracking.catch_up(conversation, settings, capturing=active)
                self.lessons.exchange(conversation)
                yield Inspected(conversation, project, read_level(conversation, settings, active))

    def usages(self, conversation_ids: Iterable[str]) -> list[ContextUsage]:
        found = []
        for conversation_id in conversation_ids:
            with contextlib.suppress(KeepdError), self.inspect(conversation_id) as inspected:
                if inspected:
                    found.append(usage_of(inspected.conversation, inspected.level))
        return found

    def prune(self) -> None:
        self._writer.commit(self.registry.prune)

    def save_touched(self) -> None:
        """What a reply promises is saved before it is sent. This saves the rest."""
        touched = self.registry.take_touched()

        def plan(transaction: Transaction) -> None:
            for conversation_id in touched:
                self.registry.save(transaction, conversation_id)

        if touched:
            try:
                self._writer.commit(plan)
            except KeepdError:  # the writer has recorded the failure, and the next call retries
                for conversation_id in touched:
                    self.registry.touch(conversation_id)

    def close(self) -> None:
        self._writer.commit(lambda _: None)  # lets queued snapshots finish
        self.save_touched()

    def remember_call(self, call_id: str, conversation_id: str) -> None:
        remembered = list(self.callers_of_tools.items())[-MAX_REMEMBERED_CALLS:]
        self.callers_of_tools = dict([*remembered, (call_id, conversation_id)])
