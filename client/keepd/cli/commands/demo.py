"""Watch keepd at work: briefing, sync request, block, release and recall.

It plays a scripted conversation through the real hook and daemon, in a throw-away HOME.

examples:
  keepd demo
  keepd demo --dashboard
"""

import argparse
import json
import textwrap

from keepd.cli.color import BOLD, CYAN, paint
from keepd.cli.invocation import Invocation
from keepd.cli.parser import count
from keepd.cli.terminal import print_own
from keepd.dashboard.browser import open_in_browser
from keepd.demo.showing import sample_dashboard
from keepd.demo.stage import Stage, open_stage
from keepd.demo.story import Scene, play


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dashboard", action="store_true", help="open the dashboard on sample data instead")
    parser.add_argument("--port", type=count, default=0, metavar="N", help="its port (default: any free one)")
    parser.add_argument("--no-open", action="store_true", help="only print its address")


def run(invocation: Invocation) -> None:
    with open_stage() as stage:
        if invocation.options.dashboard:
            _show_dashboard(invocation, stage)
            return
        if invocation.json:
            invocation.show(list(play(stage)), lambda _: [])
            return
        for number, scene in enumerate(play(stage), 1):
            _print(number, scene)
    print("That HOME is gone, and yours is untouched. To begin: `keepd setup`, then `keepd init`.")


def _show_dashboard(invocation: Invocation, stage: Stage) -> None:
    with sample_dashboard(stage, invocation.options.port) as (url, server):
        print(json.dumps({"url": url}) if invocation.json else url, flush=True)
        if not invocation.options.no_open:
            open_in_browser(url)
        server.wait()


def _print(number: int, scene: Scene) -> None:
    print_own(paint(f"{number}. {scene.title}\n", BOLD))
    for line in scene.lines:
        print_own(paint(f"  {line.speaker}:", CYAN))
        print(textwrap.indent(line.text, "    "))
    print(flush=True)
