"""Serve the dashboard: live conversations, sessions, todos, review, memory and history in a browser.

The first line printed is its address, with the token. It shows every project unless --project names one.

examples:
  keepd dashboard
  keepd dashboard --port 8800 --no-open
"""

import argparse
import json
import sys

from keepd.cli.invocation import Invocation
from keepd.cli.parser import count
from keepd.dashboard.browser import open_in_browser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=count, metavar="N", help="default: KON_DASHBOARD_PORT, else 9090; 0 for any free one"
    )
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")


def run(invocation: Invocation) -> None:
    from keepd.dashboard.server import Dashboard  # `keepd --help` loads every command

    options = invocation.options
    dashboard = Dashboard(invocation.project or ".", options.port, everywhere=invocation.project is None)
    facts = {"url": dashboard.url, "port": dashboard.port, "token": dashboard.token}
    print(json.dumps(facts) if invocation.json else dashboard.url, flush=True)
    if sys.stderr.isatty():
        print("Whoever has this address can read and change your memory. Ctrl-C stops it.", file=sys.stderr)
    if not options.no_open:
        open_in_browser(dashboard.single_use_url)
    dashboard.serve()
