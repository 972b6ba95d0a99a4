"""Remember something, for you or for the team. It needs no title.

examples:
  keepd remember "Staging is rebuilt every Monday."
  keepd remember --kind gotcha "The kiosk clock drifts four minutes a week."
  keepd remember --for me "My local database is on port 5544."
  keepd remember --global "I prefer small commits."
"""

import argparse

from keepd.cli.adding import add_shared_options, send
from keepd.cli.invocation import Invocation, read_input
from keepd_protocol.knowledge import Audience, Remember


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", help="a sentence, or - to read standard input")
    parser.add_argument(
        "--kind", choices=("fact", "decision", "gotcha"), type=str.lower, default="fact", help="default: fact"
    )
    add_shared_options(parser)


def run(invocation: Invocation) -> None:
    options = invocation.options
    text = read_input("-") if options.text == ["-"] else " ".join(options.text)
    audience: Audience = options.audience or ""
    send(
        invocation,
        Remember(
            text,
            options.kind,
            audience,
            invocation.global_scope,
            options.pin,
            options.supersedes,
            options.allow_secret,
        ),
    )
