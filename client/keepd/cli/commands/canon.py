"""Keep long-term memory about you and your agents' roles, in git.

examples:
  keepd canon init
  keepd canon claim "Wants pull requests under 250 lines." --domain preferences
  keepd review
  keepd canon apply
  keepd canon verify

`verify` exits 0 when all is well, 1 when it has findings, and 2 when it cannot run.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from functools import partial

from keepd.api.canon import absolute
from keepd.cli.invocation import Invocation, read_input
from keepd_protocol.canon import (
    CLAIM_TYPES,
    CONFIDENCES,
    NOTEBOOKS,
    CanonApplied,
    CanonApply,
    CanonClaim,
    CanonCreated,
    CanonInit,
    CanonVerified,
    CanonVerify,
    ClaimAdded,
    ClaimDraft,
)
from keepd_protocol.errors import KeepdError


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    init = actions.add_parser("init", help="make a workspace")
    claim = actions.add_parser("claim", help="add a claim to the day's batch, for review")
    _configure_claim(claim)
    apply = actions.add_parser("apply", help="write the accepted claims as records, and commit")
    apply.add_argument("date", nargs="?", default="", help="one batch (default: every curated one)")
    apply.add_argument("--dry-run", action="store_true", help="show the diff, and change nothing")
    verify = actions.add_parser("verify", help="check the records, and rebuild the manifest and edges")
    for level in (parser, init, claim, apply, verify):
        level.add_argument(
            "--workspace",
            metavar="DIR",
            default=argparse.SUPPRESS,
            help="in place of the canon_workspace setting, or the default",
        )


def _configure_claim(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", help="what to remember, or - to read standard input")
    parser.add_argument("--type", choices=CLAIM_TYPES, type=str.lower, default="fact", help="default: fact")
    parser.add_argument("--summary", default="", help="one line (default: the first sentence)")
    parser.add_argument("--domain", default="", help="a fact's file, such as preferences (default: general)")
    parser.add_argument("--role", default="", help="the agent whose competence it is")
    parser.add_argument(
        "--notebook", choices=NOTEBOOKS, type=str.lower, help="the role's file (default: course)"
    )
    parser.add_argument("--confidence", choices=CONFIDENCES, type=str.lower, default="medium")
    parser.add_argument(
        "--tag", dest="tags", metavar="TAG", action="append", default=[], help="repeat for more"
    )
    parser.add_argument("--supersedes", metavar="ID", default="", help="the record it replaces or corrects")
    parser.add_argument("--observed-at", metavar="TIME", default="", help="default: now")
    parser.add_argument("--source", default="", help="where it was said, such as a transcript")
    parser.add_argument("--excerpt", default="", help="the source's exact words, which the inbox checks")
    parser.add_argument("--rationale", default="", help="why it is worth keeping")
    parser.add_argument("--agent", metavar="NAME", default="", help="who observed it")


def run(invocation: Invocation) -> int:
    options = invocation.options
    workspace = absolute(getattr(options, "workspace", None))
    match options.action:
        case "init":
            invocation.show(invocation.call(CanonInit(workspace)), _describe_created)
        case "claim":
            given = {
                name: value for name in ClaimDraft.__struct_fields__ if (value := getattr(options, name))
            }
            given["text"] = read_input("-") if options.text == "-" else options.text
            added = invocation.call(CanonClaim(ClaimDraft(**given), workspace))
            invocation.show(added, _describe_claim)
            if added.warning:
                invocation.warn(added.warning)
        case "apply":
            applied = invocation.call(CanonApply(options.date, options.dry_run, workspace))
            invocation.show(applied, partial(_describe_applied, dry_run=options.dry_run))
            for problem in applied.problems:
                print(f"keepd: {problem.message}\n{problem.remedy}", file=sys.stderr)
            return 1 if applied.problems else 0
        case "verify":
            return _verify(invocation, workspace)
    return 0


def _verify(invocation: Invocation, workspace: str) -> int:
    try:
        verified = invocation.call(CanonVerify(workspace))
    except KeepdError as error:
        print(f"keepd: {error.message}\n{error.remedy}".rstrip(), file=sys.stderr)
        return 2
    invocation.show(verified, _describe_verified)
    return 1 if verified.findings else 0


def _describe_created(created: CanonCreated) -> Iterator[str]:
    yield f"Canon workspace {'created' if created.created else 'already exists'}: {created.workspace}"
    if created.in_use:
        yield "Add a claim with `keepd canon claim TEXT`, then decide on it with `keepd review`."
    else:
        yield "To have the inbox, search and briefings use it:"
        yield f"  keepd config set canon_workspace {shlex.quote(created.workspace)} --global"


def _describe_claim(added: ClaimAdded) -> Iterator[str]:
    yield f"{'Added' if added.created else 'Already had'} {added.id} in {added.path}"
    if added.item:
        yield f"It waits for a decision as {added.item}: see `keepd review`."


def _describe_applied(applied: CanonApplied, dry_run: bool) -> Iterator[str]:
    yield from applied.diff.split("\n")[:-1]
    for batch in applied.batches:
        verb = "would apply" if dry_run else "resumed and applied" if batch.resumed else "applied"
        left = f"skipped {len(batch.skipped)}, deferred {len(batch.deferred)}"
        yield f"{batch.name}: {verb} {batch.applied}, {left}"
        yield from (f"  {claim.id} [SKIPPED: {claim.reason}]" for claim in batch.skipped)
        if not dry_run:
            yield f"  {batch.commit[:10]} {batch.subject}" if batch.commit else "  Nothing new to commit."
    for name in applied.undecided:
        yield f"{name}: no claim has a decision yet. Decide with `keepd review`."
    if not (applied.batches or applied.undecided or applied.problems):
        yield "Nothing to apply."


def _describe_verified(verified: CanonVerified) -> Iterator[str]:
    for finding in verified.findings:
        yield f"{finding.path}:{finding.line}: {finding.message}"
    counts = ", ".join(f"{name} {count}" for name, count in verified.record_counts.items())
    yield f"Records: {counts}. Edges: {verified.edges}. Findings: {len(verified.findings) or 'none'}."
