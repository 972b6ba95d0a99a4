"""Decide what becomes reviewed memory.

In a terminal, `keepd review` walks through the inbox with one key for each decision. Elsewhere it lists it.
The first four characters of an id will do.

examples:
  keepd review approve 3fa9 b07c --scope repo
  keepd review edit 3fa9 --description "Report lengths in metres" --approve
  keepd review reject 91d2 --reason "a one-off"
"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

from keepd.cli.invocation import Invocation, columns, read_input
from keepd.cli.proposals import add_field_flags, edited, given_fields, kept_if_refused
from keepd_protocol.review import (
    ACTIONS,
    Decide,
    Decision,
    EditReview,
    ListReview,
    ReviewHistory,
    ReviewItem,
    ShowReview,
    Verdict,
)

_HELP = {
    "approve": "save as shown",
    "project-only": "keep for this project alone",
    "defer": "decide later",
    "reject": "drop, and do not offer again",
}


def configure(parser: argparse.ArgumentParser) -> None:
    deferred = {"action": "store_true", "default": argparse.SUPPRESS, "help": "include the deferred items"}
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for listing in (parser, actions.add_parser("list", help="the pending items")):
        listing.add_argument("--deferred", **deferred)  # type: ignore[arg-type]
    actions.add_parser("show", help="one item, with the diff of its effect").add_argument("id", metavar="ID")
    for action in ACTIONS:
        command = actions.add_parser(action, help=_HELP[action])
        command.add_argument("ids", nargs="+", metavar="ID")
        command.add_argument("--reason", default="", metavar="TEXT", help="recorded with the decision")
        command.set_defaults(scope="", slug="", overwrite=False)
        if action == "approve":
            command.add_argument(
                "--scope",
                choices=("public", "repo", "team"),
                help="in place of the suggested one; team writes it in the repository",
            )
        if action in ("approve", "project-only"):
            command.add_argument("--slug", metavar="NAME", help="save under this file name")
            command.add_argument("--overwrite", action="store_true", help="replace an entry of that name")
    edit = actions.add_parser("edit", help="amend with flags or in $EDITOR; the item gets a new id")
    edit.add_argument("id", metavar="ID")
    add_field_flags(edit)
    edit.add_argument("--from", dest="file", metavar="FILE", help="the amended block; - is standard input")
    edit.add_argument("--approve", action="store_true", help="then approve it")
    actions.add_parser("history", help="the decisions made in this project, with their channels")


def run(invocation: Invocation) -> int:
    options = invocation.options
    deferred = getattr(options, "deferred", False)
    if options.action in ACTIONS:
        chosen = (options.action, options.scope or "", options.slug or "", options.overwrite, options.reason)
        return _decide(invocation, [Decision(item_id, *chosen) for item_id in options.ids])
    if options.action == "edit":
        return _edit(invocation)
    if options.action == "show":
        invocation.show(invocation.call(ShowReview(options.id)), _describe_with_diff)
    elif options.action == "history":
        invocation.show(invocation.call(ReviewHistory()), _describe_history)
    elif options.action is None and not invocation.json and sys.stdin.isatty() and sys.stdout.isatty():
        from keepd.cli.interactive_review import review_interactively  # only a terminal needs it

        review_interactively(invocation, deferred)
    else:
        invocation.show(invocation.call(ListReview(deferred)), partial(_describe_all, invocation))
    return 0


def _decide(invocation: Invocation, decisions: list[Decision]) -> int:
    results = invocation.call(Decide(decisions))
    invocation.show(results, lambda _: (result.message for result in results if not result.error))
    failures = [result.error for result in results if result.error]
    for failure in failures:
        print(f"keepd: {failure.message}\n{failure.remedy}".rstrip(), file=sys.stderr)
    return 1 if failures else 0


def _edit(invocation: Invocation) -> int:
    options = invocation.options
    fields = given_fields(options)
    draft = read_input(options.file) if options.file else ""
    if fields or options.file:
        item = invocation.call(EditReview(options.id, draft, fields))
    else:
        draft = edited(invocation.call(ShowReview(options.id)).draft)
        with kept_if_refused(draft):
            # An emptied file is still an edit, which the daemon refuses.
            item = invocation.call(EditReview(options.id, draft or "\n"))
    if options.approve:
        return _decide(invocation, [Decision(item.id, "approve")])
    invocation.show(item, lambda _: [item.text, f"\nTo save it: keepd review approve {item.id}"])
    return 0


def _describe_all(invocation: Invocation, items: list[ReviewItem]) -> Iterator[str]:
    yield "\n\n".join(item.text for item in items) or "Nothing waits for review."
    if not items and (later := invocation.call(ListReview(deferred=True))):
        yield f"Deferred earlier: {len(later)}. `keepd review --deferred` includes them."


def _describe_with_diff(item: ReviewItem) -> list[str]:
    return [item.text, *(f"\n{place.diff}" for place in item.destinations[:1])]


def _describe_history(verdicts: list[Verdict]) -> list[str]:
    rows = ((made.time, made.id, made.action, made.channel, made.title, made.reason) for made in verdicts)
    return columns(rows) or ["Nothing has been decided here yet."]
