"""Track a run: its steps, gates, log and artifacts.

A session follows a workflow: `task`, whose steps you name, or one that you define in workflows.yaml.
It also takes the arguments of kon_session.py, and prints what that prints.

examples:
  id=$(keepd session init --command task --task "Round heights to 1 cm" --pending Builder Reviewer)
  keepd session start-agent --id "$id" --agent Builder
  keepd session complete-agent --id "$id" --agent Builder --summary "Changed the formatter"
  keepd session show
"""

import argparse
import sys

from keepd.cli.invocation import Invocation
from keepd.cli.sessions.action import add_actions, run_action
from keepd.cli.sessions.session_actions import ACTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS, sys.argv)


def run(invocation: Invocation) -> int:
    return run_action(invocation, ACTIONS)
