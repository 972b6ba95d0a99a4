"""Telling the user's requests from filler, and from keepd's own commands."""

import re

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.text.english import FILLER_WORDS

SKILLS = (
    "memory-sync",
    "memory-init",
    "memory-config",
    "memory-reflect",
    "memory-search",
    "memory-continue",
    "memory-review",
    "memory-retro",
    "memory-consolidate",
    "session-handoff",
)
SYNC_REQUEST_TAG = "keepd-sync-request"

# Typed as /name, /plugin:name or $name. A host that expands a command first leaves the tag it opens with.
_OWN_COMMAND = re.compile(
    rf"\s*(?:[/$](?:[\w-]+:)?|<keepd-command name=\")({'|'.join(SKILLS)})(?![\w-])|\s*/(kon:finish)(?![\w-])",
    re.I,
)
_FILLER = frozenset(FILLER_WORDS.split())
_MOST_FILLER_WORDS = 9


def own_command(prompt: str) -> str | None:
    """The name of the command, if the prompt is one that always passes the block."""
    match = _OWN_COMMAND.match(prompt)
    return (match[1] or match[2]).lower() if match else None


def typed_command(conversation: Conversation | None, skill: str) -> str:
    """A skill as the user of that conversation's host types it."""
    host = HOSTS.get(conversation.host) if conversation else None
    return (host.command_prefix if host else "/") + skill


def command_arguments(prompt: str) -> str:
    """What the user typed after one of keepd's commands, without what a host expanded it to."""
    match = _OWN_COMMAND.match(prompt)
    rest = prompt[match.end() :] if match else ""
    return rest.removeprefix('">').partition("</keepd-command>")[0].strip()


def is_sync_request(prompt: str) -> bool:
    """Some hosts send a forced turn's instruction through the prompt hook."""
    return f"<{SYNC_REQUEST_TAG}" in prompt[:500]


def is_users_request(prompt: str) -> bool:
    return not (own_command(prompt) or is_sync_request(prompt))


def is_filler(prompt: str) -> bool:
    """It only tells the agent to go on: "looks good", "run the tests again", a bare command."""
    if len(prompt) > 100:
        return False
    words = re.findall(r"[^\W_]+", re.sub(r"^/\S+$|['’]", "", prompt.strip().lower()))
    return len(words) <= _MOST_FILLER_WORDS and all(word in _FILLER for word in words)
