"""Gather the evidence for a retrospective, or save one.

The agent does the thinking, through /memory-reflect. A retrospective is JSON:
  {"summary": "...", "improvements": [{"text": "...", "category": "quality"}], "backlog": [], "evidence": []}

examples:
  keepd reflect
  keepd reflect --save retrospective.json
"""

import argparse
from collections.abc import Iterator

from keepd.cli.invocation import Invocation
from keepd.cli.updates import read_json
from keepd_protocol.context import Reflect, Reflection, Retrospective


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conversation", metavar="ID", help="default: the project's latest")
    parser.add_argument("--save", metavar="FILE", help="a retrospective to save, or - for standard input")


def run(invocation: Invocation) -> None:
    options = invocation.options
    retrospective = read_json(options.save, Retrospective) if options.save else None
    invocation.show(invocation.call(Reflect(options.conversation, retrospective)), _describe)


def _describe(found: Reflection) -> Iterator[str]:
    if found.saved:
        yield f"Saved the retrospective in {found.saved}"
        yield from found.warnings
        return
    yield f"Depth: {found.depth} ({found.min_recommendations}-{found.max_recommendations} recommendations)"
    tools = ", ".join(f"{tool} {count}" for tool, count in found.tools.items())
    yield f"Observations: {found.observations}" + (f" ({tools})" if tools else "")
    evidence = {
        "Failed calls": found.failures,
        "Most edited": found.busiest_files,
        "Corrections": [f"{queued.kind}: {queued.text}" for queued in found.corrections],
        "Friction noted by the host": found.host_friction,
        "Known friction": found.known_friction.splitlines(),
    }
    for title, lines in evidence.items():
        if lines:
            yield f"\n{title}:"
            yield from (f"  {line}" for line in lines)
