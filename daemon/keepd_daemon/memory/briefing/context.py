"""What a briefing's sections know of the work: who saved what, and whose comes first."""

import os
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.conversations.state import TERMINAL, owner_of
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.entries.conflicts import conflict_problems
from keepd_daemon.memory.digest import Digest
from keepd_daemon.memory.folder import memory_conflicts
from keepd_daemon.memory.session_files import recent_snapshots, saved_focuses
from keepd_daemon.memory.snapshots import Snapshot, parse_snapshot
from keepd_daemon.memory.working.files import PublicDocument, WorkingFile, read_document
from keepd_daemon.memory.working.focus import Focus
from keepd_daemon.memory.working.summaries import summary_suffix
from keepd_daemon.text.markdown import without_comments
from keepd_protocol.errors import KeepdError

MAX_SNAPSHOTS = 30
# Git is asked at the start and works meanwhile. A slow answer is not worth holding the briefing for.
_SHARE_OF_WAIT_FOR_CHANGES = 0.1
_DATE_AND_TIME = len("YYYY-MM-DD-HHMM")
_NOTHING = PublicDocument("", {}, None)


class Lead(NamedTuple):
    """Whose saved work comes first."""

    owner: str
    label: str
    snapshot: Snapshot | None
    resumed: bool = False  # the work is this conversation's own, from before a compaction or a clear


