"""Print the briefing that a conversation starting here would get.

examples:
  keepd brief
"""

import argparse

from keepd.cli.invocation import Invocation
from keepd_protocol.context import Brief


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conversation", metavar="ID", help="lead with this conversation's saved work")


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(Brief(invocation.options.conversation)), lambda briefing: [briefing.text])
