"""Finding the user's words in what Copilot CLI submits."""

import re

_SKILL = re.compile(r'The user explicitly invoked the "(/[\w:-]+)" skill\.')
_NOTICE = "<system_notification>"


def as_typed(prompt: str) -> str:
    """A skill arrives expanded, with what was typed after it as its last lines."""
    if not (skill := _SKILL.match(prompt)):
        return prompt
    arguments = prompt.partition("\nARGUMENTS: ")[2].partition("</skill-context>")[0]
    return f"{skill[1]} {arguments}".strip()


def is_notice(prompt: str) -> bool:
    return prompt.lstrip().startswith(_NOTICE)
