"""Which conversation and project a request comes from."""

import re

from keepd_daemon.conversations.lookup import find_conversation_project
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.projects.project import Project
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hosts import SESSION_VARIABLES

_SHORT_ID = re.compile(r"[0-9a-f][0-9a-f-]{3,}", re.I)


def callers_conversation(conversations: Conversations, project: Project, named: str | None) -> str | None:
    """The conversation that a request comes from. None means a terminal."""
    caller = project.caller
    if known := _whole_id(conversations, project, named) if named else _tool_caller(conversations, caller):
        return known
    inherited = next((caller.env[name] for name in SESSION_VARIABLES if caller.env.get(name)), None)
    if caller.channel != "mcp":
        return inherited
    # An MCP server keeps the id it was started with, even after that conversation is cleared.
    live = [conversation.id for conversation in conversations.registry.live(project)]
    return inherited if inherited in live else next(iter(live), inherited)


def callers_project(conversations: Conversations, here: Project) -> Project:
    """An MCP server stays in the folder where the host started it, while its conversation may move on.

    A project with a memory is not left for another, since the conversation may only be looking there.
    """
    conversation_id = _tool_caller(conversations, here.caller)
    conversation = conversations.registry.peek(conversation_id) if conversation_id else None
    if conversation and conversation.worktree != str(here.worktree):
        there = find_conversation_project(here, conversation)
        if there and (there.id == here.id or (there.enabled and not here.enabled)):
            return there
    return here


def _whole_id(conversations: Conversations, project: Project, named: str) -> str:
    """A script's own name for its work is not hexadecimal, and is never taken for the start of an id."""
    if conversations.registry.peek(named) or not _SHORT_ID.fullmatch(named):
        return named
    ids = [found.id for found in conversations.registry.recent(project) if found.id.startswith(named.lower())]
    if len(ids) > 1:
        raise KeepdError(
            ErrorCode.INVALID, f"{named} starts {len(ids)} conversations' ids.", "Give more of the id."
        )
    return ids[0] if ids else named


def _tool_caller(conversations: Conversations, caller: Caller) -> str | None:
    return caller.conversation or conversations.callers_of_tools.get(caller.tool_call)
