"""Add a fact, decision or gotcha, or a note to an agent's scratchpad.

examples:
  keepd add decision "Seat holds expire" "Ten minutes; longer ones starved the noon crossing."
  keepd add note --agent planner "Timetable source" "Winter times are in data/winter.csv."
  git log -1 --format=%b | keepd add gotcha "Clock skew on the kiosk" -
"""

import argparse

from keepd.cli.adding import add_shared_options, send
from keepd.cli.invocation import Invocation, read_input
from keepd_protocol.knowledge import KNOWLEDGE_KINDS, Add


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=KNOWLEDGE_KINDS, type=str.lower)
    parser.add_argument("title")
    parser.add_argument("body", help="the text, or - to read standard input")
    parser.add_argument("--agent", metavar="NAME", default="", help="whose scratchpad a note goes to")
    parser.add_argument("--category", default="", help="decision, pattern, bugfix, convention or learning")
    parser.add_argument("--tag", action="append", default=[], help="a free tag; repeat for more")
    add_shared_options(parser)


def run(invocation: Invocation) -> None:
    options = invocation.options
    request = Add(
        kind=options.kind,
        title=options.title,
        body=read_input("-") if options.body == "-" else options.body,
        agent=options.agent,
        supersedes=options.supersedes,
        category=options.category,
        tags=options.tag,
        global_scope=invocation.global_scope,
        allow_secret=options.allow_secret,
        audience=options.audience or "",
        pin=options.pin,
    )
    send(invocation, request)
