"""List, search and read past conversations.

examples:
  keepd history import
  keepd history --since "last week" --file src/retry.py
  keepd history search why did the upload time out
  keepd history show 5f2c --turn 3 --around 1
  keepd history digest 5f2c
  keepd history forget 5f2c
"""

import argparse
import os
from collections.abc import Iterator

from keepd.cli.invocation import Invocation
from keepd.cli.parser import count
from keepd.history_text import conversation_lines, heading, hit_lines, size, some, waiting_words
from keepd_protocol.history import (
    Among,
    DigestHistory,
    ForgetHistory,
    GetHistoryStatus,
    HistoryForgot,
    HistoryImported,
    ImportHistory,
    ListHistory,
    SearchHistory,
    ShowHistory,
)

_UNSET = argparse.SUPPRESS  # so that a flag counts on either side of the action
_FILTERS = {
    "since": ("DATE", "from this date on, such as 2026-03, 7d or yesterday"),
    "until": ("DATE", "up to this date"),
    "host": ("HOST", "in this agent host"),
    "branch": ("NAME", "on this branch"),
    "file": ("PATH", "that changed this file, in any worktree"),
    "commit": ("SHA", "that made this commit"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    _add_filters(parser, 20)
    actions = parser.add_subparsers(dest="action")
    search = actions.add_parser("search", help="find conversations, each with its best turn")
    search.add_argument("query", nargs="+", help="words, a question or an identifier")
    _add_filters(search, 10)
    show = actions.add_parser("show", help="print a conversation")
    show.add_argument("conversation", help="its id, or the start of it")
    show.add_argument("--turn", metavar="N", type=count, help="only this turn; the first is 1")
    show.add_argument("--around", metavar="K", type=count, default=0, help="and K turns on each side")
    digest = actions.add_parser("digest", help="print what any agent needs to go on with a conversation")
    digest.add_argument("conversation", help="its id, or the start of it")
    importing = actions.add_parser("import", help="read the hosts' past transcripts")
    _add_all(importing, "every project's")
    importing.add_argument("--dry-run", action="store_true", help="only say how much would be read")
    forget = actions.add_parser("forget", help="erase conversations for good", conflict_handler="resolve")
    forget.add_argument("conversation", nargs="?", default="", help="its id, or the start of it")
    forget.add_argument(
        "--project",
        dest="of",
        metavar="DIR",
        nargs="?",
        const="",
        help="all of a project's (default: this one)",
    )
    forget.add_argument("--before", metavar="DATE", default="", help="those that ended before this date")
    _add_all(forget, "with --before: in every project")
    forget.add_argument("--dry-run", action="store_true", help="only name them")


def _add_filters(parser: argparse.ArgumentParser, limit: int) -> None:
    for name, (metavar, meaning) in _FILTERS.items():
        parser.add_argument(f"--{name}", metavar=metavar, default=_UNSET, help=meaning)
    parser.add_argument(
        "--limit", "-n", metavar="N", type=count, default=_UNSET, help=f"how many (default: {limit})"
    )
    _add_all(parser, "in every project")


def _add_all(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--all", action="store_true", default=_UNSET, help=meaning)


def run(invocation: Invocation) -> int:
    options, given = invocation.options, vars(invocation.options)
    everywhere = given.get("all", False)
    among = Among(**{name: given.get(name, "") for name in _FILTERS}, all_projects=everywhere)
    match options.action:
        case "import":
            return import_history(invocation, ImportHistory(everywhere, options.dry_run))
        case "show":
            shown = invocation.call(ShowHistory(options.conversation, options.turn, options.around))
            invocation.show(shown, conversation_lines)
        case "digest":
            invocation.show(invocation.call(DigestHistory(options.conversation)), lambda found: [found.text])
        case "forget":
            whole = options.of is not None and not options.conversation
            project = os.path.abspath(os.path.expanduser(options.of or invocation.project or ".")) * whole
            request = ForgetHistory(
                options.conversation, project, options.before, everywhere, options.dry_run
            )
            invocation.show(invocation.call(request), lambda forgot: _forgot(forgot, options.dry_run))
        case "search":
            hits = invocation.call(SearchHistory(" ".join(options.query), given.get("limit", 10), among))
            invocation.show(
                hits, lambda _: hit_lines(hits, everywhere) if hits else _nothing(invocation, among)
            )
        case _:
            listed = invocation.call(ListHistory(among, given.get("limit", 20)))
            lines = [heading(past, everywhere) for past in listed]
            invocation.show(listed, lambda _: lines or _nothing(invocation, among))
    return 0


def import_history(invocation: Invocation, request: ImportHistory) -> int:
    imported = invocation.call(request)
    invocation.show(imported, lambda _: _imported(imported, request.dry_run))
    for problem in imported.problems:
        invocation.warn(problem.message, problem.remedy)
    return int(bool(imported.problems))


def _nothing(invocation: Invocation, among: Among) -> Iterator[str]:
    status = invocation.call(GetHistoryStatus(among.all_projects))
    yield "No conversations found." + " To look in every project, add --all." * (not among.all_projects)
    if status.waiting:
        yield f"{waiting_words(status, 'keepd history import' + ' --all' * among.all_projects)}."
    elif not status.on:
        yield "History is off for this project."


def _imported(imported: HistoryImported, dry_run: bool) -> Iterator[str]:
    read = f"{some(imported.transcripts, 'transcript')} ({size(imported.bytes)})"
    conversations = some(imported.conversations, "conversation")
    if not imported.transcripts:
        yield "Nothing new to import."
    elif dry_run:
        yield f"Would read {read} of {conversations}."
    else:
        yield f"Imported {some(imported.turns, 'turn')} of {conversations}, from {read}."
    if imported.skipped_rows:
        yield f"Skipped {some(imported.skipped_rows, 'row')} that could not be read."
    if imported.excluded:
        yield f"Left out {some(imported.excluded, 'transcript')}, by the settings of history."
    if imported.unplaced:
        yield f"Left out {some(imported.unplaced, 'transcript')} of no known project, which --all takes."


def _forgot(forgot: HistoryForgot, dry_run: bool) -> Iterator[str]:
    if not forgot.conversations:
        yield "There is no such conversation to forget."
        return
    yield f"{'Would forget' if dry_run else 'Forgot'} {some(len(forgot.conversations), 'conversation')}:"
    yield from (f"  {conversation}" for conversation in forgot.conversations)
    yield "Copies may remain in:"
    yield from (f"  {place}" for place in forgot.unreachable)
