"""Bring in the memory that you have elsewhere. Importing twice adds nothing.

What is personal is saved for you alone: a host's or another tool's memory, a note about you, and a file
that git ignores. To read a folder where it is, with no copy, set `memory_folders`.

examples:
  keepd import claude          # Claude Code's own memory of this project
  keepd import claude-mem      # or engram: that tool's database
  keepd import ~/notes/api     # a folder of Markdown notes, or one note
  keepd import memory.jsonl    # what `keepd export` wrote; - is standard input
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

from keepd.api.recall import data_folders, source_of
from keepd.cli.invocation import Invocation, read_input
from keepd.cli.parser import add_global_flag
from keepd_protocol.recall import NAMED_SOURCES, Import, Imported

_NAMED_SINGLY = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help=f"{', '.join(NAMED_SOURCES)}, a folder, a file, or -")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be added")
    parser.add_argument(
        "--for",
        dest="audience",
        choices=("me", "team"),
        type=str.lower,
        default="",
        help="who gets all of it. By default what is personal is for you, and the rest for the project",
    )
    add_global_flag(parser)


def run(invocation: Invocation) -> None:
    options = invocation.options
    text = read_input("-") if options.source == "-" else ""
    source, audience = source_of(options.source), options.audience
    send(invocation, Import(source, text, invocation.global_scope, options.dry_run, audience, data_folders()))


def send(invocation: Invocation, request: Import) -> None:
    imported = invocation.call(request)
    by_reason = defaultdict(list)
    for skipped in imported.skipped:
        by_reason[skipped.reason].append(skipped.source)
    for reason, sources in by_reason.items():
        if len(sources) > _NAMED_SINGLY:
            invocation.warn(
                f"{len(sources):,} were left out, each for this reason: {reason}", ", ".join(sources)
            )
        else:
            for source in sources:
                invocation.warn(f"{source} was left out.", reason)
    for warning in imported.warnings:
        invocation.warn(warning)
    invocation.show(imported, lambda result: _describe(result, request.dry_run))


def _describe(imported: Imported, dry_run: bool) -> Iterator[str]:
    verb, noun = "Would add" if dry_run else "Added", "entry" if imported.added == 1 else "entries"
    added = f"{verb} {imported.added:,} {noun}"
    yield f"{added}; {imported.existing:,} already there; {len(imported.skipped):,} left out."
    if (files := imported.files) and files.added + files.unchanged + files.left_out > 1:
        yield f"Files: {files.added:,} added, {files.unchanged:,} unchanged, {files.left_out:,} left out."
    yield from imported.seen_by
