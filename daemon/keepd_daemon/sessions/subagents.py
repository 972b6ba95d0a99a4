"""A subagent has stopped: which step it was, what it used, and where its report goes."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import msgspec

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import append_text
from keepd_daemon.hosts.events import Event
from keepd_daemon.sessions.session import Session
from keepd_daemon.sessions.workflows import BUILT_IN
from keepd_daemon.text.dates import timestamp
from keepd_protocol.sessions import Usage

CHARACTERS_PER_TOKEN = 4
MAX_TRANSCRIPT_BYTES = 64 * 1024 * 1024

_ARTIFACTS = {
    ("Azusa", "/kon:team"): "explore.md",
    ("Azusa", "/kon:design"): "explore.md",
    ("Azusa", "/kon:hunt"): "hunt.md",
    **{("Mio", f"/kon:{name}"): "review.md" for name in ("team", "quick", "review", "debug")},
    ("Mio", "/kon:review-pr"): "pr-review.md",
    ("Jun", "/kon:describe-issue"): "issue-summary.md",
}
_KON_AGENTS = {step for workflow in BUILT_IN.values() for step in workflow.steps}
# Hosts' names for a subagent that is told who it is by its prompt.
_GENERIC_TYPES = ("general-purpose", "generalpurpose", "default")
_TEXT_KEYS = ("content", "text", "thinking", "input", "arguments", "output")


def step_of(session: Session, agent_type: str) -> str | None:
    """None for a subagent that is no part of the session."""
    loaded = session.loaded
    name = agent_type.rpartition(":")[2].casefold()  # a plugin's agent arrives as plugin:name
    if name in _GENERIC_TYPES:
        return loaded.current_agent
    known = [loaded.current_agent or "", *loaded.steps_pending, *loaded.steps_completed, *loaded.steps_failed]
    return next((step for step in (*known, *_KON_AGENTS) if step and step.casefold() == name), None)


def save_report(transaction: Transaction, session: Session, agent: str, report: str) -> None:
    """Below what is there already, which may be an earlier round or the agent's own writing."""
    name = _ARTIFACTS.get((agent, session.loaded.command))
    if not (name and report):
        return
    path = session.place.folder / name
    earlier = transaction.text(path).strip()
    if not earlier.endswith(report):
        heading = f"## Update — {timestamp()}\n\n" if earlier else ""
        append_text(transaction, path, f"{heading}{report}\n", paragraph=True)


def estimate_usage(event: Event) -> Usage | None:
    read = written = 0
    for message in _messages(event.agent_transcript):
        size = sum(_characters(message.get(key)) for key in _TEXT_KEYS)
        by_agent = message.get("role") == "assistant" or str(message.get("type")).endswith("_call")
        read, written = (read, written + size) if by_agent else (read + size, written)
    if read or written:
        return Usage(_tokens(read), _tokens(written or len(event.reply)))
    return Usage(0, _tokens(len(event.reply)), "output_estimate") if event.reply else None


def _messages(path: str) -> Iterator[dict[str, Any]]:
    """Hosts wrap a message in a row in different ways. Rows that hold none are their own bookkeeping."""
    if not os.path.isfile(path):
        return
    with contextlib.suppress(OSError), open(path, "rb") as file:
        room = MAX_TRANSCRIPT_BYTES
        while room > 0 and (line := file.readline(room)):
            room -= len(line)
            with contextlib.suppress(ValueError, RecursionError):
                row = msgspec.json.decode(line, type=dict[str, Any])
                inner = row.get("payload") if row.get("type") == "response_item" else row.get("message")
                if isinstance(inner, dict):
                    yield {"role": row.get("role") or row.get("type"), **inner}
                elif "role" in row:
                    yield row


def _characters(value: object) -> int:
    size, pending = 0, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, dict):  # a block, or else a tool's arguments
            pending += [item.get(key) for key in _TEXT_KEYS] if "type" in item else item.values()
    return size


def _tokens(characters: int) -> int:
    return characters // CHARACTERS_PER_TOKEN
