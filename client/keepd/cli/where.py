"""The flags that `search` and `grep` share."""

import argparse

from keepd_protocol.recall import Where


def add_where_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where to look")
    group.add_argument("--kind", action="append", default=[], help="only this kind; repeat it, or use commas")
    group.add_argument(
        "--since", metavar="DATE", default="", help="from this date on: 2026-03, 7d, yesterday"
    )
    group.add_argument("--until", metavar="DATE", default="", help="up to and including it")
    group.add_argument("--on", metavar="DATE", default="", help="only this day, month or year")
    group.add_argument(
        "--category", metavar="NAME", default="", help="only entries tagged with this category"
    )
    group.add_argument("--agent", metavar="NAME", default="", help="only this agent's entries")
    group.add_argument("--global", dest="include_global", action="store_true", help="also the global memory")
    group.add_argument(
        "--sessions", action="store_true", help="also sessions, snapshots and logs (last 30 days, or --since)"
    )
    group.add_argument("--cross-project", action="store_true", help="also projects in project_search_paths")


def where_of(options: argparse.Namespace) -> Where:
    return Where(
        kinds=tuple(kind.strip() for kinds in options.kind for kind in kinds.split(",") if kind.strip()),
        since=options.on or options.since,
        until=options.on or options.until,
        category=options.category,
        agent=options.agent,
        include_global=options.include_global,
        sessions=options.sessions,
        cross_project=options.cross_project,
    )
