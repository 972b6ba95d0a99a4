"""Canon: a git workspace of records about the user and about agent roles, each citing its evidence.

`workspace` is an absolute path; left empty, it is the `canon_workspace` setting or the default one.
"""

from msgspec import Struct

from keepd_protocol.envelope import Request
from keepd_protocol.project import Problem

CLAIM_TYPES = ("event", "fact", "state", "identity", "competence")
CONFIDENCES = ("low", "medium", "high")
NOTEBOOKS = ("course", "playbook", "pitfalls", "decisions")


class CanonCreated(Struct):
    workspace: str
    created: list[str]
    commit: str  # empty if there was nothing to commit
    in_use: bool  # whether this project's search, briefing and inbox read it


class CanonInit(Request[CanonCreated], tag="canon.init"):
    """Make a workspace, and a git repository if it lies in none. Existing files are left as they are."""

    workspace: str = ""


class ClaimDraft(Struct, kw_only=True):
    """Something to remember. All but the text are suggestions, which the inbox shows before a decision."""

    text: str
    type: str = "fact"
    summary: str = ""
    domain: str = ""  # a fact's file
    role: str = ""  # whose competence it is
    notebook: str = ""  # which of the role's files
    confidence: str = "medium"
    tags: list[str] = []
    supersedes: str = ""
    observed_at: str = ""
    source: str = ""
    excerpt: str = ""  # the source's own words, which the inbox checks
    rationale: str = ""
    agent: str = ""


class ClaimAdded(Struct):
    id: str
    path: str
    created: bool  # false if the same claim was made before
    item: str = ""  # its id in the review inbox, while it waits there
    warning: str = ""


class CanonClaim(Request[ClaimAdded], tag="canon.claim"):
    """Add an undecided claim to the day's batch."""

    claim: ClaimDraft
    workspace: str = ""


class SkippedClaim(Struct):
    id: str
    reason: str


class AppliedBatch(Struct):
    date: str
    name: str
    applied: int
    skipped: list[SkippedClaim]
    deferred: list[str]
    resumed: bool = False
    commit: str = ""  # empty if nothing changed, or in a dry run
    subject: str = ""


class CanonApplied(Struct):
    workspace: str
    batches: list[AppliedBatch]
    undecided: list[str]  # batches left alone, since none of their claims has a decision
    problems: list[Problem]  # batches that could not be read
    diff: str = ""  # of a dry run


class CanonApply(Request[CanonApplied], tag="canon.apply"):
    """Finish an interrupted run, then apply one date's batch, or every curated one, oldest first."""

    date: str = ""
    dry_run: bool = False
    workspace: str = ""


class Finding(Struct, frozen=True):
    path: str  # relative to the workspace
    line: int
    message: str


class CanonVerified(Struct):
    workspace: str
    record_counts: dict[str, int]
    edges: int
    findings: list[Finding]
    commit: str


class CanonVerify(Request[CanonVerified], tag="canon.verify"):
    """Check every record, then rebuild and commit the manifest and the edges."""

    workspace: str = ""
