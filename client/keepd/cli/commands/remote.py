"""Keep a copy of the knowledge base in Supabase or PostgreSQL, and share it between machines.

examples:
  keepd config set postgres_url postgresql://me@db.example.com/memory
  keepd config set org_id acme
  keepd config set project_id shop
  keepd remote schema --apply
  keepd remote push
"""

import argparse
import time
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd_protocol.project import Problem
from keepd_protocol.remote import GetRemoteStatus, GetSchema, Pull, Pulled, Push, Pushed, RemoteStatus, Schema


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("push", help="send what the remote lacks, without private text")
    actions.add_parser("pull", help="add what this machine lacks")
    actions.add_parser("status", help="show the remote and what waits for it (the default)")
    schema = actions.add_parser(
        "schema",
        help="print the SQL that creates the table",
        description="Print the SQL that creates the table. For Supabase, run it in the SQL editor.",
    )
    schema.add_argument("--apply", action="store_true", help="run it at postgres_url")


def run(invocation: Invocation) -> int:
    problems: list[Problem] = []
    match invocation.options.action:
        case "push":
            pushed = invocation.call(Push())
            invocation.show(pushed, _describe_push)
            for warning in pushed.warnings:
                invocation.warn(warning.message, warning.remedy)
            problems = pushed.problems
        case "pull":
            pulled = invocation.call(Pull())
            invocation.show(pulled, _describe_pull)
            problems = pulled.problems
        case "schema":
            invocation.show(invocation.call(GetSchema(invocation.options.apply)), _describe_schema)
        case _:
            invocation.show(invocation.call(GetRemoteStatus()), _describe_status)
    for problem in problems:
        invocation.warn(problem.message, problem.remedy)
    return 1 if problems else 0


def _describe_push(pushed: Pushed) -> Iterator[str]:
    if pushed.rows:
        sent = (
            f"{_some(pushed.entries, 'new entry', 'new entries')} and {_some(pushed.snapshots, 'snapshot')}"
        )
        yield f"Pushed {sent} to {pushed.remote}, in {_some(pushed.rows, 'row')}."
    else:
        yield f"Nothing new for {pushed.remote}."
    withheld = pushed.withheld
    if withheld.characters:
        parts = f"{_some(withheld.blocks, 'private block')} and {_some(withheld.files, 'private file')}"
        yield f"Withheld {parts}, {withheld.characters:,} characters in all."
    if pushed.drained:
        yield f"Drained {_some(pushed.drained, 'item')} from CKS's sync queue."


def _describe_pull(pulled: Pulled) -> Iterator[str]:
    if not pulled.rows:
        yield f"{pulled.remote} holds nothing for this org_id and project_id, or the key may not read it."
    elif pulled.entries or pulled.snapshots or pulled.forgotten or pulled.restored:
        taken = f"{_some(pulled.entries, 'entry', 'entries')} and {_some(pulled.snapshots, 'snapshot')}"
        yield f"Pulled {taken} from {pulled.remote}."
    else:
        yield f"Nothing new at {pulled.remote}."
    if pulled.forgotten or pulled.restored:
        yield f"As on other machines: {pulled.forgotten} forgotten, {pulled.restored} restored."
    if pulled.ignored:
        yield f"Ignored {_some(pulled.ignored, 'row')} naming no file of a knowledge base."


def _describe_status(status: RemoteStatus) -> Iterator[str]:
    rows = [("Remote", f"{status.remote} ({status.kind})" if status.remote else "none in effect")]
    if status.remote:
        rows.append(("Project", f"{status.org_id}/{status.project_id}"))
        if status.key_source:
            rows.append(("Key", f"*** (from the {status.key_source})"))
        rows.append(("Last push", _clock(status.last_push) if status.last_push else "never"))
    if queued := status.queued:
        attempts = _some(queued.attempts, "attempt")
        rows.append(("Queue", f"1 push, after {attempts}; the next is at {_clock(queued.next_attempt)}"))
    elif status.remote:
        rows.append(("Queue", "empty"))
    yield from columns(rows)
    for problem in status.problems:
        yield f"! {problem.message} {problem.remedy}".rstrip()


def _describe_schema(schema: Schema) -> Iterator[str]:
    yield f"The table `memory` is ready at {schema.applied_to}." if schema.applied_to else schema.sql.rstrip()


def _some(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or f'{singular}s'}"


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
