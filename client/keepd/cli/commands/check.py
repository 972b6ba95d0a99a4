"""List the entries that need a look: the code has moved on, or they repeat or contradict each other.

Exits with 1 if there is any, so that it can run in CI.

examples:
  keepd check
  keepd check --still-right 4f1c09aa73be
"""

import argparse
import sys
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd_protocol.upkeep import Check, Checked, Concern, StillRight


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--still-right",
        "--ok",
        metavar="ID",
        nargs="+",
        help="keep quiet about these entries until the code moves again",
    )


def run(invocation: Invocation) -> int:
    if ids := invocation.options.still_right:
        quieted = [concern for entry_id in ids for concern in invocation.call(StillRight(entry_id))]
        invocation.show(_rows(quieted), lambda _: _describe_quieted(quieted))
        return 0
    checked = invocation.call(Check())
    invocation.show(_rows(checked.concerns), lambda _: _describe(checked))
    for note in checked.notes:
        print(f"keepd: {note}", file=sys.stderr)
    return 1 if checked.concerns else 0


def _rows(concerns: list[Concern]) -> list[dict[str, str]]:
    return [{"id": found.id, "problem": found.problem, "detail": found.detail} for found in concerns]


def _describe(checked: Checked) -> Iterator[str]:
    if not checked.concerns:
        yield f"Nothing needs a look in {checked.entries:,} {'entry' if checked.entries == 1 else 'entries'}."
        return
    headings = columns((found.id, found.problem, found.title) for found in checked.concerns)
    for heading, found in zip(headings, checked.concerns, strict=True):
        yield f"{heading}\n  {found.detail}"
    yield "\nCorrect one with `keepd edit ID`, drop it with `keepd forget ID`,"
    yield "or keep it with `keepd check --still-right ID`."


def _describe_quieted(quieted: list[Concern]) -> list[str]:
    lines = [f"No longer listed for {found.id}: {found.detail}" for found in quieted]
    return lines or ["Nothing was listed for that."]
