from collections.abc import Sequence
from typing import Any

from keepd.connection import Connection
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import (
    Decide,
    Decided,
    Decision,
    EditReview,
    Forget,
    Forgot,
    ListForgotten,
    ListReview,
    Offered,
    Proposal,
    Propose,
    Restore,
    ReviewHistory,
    ReviewItem,
    ShowReview,
    Verdict,
)


class ReviewApi(Connection):
    def propose(self, text: str = "", *, conversation: str | None = None, **fields: Any) -> list[Offered]:
        """Put proposals in the review inbox.

        They are the `## Memory propose` blocks of `text`, and one more from `fields`, those of a `Proposal`.
        """
        return self.call(Propose(text, [Proposal(**fields)] if fields else [], conversation))

    def review(self, *, deferred: bool = False) -> list[ReviewItem]:
        """The proposals that wait for a decision."""
        return self.call(ListReview(deferred))

    def review_item(self, id: str) -> ReviewItem:
        """One proposal, with the diff of its effect."""
        return self.call(ShowReview(id))

    def review_history(self) -> list[Verdict]:
        """The decisions made in this project, with their channels."""
        return self.call(ReviewHistory())

    def edit_proposal(self, id: str, draft: str = "", **fields: str) -> ReviewItem:
        """Change a waiting proposal, by a whole new `draft` or by single fields. It gets a new id."""
        return self.call(EditReview(id, draft, fields))

    def decide(self, decisions: Sequence[Decision]) -> list[Decided]:
        """Make several decisions. One that fails does not raise: its result has an `error`."""
        return self.call(Decide(list(decisions)))

    def approve(self, id: str, *, scope: str = "", slug: str = "", overwrite: bool = False) -> Decided:
        """Save a proposal as shown."""
        return self._decide_one(Decision(id, "approve", scope, slug, overwrite))

    def keep_project_only(self, id: str, *, slug: str = "", overwrite: bool = False) -> Decided:
        """Save a proposal for this project alone."""
        return self._decide_one(Decision(id, "project-only", slug=slug, overwrite=overwrite))

    def defer(self, id: str, *, reason: str = "") -> Decided:
        """Leave a proposal to be decided later."""
        return self._decide_one(Decision(id, "defer", reason=reason))

    def reject(self, id: str, *, reason: str = "") -> Decided:
        """Drop a proposal, and do not offer it again."""
        return self._decide_one(Decision(id, "reject", reason=reason))

    def forget(self, id: str, *, purge: bool = False, dry_run: bool = False) -> Forgot:
        """Take an entry out of every search and briefing. `purge` also erases its text, for good."""
        return self.call(Forget(id, purge, dry_run))

    def restore(self, id: str) -> Forgot:
        """Bring back an entry that was forgotten and not purged."""
        return self.call(Restore(id))

    def forgotten(self) -> list[Forgot]:
        """The entries that have been forgotten."""
        return self.call(ListForgotten())

    def _decide_one(self, decision: Decision) -> Decided:
        (decided,) = self.decide([decision])
        if decided.error:
            raise KeepdError(decided.error.code, decided.error.message, decided.error.remedy)
        return decided
