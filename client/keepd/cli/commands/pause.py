"""Stop the guard, capture and recall until `keepd resume`.

examples:
  keepd pause
  keepd pause --here
"""

import argparse

from keepd.cli.invocation import Invocation
from keepd_protocol.project import Pause


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--here", action="store_true", help="only in this project")


def run(invocation: Invocation) -> None:
    state = invocation.call(Pause(invocation.options.here))
    where = "in every project" if state.everywhere else "in this project"
    invocation.show(state, lambda _: [f"Paused {where}: no guard, capture or recall until `keepd resume`."])
