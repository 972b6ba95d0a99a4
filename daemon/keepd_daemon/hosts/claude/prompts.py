"""Finding the user's words among what Claude Code files under their name."""

import re

from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import Plan

TASK_NOTIFICATION = "<task-notification>"
REFUSED = "The user doesn't want to"

_BY_HOST = (
    TASK_NOTIFICATION,
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    "<user-prompt-submit-hook>",
    "<teammate-message",
    "[Request interrupted",
    "Operation stopped by hook",
    "Stop hook feedback:",
    "Caveat: The messages below were generated",
)
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]*)<")
_PLAN = "Implement the following plan:"
_AFTER_PLAN = "If you need specific details from before exiting plan mode"
_REASON = re.compile(r"(?:user said|following reason for the rejection):\s*")
_AFTER_REASON = "\n\nNote: The user's next message"
_ANSWER = re.compile(
    r'(?:: |, )"([^\n]{1,2000}?)"="(.{0,10000}?)"(?=, "|\. You can now| user notes|\.?\Z)', re.S
)


def typed(text: str) -> str:
    """Empty if the user typed none of it."""
    text = without_injected(text)
    if text.startswith("<command-"):
        return _command(text)
    return "" if text.startswith(_BY_HOST) else text


def opening_plan(text: str) -> Plan | None:
    if not text.startswith(_PLAN):
        return None
    return Plan(text.removeprefix(_PLAN).partition(_AFTER_PLAN)[0].strip(), "opening")


def refusal_reason(result: str) -> str:
    reason = _REASON.search(result)
    return without_injected(result[reason.end() :].partition(_AFTER_REASON)[0]) if reason else ""


def answers_in(result: str) -> dict[str, str]:
    """For a row that lacks the answers as data."""
    return dict(_ANSWER.findall(result[:20_000]))


def _command(text: str) -> str:
    """The host's own commands put the name first. They are no request, unless they carry a sentence."""
    name = _COMMAND_NAME.search(text)
    arguments = text.partition("<command-args>")[2].partition("</command-args>")[0].strip()
    if name and (text.startswith("<command-message>") or " " in arguments):
        return f"/{name[1]} {arguments}".rstrip()
    return ""
