"""Print one line for Claude Code's status bar: usage against the real limit, and pending reviews.

It reads the host's JSON from standard input. `keepd setup claude --statusline` registers it.

examples:
  echo "$input" | keepd statusline
"""

import contextlib
import sys

import msgspec
from msgspec import Struct

from keepd.cli.color import RED, YELLOW, paint
from keepd.cli.invocation import Invocation
from keepd.cli.terminal import print_own
from keepd.connection import Connection
from keepd_protocol.context import ContextUsage, GetContext
from keepd_protocol.daemon import running_daemon
from keepd_protocol.envelope import MAX_MESSAGE_BYTES
from keepd_protocol.errors import KeepdError
from keepd_protocol.overview import ListProjects

_PATIENCE_SECONDS = 1.5


class _Input(Struct):
    session_id: str | None = None
    cwd: str | None = None


class _Line(Struct):
    running: bool = False
    usage: ContextUsage | None = None
    pending_reviews: int = 0


def run(invocation: Invocation) -> None:
    """A status bar is no place for an error, and its redrawing no reason to start the daemon."""
    given, line = _Input(), _Line()
    with contextlib.suppress(ValueError, RecursionError):
        if not sys.stdin.isatty():
            given = msgspec.json.decode(sys.stdin.buffer.read(MAX_MESSAGE_BYTES), type=_Input)
    if running_daemon():
        connection = Connection(invocation.project or given.cwd, timeout=_PATIENCE_SECONDS, channel="cli")
        with contextlib.suppress(KeepdError):
            line = _Line(running=True, pending_reviews=connection.call(ListProjects())[0].pending)
            line.usage = connection.call(GetContext(given.session_id))
    if invocation.json:
        invocation.show(line, lambda _: [])
    else:
        print_own(_describe(line))


def _describe(line: _Line) -> str:
    parts = ["keepd" if line.running else "keepd is not answering"]
    if (usage := line.usage) and usage.limit and usage.percent is not None:
        parts[0] += f" {usage.percent}% of {round(usage.limit / 1000):,}k"
        if usage.blocked:
            parts.append(paint("blocked: /memory-sync", RED, terminal=True))
        elif usage.sync_owed:
            parts.append(paint("sync owed", YELLOW, terminal=True))
    if line.pending_reviews:
        parts.append(f"{line.pending_reviews} to review")
    return " · ".join(parts)
