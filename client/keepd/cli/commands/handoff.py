"""Sync, then print a prompt from which another conversation can resume.

examples:
  keepd handoff --summary "Added the offline cache" --next "Test with a stale table"
"""

from keepd.cli.invocation import Invocation
from keepd.cli.updates import add_update_options, read_update
from keepd_protocol.context import Handoff

configure = add_update_options


def run(invocation: Invocation) -> int:
    handoff = invocation.call(Handoff(invocation.options.conversation, read_update(invocation.options)))
    invocation.show(handoff, lambda _: [handoff.prompt])
    for warning in handoff.synced.warnings:
        invocation.warn(warning)
    return 0 if handoff.synced.saved else 1
