import os
from collections.abc import Sequence

from keepd.connection import Connection
from keepd_protocol.canon import (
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

Folder = str | os.PathLike[str] | None


class CanonApi(Connection):
    def canon_init(self, *, workspace: Folder = None) -> CanonCreated:
        """Make a canon workspace: a git repository of long-term memory."""
        return self.call(CanonInit(absolute(workspace)))

    def canon_claim(
        self,
        text: str,
        *,
        type: str = "fact",
        summary: str = "",
        domain: str = "",
        role: str = "",
        notebook: str = "",
        confidence: str = "medium",
        tags: Sequence[str] = (),
        supersedes: str = "",
        observed_at: str = "",
        source: str = "",
        excerpt: str = "",
        rationale: str = "",
        agent: str = "",
        workspace: Folder = None,
    ) -> ClaimAdded:
        """Put a claim in the review inbox. It becomes a record once it is accepted and applied."""
        claim = ClaimDraft(
            text=text,
            type=type,
            summary=summary,
            domain=domain,
            role=role,
            notebook=notebook,
            confidence=confidence,
            tags=list(tags),
            supersedes=supersedes,
            observed_at=observed_at,
            source=source,
            excerpt=excerpt,
            rationale=rationale,
            agent=agent,
        )
        return self.call(CanonClaim(claim, absolute(workspace)))

    def canon_apply(self, date: str = "", *, dry_run: bool = False, workspace: Folder = None) -> CanonApplied:
        """Write the accepted claims as records, and commit. `date` picks one day's batch."""
        return self.call(CanonApply(date, dry_run, absolute(workspace)))

    def canon_verify(self, *, workspace: Folder = None) -> CanonVerified:
        """Check the records, and rebuild the manifest and edges."""
        return self.call(CanonVerify(absolute(workspace)))


def absolute(workspace: Folder) -> str:
    return os.path.abspath(os.path.expanduser(workspace)) if workspace else ""
