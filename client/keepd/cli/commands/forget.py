"""Take an entry out of every search and briefing.

examples:
  keepd forget 4f1c09aa73be
  keepd forget --undo 4f1c09aa73be
  keepd forget --purge --dry-run 4f1c09aa73be
"""

import argparse
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Forget, Forgot, ListForgotten, Restore


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("id", nargs="?", metavar="ID")
    what.add_argument("--list", action="store_true", help="show what was forgotten or purged")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--undo", action="store_true", help="bring a forgotten entry back")
    how.add_argument("--purge", action="store_true", help="erase its text from keepd's files, for good")
    parser.add_argument("--dry-run", action="store_true", help="with --purge: only name the files")


def run(invocation: Invocation) -> None:
    options = invocation.options
    if options.dry_run and options.undo:
        raise KeepdError(ErrorCode.INVALID, "--dry-run goes with --purge.", "Nothing was changed.")
    if options.list:
        invocation.show(invocation.call(ListForgotten()), _describe_all)
    else:
        request = Restore(options.id) if options.undo else Forget(options.id, options.purge, options.dry_run)
        invocation.show(invocation.call(request), _describe)


def _describe(forgot: Forgot) -> Iterator[str]:
    if forgot.state == "restored":
        yield f"Restored {forgot.kind} {forgot.id}: {forgot.title}"
    elif forgot.state == "forgotten":
        yield f"Forgot {forgot.kind} {forgot.id}: {forgot.title}\nTo undo: keepd forget --undo {forgot.id}"
    else:
        yield f"{'Purged' if forgot.state == 'purged' else 'Would purge'} {forgot.kind} {forgot.id} from:"
        yield from (f"  {path}" for path in forgot.files)
        yield "Copies that keepd cannot reach may remain in:"
        yield from (f"  {place}" for place in forgot.unreachable)


def _describe_all(every: list[Forgot]) -> list[str]:
    rows = ((forgot.date, forgot.id, forgot.state, forgot.kind, _titled(forgot)) for forgot in every)
    return columns(rows) or ["Nothing has been forgotten."]


def _titled(forgot: Forgot) -> str:
    return f"{forgot.title} (retracted: {forgot.reason})" if forgot.reason else forgot.title
