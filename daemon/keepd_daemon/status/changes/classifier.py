"""From changed paths and conversations to the changes that subscribers are told of."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence

from keepd_daemon.conversations.presence import state_of
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.paths import is_within
from keepd_daemon.entries.store import ChangeSource, Subject
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import in_user_store
from keepd_protocol.changes import CONVERSATION, MEMORY, Change
from keepd_protocol.errors import KeepdError
from keepd_protocol.overview import Sample


class ChangeClassifier:
    def __init__(self, conversations: Conversations, sources: Sequence[ChangeSource]) -> None:
        self._conversations = conversations
        self._sources = sources
        self._started_at = time.time()
        self._told: dict[str, tuple[str, int | None, int, Sample | None]] = {}

    def changes(self, paths: set[str], conversations: set[str], projects: list[Project]) -> Iterator[Change]:
        registry = self._conversations.registry
        if any(is_within(path, self._conversations.home.state.location) for path in paths):
            # A sync or a clear changes a conversation without any event of its own.
            recent = {conversation.id for conversation in registry.recent()}
            conversations |= {key for key in recent if registry.path(key).location in paths}
            self._told = {key: told for key, told in self._told.items() if key in recent}
        for conversation_id in sorted(conversations):
            with contextlib.suppress(KeepdError):
                yield from self._conversation(conversation_id)
        subjects = (self._subject(path, projects) for path in sorted(paths))
        for topic, project, subject in dict.fromkeys(filter(None, subjects)):
            yield Change(topic, time.time(), project.encode(errors="replace").decode(), subject)

    def _conversation(self, conversation_id: str) -> Iterator[Change]:
        with self._conversations.inspect(conversation_id) as found:
            if found is None:
                return
            conversation, _, level = found
            marked = next((sample for sample in reversed(conversation.history) if sample.mark), None)
            now = state_of(conversation, level), level.used, level.limit, marked
        before, self._told[conversation_id] = self._told.get(conversation_id), now
        if now != before:
            is_new = marked and (marked != before[-1] if before else marked.time > self._started_at)
            mark = marked.mark if marked and is_new else ""
            yield Change(CONVERSATION, time.time(), conversation.project, conversation_id, *now[:3], mark)

    def _subject(self, path: str, projects: list[Project]) -> Subject | None:
        home = self._conversations.home
        if is_within(path, home.state.location) or is_within(home.data.location, path) or "/.git/" in path:
            return None
        subjects = (source.get_subject(path, projects) for source in self._sources)
        if subject := next(filter(None, subjects), None):
            return subject
        only_holds_stores = os.path.basename(path).startswith(".") and os.path.isdir(path)
        if only_holds_stores or in_user_store(path, projects):
            return None
        return Subject(MEMORY)  # in a folder that a setting names, which any project may share
