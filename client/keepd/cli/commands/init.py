"""Give this project a memory, and switch the guard on for it.

It then says what memory the project has elsewhere, and on a terminal offers to bring that in.

Existing files are left as they are, so it is safe to repeat. In a project whose memory is private,
`keepd init` moves that memory into the working tree; what you saved with `--for me` stays yours.

examples:
  keepd init
  keepd init --team --dry-run
  keepd init --private
  keepd init --everywhere
  keepd init --exclude
  keepd init --everywhere --undo
"""

import argparse
from collections.abc import Iterator
from functools import partial

from keepd.cli.first_steps import look_around
from keepd.cli.invocation import Invocation
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hosts import KNOWN_HOSTS
from keepd_protocol.project import Everywhere, EverywhereState, Init, Initialized

_MAX_MOVES_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--team",
        dest="layout",
        action="store_const",
        const="team",
        help="for pull requests: a file for each shared entry, and focus and progress out of git",
    )
    where.add_argument(
        "--private",
        dest="layout",
        action="store_const",
        const="private",
        help="keep the memory in your data folder, and leave the working tree untouched",
    )
    where.add_argument(
        "--everywhere", action="store_true", help="do so in every repository that has no memory"
    )
    parser.add_argument("--undo", action="store_true", help="end --everywhere; what was saved is kept")
    parser.add_argument("--exclude", action="store_true", help="leave this project out of --everywhere")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")


def run(invocation: Invocation) -> None:
    options = invocation.options
    if not (options.everywhere or options.undo or options.exclude):
        result = invocation.call(Init(options.layout or "", options.dry_run))
        invocation.show(result, partial(_describe, dry_run=options.dry_run))
        if not invocation.json:
            look_around(invocation, may_ask=not options.dry_run)
    elif options.layout or options.dry_run or (options.undo and (options.exclude or not options.everywhere)):
        remedy = "Use --everywhere, --everywhere --undo, or --exclude."
        raise KeepdError(ErrorCode.INVALID, "Those options do not go together.", remedy)
    else:
        request = Everywhere(exclude=True) if options.exclude else Everywhere(not options.undo)
        invocation.show(invocation.call(request), describe_everywhere)


def describe_everywhere(state: EverywhereState) -> Iterator[str]:
    if state.excluded:
        yield f"{state.excluded} gets no private memory. What it has saved is kept."
        yield "`keepd init --private` there switches it on again."
    elif state.on:
        yield "Every git repository without a memory now has a private one, in your data folder."
        yield "`keepd init --exclude` leaves one out, and `keepd init --everywhere --undo` ends this."
    else:
        yield "Repositories no longer get a private memory by themselves. What they have saved is kept."
        yield "`keepd init --private` in one switches it on again."


def _describe(result: Initialized, dry_run: bool) -> Iterator[str]:
    def short(path: str) -> str:
        return path.removeprefix(f"{result.memory}/")

    if result.created:
        created = "Would create" if dry_run else "Created"
        yield f"Project memory {'would be' if dry_run else 'is'} in {result.memory}. {created}:"
        yield from (f"  {short(path)}" for path in result.created)
    else:
        yield f"Project memory is {'' if result.moved else 'already '}in {result.memory}."
    if result.moved:
        yield "Would move:" if dry_run else "Moved:"
        shown = result.moved if dry_run else result.moved[:_MAX_MOVES_SHOWN]
        yield from (
            f"  {short(moved.old)} → {short(moved.new)}" + f" ({moved.entries:,} files)" * (moved.entries > 1)
            for moved in shown
        )
        if len(result.moved) > len(shown):
            yield f"  and {len(result.moved) - len(shown):,} more"
    yield from result.notes
    if dry_run:
        yield "Nothing was changed."
        return
    if result.moved or result.layout != "plain":
        yield result.seen_by
    if result.created:
        yield "New conversations here are briefed and guarded."
        others = (host for host in KNOWN_HOSTS.values() if host.command_prefix != "/")
        spellings = ", ".join(f"{host.command_prefix}memory-init in {host.title}" for host in others)
        yield f"In one, /memory-init ({spellings}) fills in the overview."
