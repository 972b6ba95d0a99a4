"""What is known of a proposal from before: in its store, and in the inbox's decisions."""

from collections.abc import Sequence
from typing import NamedTuple

from keepd_daemon.review.inbox import Record
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.wording import gist

_OUTCOMES = {"approve": "approved", "project-only": "kept for this project only", "reject": "rejected"}


class ExistingEntry(NamedTuple):
    fate: str  # completes "It was ..."
    excerpts: Sequence[str] = ()


class PastDecisions:
    def __init__(
        self, title: str, keys: set[str], decided: list[Record], existing: ExistingEntry | None
    ) -> None:
        self._existing = existing
        self._records = [past for past in decided if keys.intersection(past.marks)]
        self._evidence = {past.evidence for past in decided if past.title == title or past in self._records}
        self._evidence.update(map(evidence_key, existing.excerpts if existing else ()))

    @property
    def fate(self) -> str:
        """Completes "It was ...". Empty if nothing is known of it."""
        if self._existing:
            return self._existing.fate
        last = self._records[-1] if self._records else None
        return f"{_OUTCOMES[last.action]} on {last.time[:10]}" if last else ""

    def has_seen(self, excerpt: str, waiting_excerpt: str) -> bool:
        return evidence_key(excerpt) in self._evidence | {evidence_key(waiting_excerpt)}


def evidence_key(excerpt: str) -> str:
    return content_id(gist(excerpt))