class MemoryContext(BriefingContext):
    imported: Digest | None = None  # of work that leads although it has no snapshot

    def document(self, path: StorePath) -> PublicDocument:
        """Empty if it cannot be read, which another section reports."""
        try:
            return read_document(path)
        except KeepdError:
            return _NOTHING

    def working(self, file: WorkingFile) -> PublicDocument:
        return self.document(file.path_in(self.project))

    @cached_property
    def focuses(self) -> list[Focus]:
        return saved_focuses(self.project) if self.project.enabled else []

    @cached_property
    def cleared_owner(self) -> str:
        """Of the conversation that was cleared to make way for this one."""
        return owner_of(self.conversation.follows) if self.conversation and self.conversation.follows else ""

    @cached_property
    def lead(self) -> Lead | None:
        """Its own, else the one just cleared here, else the latest substantial work on this branch."""
        if not self.project.enabled:
            return None
        for conversation_id in (self.conversation_id, self.conversation.follows if self.conversation else ""):
            if conversation_id and (lead := self._lead_of(conversation_id)):
                return lead
        if snapshot := self.substantial(self.on_branch) or next(iter(self.on_branch), None):
            return Lead(snapshot.owner, f"{self.name_of(snapshot.owner)}, the latest work here", snapshot)
        return None

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """Most recently changed first."""
        return list(islice(recent_snapshots(self.project), MAX_SNAPSHOTS)) if self.project.enabled else []

    @cached_property
    def on_branch(self) -> list[Snapshot]:
        branch = self.project.branch()

        def is_here(snapshot: Snapshot) -> bool:
            return snapshot.branch == branch or self.project.repository is None

        older = filter(is_here, recent_snapshots(self.project))
        return list(filter(is_here, self.snapshots)) or list(islice(older, 1))

    @cached_property
    def predecessor(self) -> Snapshot | None:
        """The work that the lead took up, if the user only told it to go on."""
        snapshot = self.lead.snapshot if self.lead else None
        if not (snapshot and snapshot.digest.goes_on):
            return None
        earlier = [
            other
            for other in self.on_branch
            if other.path != snapshot.path
            and other.path.name[:_DATE_AND_TIME] <= snapshot.path.name[:_DATE_AND_TIME]
            and not other.digest.goes_on
        ]
        return next(
            (other for other in earlier if other.owner == self.cleared_owner != ""), self.substantial(earlier)
        )

    def substantial(self, snapshots: list[Snapshot]) -> Snapshot | None:
        """The first that is more than an aside. Another tool's or machine's counts only as the latest."""
        if snapshots and not snapshots[0].owner:
            return snapshots[0]
        planned = {found.owner for found in self.focuses}
        own = (found for found in snapshots if found.owner)
        return next((found for found in own if found.owner in planned or found.digest.is_substantial), None)

    def digest_by(self, owner: str) -> Digest:
        lead = [self.lead.snapshot] if self.lead and self.lead.snapshot else []
        return next((found.digest for found in [*lead, *self.snapshots] if found.owner == owner), Digest())

    def name_of(self, owner: str) -> str:
        """What the reader should call whoever saved something. The owner is empty if it is not known."""
        if owner == TERMINAL:
            return "a terminal"
        if self.conversation_id and owner == owner_of(self.conversation_id):
            return "this conversation"
        if owner and owner == self.cleared_owner:
            return "the cleared conversation"
        return f"another conversation ({owner[:80]})" if owner else "another conversation"

    def author_of(self, summary: StorePath) -> str:
        """The owner of a sync's summary file. Empty if nothing else names it."""
        owners = [
            TERMINAL,
            owner_of(self.conversation_id),
            *(found.owner for found in self.focuses),
            *(conversation.owner for conversation in self.registry.recent(self.project)),
        ]
        return next((owner for owner in owners if summary.name.endswith(summary_suffix(owner))), "")

    def conflicts(self, in_memory: bool = True) -> Section | None:
        """Call this after the other sections, which fill `drawn_on`."""
        found = [
            *(memory_conflicts(self.project, latest_only=True) if in_memory else ()),
            *conflict_problems(self.drawn_on),
        ]
        lines = [f"- {problem.message}".replace(f"{self.project.worktree}/", "") for problem in found]
        title = "Disputed text is left out; tell the user"
        return Section(title, Rank.ATTENTION, lines, 400) if lines else None

    @cached_property
    def subjects(self) -> tuple[tuple[str, float], ...]:
        """Texts about the work at hand, to choose entries by, each with its weight."""
        lead = self.lead
        focuses = [found for found in self.focuses if not lead or found.owner in ("", TERMINAL, lead.owner)]
        focus = "\n".join(text for found in focuses[:3] for text in (found.focus, found.next_steps))
        digest = self.imported or (lead.snapshot.digest if lead and lead.snapshot else Digest())
        said = [*(self.predecessor.digest.said[:1] if self.predecessor else ()), *digest.said]
        wait = self.git_wait * _SHARE_OF_WAIT_FOR_CHANGES
        changed = [line[3:] for line in self.changes(wait).lines[:20]]
        return (
            (without_comments(focus)[:2000], 1.0),
            (self.project.branch() if self.project.repository else "", 1.0),
            ("\n".join(dict.fromkeys([*changed, *digest.touched[-10:]])), 0.8),
            ("\n".join(line[:500] for line in [*said[:1], *said[1:][-4:], *digest.tasks[:8]]), 0.7),
            ("\n".join([*digest.failures, *digest.plan, *digest.other])[:1500], 0.4),
        )

    @cached_property
    def topic(self) -> str:
        return "\n".join(text for text, _ in self.subjects)

    def _lead_of(self, conversation_id: str) -> Lead | None:
        owner, conversation = owner_of(conversation_id), self.registry.peek(conversation_id)
        saved_at = conversation.snapshot if conversation else None
        # Looked for by name, since the project may have moved. Once deleted, the name may go to another.
        for root in self.project.knowledge_roots if saved_at else ():
            path = root / "sessions" / os.path.basename(saved_at or "")
            snapshot = parse_snapshot(path, self.document(path).text)
            if snapshot and (snapshot.owner == owner or (not snapshot.owner and path.location == saved_at)):
                return Lead(owner, self.name_of(owner), snapshot, resumed=True)
        if saved_at or any(found.owner == owner for found in self.focuses):
            return Lead(owner, self.name_of(owner), None, resumed=True)
        return None
