"""The section of pinned entries, and whether they fit."""

from collections.abc import Iterator

from msgspec.structs import replace

from keepd_daemon.briefing.context import BUDGETS, BriefingContext
from keepd_daemon.briefing.layout import BYTES_PER_TOKEN, Rank, Section, size
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.upkeep import Upkeeps
from keepd_daemon.memory.briefing.knowledge import entry_line
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.branches import branch_notes
from keepd_daemon.memory.notes.store import placed_entries
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.text.entry import Entry, Trust
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.project import Problem

BODY_CHARACTERS = 1000
_OPENING_BYTES = 900  # what every briefing says besides its sections


def pinned(catalog: Catalog, context: BriefingContext, agent: str = "") -> Iterator[Section]:
    entries = _pinned_entries(catalog, context.project)
    notes = branch_notes(context.project, entries, context.git_wait) if entries else {}
    lines = [_line(entry, notes.get(entry.id, "")) for entry in entries]
    yield Section("Pinned", Rank.PINNED, lines, context.budget.total, own_labels=True)


def pin_problems(catalog: Catalog, project: Project, settings: Settings, host_cap: int) -> Iterator[Problem]:
    lines = [_line(entry) for entry in _pinned_entries(catalog, project)]
    room = min(host_cap, BUDGETS[settings.token_budget].total * BYTES_PER_TOKEN) - _OPENING_BYTES
    if size(lines) > room:
        message = (
            f"The {len(lines):,} pinned entries alone overflow the briefing, so some are left out:"
            f" they take {size(lines):,} bytes of {room:,}."
        )
        yield Problem(message, "Unpin some with `keepd edit ID --unpin`, or shorten them.")


def _pinned_entries(catalog: Catalog, project: Project) -> list[Entry]:
    """The oldest first, so that a new pin never pushes out one that someone relies on."""
    wanted, found = Upkeeps(project).pinned, list[Entry]()
    kinds = set(wanted.values())
    for base in map(KnowledgeBase, project.scopes if kinds.intersection(KNOWLEDGE_KINDS) else ()):
        found += filter(None, (base.find(key) for key in wanted if key not in base.forgotten))
    if not kinds.isdisjoint(KNOWLEDGE_KINDS) and len(found) < len(wanted):
        placed = (entry for roots in project.scopes for entry in placed_entries(project, roots))
        found += (entry for entry in placed if entry.id in wanted)
    for kind in sorted(kinds.difference(KNOWLEDGE_KINDS, [""])):
        found += (entry for entry in catalog.entries(project, kind) if entry.id in wanted)
    current = {entry.id: entry for entry in found if not entry.superseded_by}
    return sorted(current.values(), key=lambda entry: (entry.date, entry.line))


def _line(entry: Entry, note: str = "") -> str:
    line = entry_line(replace(entry, source=""), BODY_CHARACTERS, note=note)
    label = {Trust.APPROVED: ", approved", Trust.TEAM: ", the team's rule from git"}.get(entry.trust, "")
    return f"{line.removesuffix(')')}{label})"
