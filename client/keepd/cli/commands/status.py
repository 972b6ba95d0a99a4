"""Show what is stored, who is working, and what needs attention.

examples:
  keepd status
"""

import time
from collections.abc import Iterator

from msgspec.structs import asdict

from keepd.cli.invocation import Invocation, columns
from keepd.cli.usage import describe_usage
from keepd.history_text import some, waiting_words
from keepd_protocol.history import GetHistoryStatus, HistoryStatus
from keepd_protocol.project import ProjectStatus, Status

_KIND_NAMES = {
    "adr": "decision record",
    "canon": "canon record",
    "context": "working section",
    "document": "document section",
    "correction": "queued correction",
    "knowledge": "durable note",
}


def run(invocation: Invocation) -> None:
    status, history = invocation.call(Status()), invocation.call(GetHistoryStatus())
    status.problems += history.problems
    invocation.show(asdict(status) | {"history": history}, lambda _: _describe(status, history))


def _describe(status: ProjectStatus, history: HistoryStatus) -> Iterator[str]:
    synced = (
        time.strftime("%Y-%m-%d %H:%M", time.localtime(status.last_sync)) if status.last_sync else "never"
    )
    counts = (_counted(kind, count) for kind, count in (status.counts | status.other_counts).items())
    rows = [
        ("Project", status.project),
        ("Memory", status.memory if status.enabled else "none yet; run `keepd init`"),
        ("Entries", ", ".join(counts)),
        ("Last sync", synced),
        ("Daemon", f"keepd {status.daemon.version}, process {status.daemon.pid}"),
    ]
    kept = [some(history.conversations, "conversation")] * bool(history.conversations)
    kept += [waiting_words(history)] * bool(history.waiting) + ["off"] * (not history.on)
    if kept:
        rows.append(("History", "; ".join(kept)))
    if status.layout != "plain":
        rows.insert(2, ("Layout", status.layout))
    rows += [("Advice", f"{tip.message} {tip.remedy}") for tip in status.advice]
    if status.pending_review:
        rows.append(("To review", f"{status.pending_review}; run `keepd review`"))
    if status.unapplied_claims:
        rows.append(("To apply", f"{status.unapplied_claims} accepted for canon; run `keepd canon apply`"))
    if status.paused:
        rows.append(("Paused", "no guard, capture or recall until `keepd resume`"))
    rows += [("Limit", line) for line in status.learned_limits]
    rows += [
        ("Conversation", f"{usage.conversation}: {describe_usage(usage)}") for usage in status.conversations
    ]
    yield from columns(rows)
    for problem in status.problems:
        yield f"! {problem.message} {problem.remedy}".rstrip()


def _counted(kind: str, count: int) -> str:
    if kind == "memory":
        return f"{count} reviewed {'memory' if count == 1 else 'memories'}"
    return some(count, _KIND_NAMES.get(kind, kind))
