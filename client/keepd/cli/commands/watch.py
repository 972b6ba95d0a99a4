"""Print changes as they happen: conversations, sessions, todos, review and memory.

It covers every project unless --project names one. With --json, each line is one object.

examples:
  keepd watch
  keepd watch --json --project .
"""

import sys
import time

import msgspec

from keepd.changes import follow
from keepd.cli.invocation import Invocation
from keepd.cli.terminal import print_json
from keepd_protocol.changes import Change, Subscribe


def run(invocation: Invocation) -> None:
    invocation.call(Subscribe())  # starts the daemon, or says why it cannot be watched
    for change in follow(invocation.connection.project, everywhere=invocation.project is None):
        if invocation.json:
            print_json(msgspec.json.encode(change))
        else:
            invocation.show(change, _describe)
        sys.stdout.flush()


def _describe(change: Change) -> list[str]:
    usage = f"{change.used:,} of {change.limit:,} tokens" if change.used is not None and change.limit else ""
    facts = [change.project, change.id, change.state, usage, change.mark]
    clock = time.strftime("%H:%M:%S", time.localtime(change.time))
    return [f"{clock}  {change.topic:<12}  {'  '.join(filter(None, facts))}".rstrip()]
