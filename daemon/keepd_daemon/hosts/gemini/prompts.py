"""Finding the user's words among what Gemini CLI files under their name."""

import re

from keepd_daemon.hosts.transcripts.injected import unexpanded, without_injected

_INJECTED = re.compile(r"\s*<hook_context>.*?</hook_context>\s*", re.S)
# A request may well open with a path, so a command is a single word after the slash.
_BY_HOST = re.compile(r"<session_context>|System: Please continue|\?|/[\w:-]+(?:\s|\Z)")
_BEFORE_FILES = "--- Content from referenced files ---"


def as_typed(prompt: str) -> str:
    """Without the context that a hook put before it, and with one of keepd's commands unexpanded."""
    if injected := _INJECTED.match(prompt):
        prompt = prompt[injected.end() :]
    return unexpanded(prompt)


def typed(text: str) -> str:
    """Empty if the user typed none of it."""
    text = without_injected(as_typed(text).partition(_BEFORE_FILES)[0])
    return "" if _BY_HOST.match(text) else text


def is_summary(text: str) -> bool:
    return text.startswith(("<state_snapshot>", "<scratchpad>")) or text.endswith("</state_snapshot>")
