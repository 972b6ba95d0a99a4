"""What the sections of a briefing draw on."""

import time
from functools import cached_property
from typing import NamedTuple

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.writer import Plan
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.project import Project


class Budget(NamedTuple):
    """In tokens, but for `commits` (a count) and `friction` (bytes)."""

    total: int
    summary: int
    active: int
    product: int
    progress: int
    glossary: int
    adr: int
    commits: int
    friction: int


BUDGETS = {
    "economy": Budget(2000, 400, 400, 600, 400, 300, 500, commits=0, friction=0),
    "light": Budget(3000, 700, 500, 700, 450, 350, 600, commits=3, friction=800),
    "standard": Budget(4000, 1000, 600, 900, 550, 450, 800, commits=5, friction=1600),
    "detailed": Budget(6000, 1500, 800, 1200, 700, 500, 1000, commits=10, friction=24_000),
}


class BriefingContext:
    def __init__(
        self,
        project: Project,
        config: Config,
        registry: Registry,
        conversation_id: str | None,
        git_wait: float,
    ) -> None:
        self.project = project
        self.config = config
        self.settings = config.settings
        self.budget = BUDGETS[config.settings.token_budget]
        self.registry = registry
        self.conversation_id = conversation_id
        self.conversation = registry.peek(conversation_id) if conversation_id else None
        self.git_wait = git_wait
        self._made_at = time.monotonic()
        # Committed only if the briefing reaches an agent; `keepd brief` changes nothing.
        self.on_delivery: list[Plan[object]] = []
        # The files outside project and global memory that sections have read.
        self.drawn_on: list[StorePath] = []

    def changes(self, wait: float) -> git_facts.Changes:
        """Git is asked once for each briefing."""
        return git_facts.changes(self.project, wait, self._made_at)

    @cached_property
    def others(self) -> list[Conversation]:
        """The project's other live conversations."""
        return [other for other in self.registry.live(self.project) if other.id != self.conversation_id]
