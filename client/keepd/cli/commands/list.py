"""List the entries of one kind, or of all kinds, oldest first.

examples:
  keepd list decisions --last 5
  keepd list all
  keepd list facts --on 2026
  keepd list notes --agent planner
"""

import argparse
import sys

from msgspec.structs import replace

from keepd.cli.invocation import Invocation
from keepd.cli.parser import add_global_flag, count
from keepd_protocol.knowledge import EntryView, ListConflicts, ListEntries

_USUALLY_GLOBAL = ("memory", "memories", "knowledge")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", help="all, fact, decision, gotcha, note, adr, snapshot, summary, ...")
    parser.add_argument("--last", metavar="N", type=count, help="only the latest N")
    parser.add_argument("--since", metavar="DATE", default="", help="from this day, month or year on")
    parser.add_argument("--on", "--day", "--year", metavar="DATE", default="", help="this day, month or year")
    parser.add_argument("--agent", metavar="NAME", default="", help="only this agent's notes")
    add_global_flag(parser)


def run(invocation: Invocation) -> None:
    options = invocation.options
    request = ListEntries(
        options.kind, options.last, options.since, options.on, options.agent, invocation.global_scope
    )
    entries = invocation.call(request)
    invocation.show(entries, lambda _: (_line(entry, options.kind.lower() == "all") for entry in entries))
    for conflict in invocation.call(ListConflicts(options.kind)):
        invocation.warn(conflict.message, conflict.remedy)
    if not entries and options.last != 0 and sys.stdout.isatty() and not invocation.json:
        print("No entry matches." + " --global lists the global ones." * (not invocation.global_scope))
    elif options.kind.lower() in _USUALLY_GLOBAL and not (invocation.global_scope or invocation.json):
        others = invocation.call(replace(request, last=None, global_scope=True))
        if others:
            print(f"--global lists {len(others):,} more, which every project sees.", file=sys.stderr)


def _line(entry: EntryView, with_kind: bool) -> str:
    agent = f"  ({entry.agent})" if entry.agent else ""
    superseded = f"  (superseded by {entry.superseded_by})" if entry.superseded_by else ""
    remarks = "  (pinned)" * entry.pinned + f"  ({entry.drift})" * bool(entry.drift)
    kind = f"{entry.kind}  " * with_kind
    return f"{entry.id}  {kind}[{entry.date or 'undated'}] {entry.title}{agent}{superseded}{remarks}"
