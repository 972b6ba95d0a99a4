"""What `add` and `remember` share."""

import argparse
from collections.abc import Iterator

from keepd.cli.invocation import Invocation
from keepd.cli.parser import add_global_flag
from keepd_protocol.envelope import Request
from keepd_protocol.knowledge import Added


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-secret", action="store_true", help="store it as written, even if it looks like a credential"
    )
    parser.add_argument(
        "--for",
        dest="audience",
        choices=("me", "team"),
        type=str.lower,
        help="me: it never reaches git or a push. By default it goes to the project's memory",
    )
    parser.add_argument("--supersedes", metavar="ID", default="", help="the earlier entry that this replaces")
    parser.add_argument("--pin", action="store_true", help="put it in every briefing")
    add_global_flag(parser)


def send(invocation: Invocation, request: Request[Added]) -> None:
    added = invocation.call(request)
    invocation.show(added, _describe)
    if added.warning:
        invocation.warn(added.warning)


def _describe(added: Added) -> Iterator[str]:
    yield f"{'Added' if added.created else 'Already had'} {added.kind} {added.id} in {added.path}"
    yield added.seen_by
    for match in added.matches:
        verb = "contradict" if match.contradicts else "repeat"
        yield f"It may {verb} {match.kind} {match.id}: {match.title}"
    if added.matches:
        yield f"If it replaces that, run this again with --supersedes {added.matches[0].id}."
