"""End a pause.

examples:
  keepd resume
"""

from collections.abc import Iterator

from keepd.cli.invocation import Invocation
from keepd_protocol.project import PauseState, Resume


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(Resume()), _describe)


def _describe(state: PauseState) -> Iterator[str]:
    yield "Guard, capture and recall are on" + (" here." if state.elsewhere else ".")
    yield from (f"{project} is still paused; run `keepd resume` there." for project in state.elsewhere)
