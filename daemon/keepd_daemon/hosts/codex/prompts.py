"""Finding the user's words among what Codex files under their name."""

import re

from keepd_daemon.hosts.transcripts.injected import without_injected

_BY_HOST = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<subagent_notification>",
    "<turn_aborted>",
    "<skill>",
    "<hook_prompt",
    "<user_shell_command>",
)
_AFTER_IDE_CONTEXT = "## My request for Codex:"
_ATTACHMENTS = re.compile(r"\s*# Files mentioned by the user:.*?^## My request:", re.S | re.M)
_CWD = re.compile(r"(?:<cwd>|Current working directory: )([^<\n]+)")


def typed(text: str) -> str:
    """Empty if the user typed none of it."""
    if attachments := _ATTACHMENTS.match(text):
        text = text[attachments.end() :]
    text = without_injected(text.rpartition(_AFTER_IDE_CONTEXT)[2])
    return "" if text.startswith(_BY_HOST) else text


def stated_cwd(text: str) -> str:
    """The oldest files name their folder only to the model."""
    stated = _CWD.search(text) if text.lstrip().startswith(_BY_HOST[0]) else None
    return stated[1].strip() if stated else ""
