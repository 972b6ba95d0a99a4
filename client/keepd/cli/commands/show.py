"""Show one entry in full.

examples:
  keepd show 4f1c09aa73be
  keepd show 4f1c09aa73be --private
"""

import argparse
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd_protocol.knowledge import EntryDetail, Show
from keepd_protocol.upkeep import PrivateView, ShowPrivate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id")
    parser.add_argument("--private", action="store_true", help="with its private text; ID may also be a file")


def run(invocation: Invocation) -> None:
    if not invocation.options.private:
        invocation.show(invocation.call(Show(invocation.options.id)), _describe)
        return
    view = invocation.call(ShowPrivate(invocation.options.id))
    invocation.show(view, _describe_private)
    if view.missing_count:
        invocation.warn(f"Private blocks that are not on this machine: {view.missing_count}.")


def _describe_private(view: PrivateView) -> Iterator[str]:
    yield from [view.title, ""] if view.title else []
    yield from view.body.splitlines()


def _describe(entry: EntryDetail) -> Iterator[str]:
    yield f"[{entry.date or 'undated'}] {entry.title}\n"
    if entry.body:
        yield f"{entry.body}\n"
    rows = [
        ("id", entry.id),
        ("kind", f"{entry.kind} ({entry.scope}, {entry.trust})"),
        ("code", entry.drift),
        ("pinned", "yes" * entry.pinned),
        ("status", entry.status),
        ("confidence", entry.confidence),
        ("file", f"{entry.path}:{entry.line}"),
        ("agent", entry.agent),
        ("author", entry.author),
        ("branch", entry.branch),
        ("tags", ", ".join(entry.categories + entry.tags)),
        ("source", entry.source),
        ("supersedes", entry.supersedes),
        ("superseded by", entry.superseded_by),
    ]
    yield from columns(row for row in rows if row[1])
    for citation in entry.evidence:
        place = f"{citation.path}:{citation.line}" if citation.path else "not found"
        yield f"\nEvidence: {citation.cited} ({place})"
        if origin := ", ".join(filter(None, [citation.source, citation.observed_at])):
            yield f"  from {origin}"
        yield from (f"  > {line}".rstrip() for line in citation.text.splitlines())
    if entry.history:
        yield "\nHistory, oldest first:"
        yield from (f"  {row}" for row in columns((old.id, old.status, old.title) for old in entry.history))
