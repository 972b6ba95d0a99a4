"""Where an event belongs: its project, and for the first one, a new conversation."""

import os
import time
from pathlib import Path

import msgspec

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.entries.tombstones import has_forgotten_conversations
from keepd_daemon.hosts.events import Event, EventKind
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.pause import was_ever_paused
from keepd_daemon.projects.project import Project, find_project
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import ErrorCode, KeepdError

JUST_CLEARED_SECONDS = 600


def project_of(home: Home, registry: Registry, event: Event, caller: Caller) -> Project:
    """An agent that wanders out of its project, or deletes its folder, still belongs to it."""
    current = None
    if os.path.isabs(event.cwd) and os.path.isdir(event.cwd):
        current = find_project(home, msgspec.structs.replace(caller, cwd=event.cwd))
        if current.enabled:
            return current
    known = registry.peek(event.conversation)
    previous = find_conversation_project(Project(home, caller, Path("/"), None), known) if known else None
    project = previous if previous and previous.enabled else current or previous
    if project is None:
        raise KeepdError(ErrorCode.NOT_FOUND, "The event's working directory does not exist.")
    return project


def find_conversation_project(asker: Project, conversation: Conversation) -> Project | None:
    """In the conversation's own worktree, if that still exists."""
    return find_project_by_id(asker, conversation.project_id, conversation.worktree, conversation.project)


def new_conversation(registry: Registry, host: str, event: Event, project: Project) -> Conversation:
    now = time.time()
    conversation = Conversation(
        id=event.conversation,
        host=host,
        project=str(project.base),
        project_id=project.id,
        initial_directory=event.cwd,
        worktree=str(project.worktree),
        started_at=now,
        last_event_at=now,
    )
    # A fork, or one that keepd meets midway, brings rows from before.
    is_fresh = event.kind is EventKind.START and event.source in ("startup", "clear")
    conversation.meter.inherits = not is_fresh
    has_past = not is_fresh or os.path.isfile(event.transcript)
    conversation.may_repeat_forgotten = has_past and has_forgotten_conversations(project.home)
    conversation.off_record = not is_fresh and was_ever_paused(project)
    if event.kind is EventKind.START and event.source == "clear":
        here = [other for other in registry.recent(project) if other.worktree == conversation.worktree]
        recent = [
            other for other in here if other.host == host and other.last_event_at > now - JUST_CLEARED_SECONDS
        ]
        # Not every host announces the end of the one it clears; then it is the last that spoke.
        for previous in sorted(recent, key=lambda other: not other.cleared)[:1]:
            conversation.follows = previous.id if previous.snapshot else previous.follows
            conversation.cycle.refused_prompt = previous.cycle.refused_prompt
            previous.ended, previous.cleared = True, False
    return conversation
