"""Find entries in every store, the best match first.

examples:
  keepd search why did we drop redis
  keepd search parseConfig --kind gotcha --since 2026-03
  keepd search "flaky upload" --sessions --global
"""

import argparse
import sys
from collections.abc import Iterator

from msgspec.structs import asdict

from keepd.cli.hints import first_mention
from keepd.cli.invocation import Invocation
from keepd.cli.parser import count
from keepd.cli.where import add_where_flags, where_of
from keepd.history_text import beside_entries, conversations_after_entries, hit_lines
from keepd_protocol.recall import Hit, Results, Search


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", help="words, a question or an identifier")
    parser.add_argument("--limit", "-n", metavar="N", type=count, default=10, help="how many (default: 10)")
    parser.add_argument("--offset", metavar="N", type=count, default=0, help="skip the first N")
    parser.add_argument(
        "--history", action="store_true", help="as many conversations as entries, also in --json"
    )
    add_where_flags(parser)


def run(invocation: Invocation) -> None:
    options = invocation.options
    request = Search(" ".join(options.query), options.limit, options.offset, where_of(options))
    results = invocation.call(request)
    rows: list[object] = [*results.hits]
    past: list[str] = []
    if options.history:
        found = invocation.call(beside_entries(request.query, request.limit, request.where))
        rows += [{"kind": "conversation", **asdict(hit)} for hit in found]
        past = list(hit_lines(found))
    elif not (invocation.json or request.offset):
        past = conversations_after_entries(invocation.call, request.query, request.limit, request.where)
    lines = [
        *_describe(results.hits),
        *["Past conversations (`keepd history show ID --turn N`):"] * bool(past),
        *past,
    ]
    invocation.show(rows, lambda _: lines or [_nothing(request, results)])
    sys.stdout.flush()
    for warning in results.warnings:
        invocation.warn(warning)
    # A script would use up the one mention where nobody sees it.
    if results.note and not (results.note_is_hint and (invocation.json or not first_mention(results.note))):
        print(f"keepd: {results.note}", file=sys.stderr)


def _describe(hits: list[Hit]) -> Iterator[str]:
    for hit in hits:
        superseded = f"  (superseded by {hit.superseded_by})" if hit.superseded_by else ""
        yield f"{hit.id}  {hit.kind}  [{hit.date or 'undated'}] {hit.title}{superseded}"
        yield f"    {hit.path}:{hit.line}"
        if hit.drift:
            yield f"    ! {hit.drift}"
        if hit.snippet != hit.title:
            yield f"    {hit.snippet}"


def _nothing(request: Search, results: Results) -> str:
    if results.more:
        return "There are results, but --limit 0 shows none."
    if request.offset:
        return f"There are no results past the first {request.offset}."
    wider = ["--global"] * (not request.where.include_global) + ["--sessions"] * (not request.where.sessions)
    return "No results found." + f" To look further, add {' or '.join(wider)}." * bool(wider)
