"""Put a memory, a durable note or a canon claim in the review inbox.

A sentence is enough: keepd derives the rest. Or give fields as flags, or a file with a block like this:

  ## Memory propose
  - name: Fixture location
  - slug: fixture-location
  - description: Test fixtures live in tests/data
  - body: Put new fixtures in tests/data. Keep each under 50 kB.
  - type: project
  - rationale: The user asked for this twice in review

examples:
  keepd propose "Put new fixtures in tests/data."
  keepd propose reply.md
  keepd propose --kind knowledge --name "Tide tables are UTC" --body "The harbour feed has no zone." \\
      --source docs/feed.md --excerpt "all times are UTC"
  keepd propose --source correction:1f0c9a2e
"""

import argparse
import os
import sys
from typing import Any

from keepd.cli.invocation import Invocation, read_input
from keepd.cli.proposals import add_field_flags, given_fields
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Proposal, Propose


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="TEXT|FILE",
        help="a sentence, or a file with the block; - is standard input",
    )
    parser.add_argument(
        "--kind", help="memory (the default), knowledge for a durable note, or claim for canon"
    )
    add_field_flags(parser)
    parser.add_argument("--conversation", metavar="ID", help="default: the one this shell belongs to, if any")


def run(invocation: Invocation) -> int:
    options = invocation.options
    fields: dict[str, Any] = given_fields(options) | ({"kind": options.kind} if options.kind else {})
    if options.file and "body" not in fields and _is_sentence(options.file):
        fields["body"], options.file = options.file, None
    if options.file and fields:
        raise KeepdError(ErrorCode.INVALID, "Give a file or fields, not both.", "See --help.")
    if not (options.file or fields) and sys.stdin.isatty():
        raise KeepdError(ErrorCode.INVALID, "There is nothing to propose.", "See --help.")
    for name in fields.keys() & {"tags", "triggers"}:
        fields[name] = [word.strip() for word in fields[name].split(",") if word.strip()]
    text = "" if fields else read_input(options.file or "-")
    offers = invocation.call(Propose(text, [Proposal(**fields)] if fields else [], options.conversation))
    invocation.show(offers, lambda _: (offer.message for offer in offers))
    failed = [offer for offer in offers if offer.outcome in ("incomplete", "flawed")]
    for offer in offers:
        if offer in failed:
            remedy = f"It is kept; see `keepd review edit {offer.id}`." if offer.id else "See --help."
            print(f"keepd: {offer.problem}\n{remedy}", file=sys.stderr)
        elif offer.problem:
            invocation.warn(offer.problem)
    return 1 if failed else 0


def _is_sentence(argument: str) -> bool:
    """A mistyped file name must not be proposed."""
    is_worded = " " in argument.strip() or not argument.isascii()
    looks_like_path = argument.startswith(("/", "./", "../", "~")) or (
        argument.endswith((".md", ".txt")) and len(argument.split()) < 4
    )
    return is_worded and not looks_like_path and not os.path.exists(argument)
