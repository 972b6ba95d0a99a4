"""Connect agent hosts to keepd: hooks, MCP server and skills.

With no host named, it connects those it finds. It is safe to repeat, and keeps your other settings.

examples:
  keepd setup
  keepd setup claude codex --dry-run
  keepd setup claude --statusline
  keepd setup --remove
"""

import argparse
import os
import sys
from collections.abc import Iterator

from keepd.cli.commands.init import describe_everywhere
from keepd.cli.history_offer import mention_history
from keepd.cli.invocation import Invocation, columns
from keepd.setup.connect import HostSetup, set_up
from keepd.setup.registration import host_folder
from keepd_protocol.address import home_directory
from keepd_protocol.hosts import KNOWN_HOSTS
from keepd_protocol.project import Everywhere

_HOSTS = "|".join(KNOWN_HOSTS)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hosts",
        nargs="*",
        type=str.lower,
        choices=list(KNOWN_HOSTS),
        metavar=_HOSTS,
        help="default: all found",
    )
    parser.add_argument("--remove", action="store_true", help="undo it; memory stays")
    parser.add_argument("--dry-run", action="store_true", help="show the changes and make none")
    parser.add_argument(
        "--statusline", action="store_true", help="add a status line, if the host has one and it is unset"
    )
    parser.add_argument(
        "--tool-events",
        choices=["mcp", "command"],
        default="",
        help="how tool calls are reported, if the host has a choice",
    )


def run(invocation: Invocation) -> int:
    options = invocation.options
    project = os.path.abspath(invocation.project or ".")
    results = set_up(
        options.hosts, project, options.remove, options.dry_run, options.statusline, options.tool_events
    )
    invocation.show(results, lambda _: _describe(results, options.remove, options.dry_run))
    for result in results:
        for problem in (*result.warnings, *result.errors):
            invocation.warn(problem.message, problem.remedy)
    if not (options.remove or options.dry_run) and _may_have_transcripts():
        mention_history(invocation, all_projects=True)
    connected = any(result.changes for result in results) and not (options.remove or options.dry_run)
    if connected and sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json:
        _offer_everywhere(invocation)
    return int(any(result.errors for result in results))


def _offer_everywhere(invocation: Invocation) -> None:
    if invocation.call(Everywhere()).on:
        return
    print("Or give every git repository a private memory, kept outside it? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() in ("y", "yes"):
        invocation.show(invocation.call(Everywhere(on=True)), describe_everywhere)


def _may_have_transcripts() -> bool:
    """Only the daemon can count them, and it is not started for nothing."""
    names = (
        name for host in KNOWN_HOSTS.values() for *_, names in os.walk(host_folder(host)) for name in names
    )
    return any(name.endswith((".jsonl", ".zst")) or name.startswith("session-") for name in names)


def _describe(results: list[HostSetup], remove: bool, dry_run: bool) -> Iterator[str]:
    if not results:
        yield f"No host was found. Install one, or name it: keepd setup {_HOSTS}"
    state = "disconnected" if remove else "connected"
    for result in results:
        verb = "would be" if dry_run else "is"
        verb = "could not be fully" if result.errors else verb if result.changes else "is already"
        yield f"{result.title} {verb} {state}."
        rows = (("", change.action, _short(change.path), change.holds) for change in result.changes)
        yield from columns(rows)
        yield from (f"  {note}" for note in result.notes)
    if any(result.changes for result in results) and not (remove or dry_run):
        yield "Restart any open host, and run `keepd init` in each repository that should have a memory."


def _short(path: str) -> str:
    home = home_directory() + "/"
    return "~/" + path.removeprefix(home) if path.startswith(home) else path
