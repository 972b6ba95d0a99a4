"""Show how full a conversation's context is, and any prompt that was refused.

examples:
  keepd context
"""

import argparse
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd.cli.usage import describe_usage
from keepd_protocol.context import ContextUsage, GetContext


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conversation", metavar="ID", help="default: the project's blocked or latest one")


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(GetContext(invocation.options.conversation)), _describe)


def _describe(usage: ContextUsage) -> Iterator[str]:
    if usage.conversation is None:
        yield "keepd has seen no conversation in this project yet."
        return
    rows = [
        ("Conversation", f"{usage.conversation} ({', '.join(filter(None, [usage.host, usage.model]))})"),
        ("Context", describe_usage(usage)),
        ("Limit", usage.limit_source),
        ("Snapshot", usage.snapshot),
    ]
    yield from columns(row for row in rows if row[1])
    if usage.refused_prompt:
        yield f"\nThe refused prompt:\n{usage.refused_prompt}"
