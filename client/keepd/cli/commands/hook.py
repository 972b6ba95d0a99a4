"""Handle one host event from standard input.

`keepd setup` registers a faster way to run the same code. It always exits 0.

examples:
  echo '{"event": "start", "conversation": "c1"}' | keepd hook generic
"""

import argparse

from keepd.cli.invocation import Invocation
from keepd.hook import keepd_hook


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", help="the host that sent the event, as `keepd setup` names it, or generic")


def run(invocation: Invocation) -> None:
    keepd_hook.run(invocation.options.host)
