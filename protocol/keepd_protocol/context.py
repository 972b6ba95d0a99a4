"""Context usage, and saving work before it runs out."""

from msgspec import Struct

from keepd_protocol.envelope import Request


class ContextUsage(Struct):
    """Token figures are null while they are unknown."""

    conversation: str | None = None
    host: str = ""
    model: str = ""
    used: int | None = None
    limit: int | None = None
    percent: int | None = None
    limit_source: str = ""
    blocked: bool = False
    sync_owed: bool = False
    cycle: int = 0
    refused_prompt: str | None = None
    snapshot: str | None = None
    last_event_at: float | None = None


class GetContext(Request[ContextUsage], tag="context"):
    """Usage of one conversation: the one named, the caller's, else the project's blocked or latest one."""

    conversation: str | None = None


class DecisionRecord(Struct):
    """An architecture decision, saved as `decisions/ADR-NNN-<slug>.md`."""

    title: str
    decision: str
    context: str = ""
    rationale: str = ""
    consequences: str = ""
    alternatives: str = ""
    tags: list[str] = []
    supersedes: int | None = None


class Note(Struct):
    """Text for one section of a working file. In the glossary it reads `term: meaning`."""

    file: str  # product-context, patterns, glossary or friction
    text: str
    section: str = ""
    category: str = ""


class Update(Struct, kw_only=True):
    """Focus and next steps replace the conversation's own. Everything else is added, once."""

    summary: str = ""
    focus: str = ""
    next_steps: list[str] | None = None
    decisions: list[str] = []
    questions: list[str] = []
    blockers: list[str] = []
    resolved: list[str] = []  # open questions and blockers to take off the lists
    done: list[str] = []
    in_progress: list[str] = []
    backlog: list[str] = []
    notes: list[Note] = []
    adrs: list[DecisionRecord] = []
    handled_corrections: list[str] = []  # ids of queued corrections that were routed or rejected
    dropped: list[str] = []  # abandoned tasks, recent decisions, questions and blockers


class Correction(Struct):
    id: str
    time: str
    kind: str  # correction or friction
    text: str


class Synced(Struct):
    conversation: str | None
    written: list[str]
    snapshots: list[str]
    released: list[str]
    corrections: list[Correction] = []  # still queued
    reflect: bool = False  # the agent should go on to /memory-reflect
    warnings: list[str] = []
    saved: bool = True  # false if the write failed; the block is lifted all the same
    pending_review: int = 0  # proposals that wait for the user; 0 if suggest_memories is off
    seen_by: str = ""  # a sentence, if anything was written


class Sync(Request[Synced], tag="sync"):
    """Save working memory and lift the block. Without a conversation, release the project's blocked ones."""

    conversation: str | None = None
    update: Update | None = None


class HandedOff(Struct):
    prompt: str
    synced: Synced


class Handoff(Request[HandedOff], tag="handoff"):
    """Sync, then write a prompt from which another conversation can resume."""

    conversation: str | None = None
    update: Update | None = None


class Briefing(Struct):
    text: str
    tokens: int
    budget: int
    omitted: int  # lines and entries that did not fit


class Brief(Request[Briefing], tag="brief"):
    """What a conversation starting here would be given."""

    conversation: str | None = None


class Reflection(Struct):
    depth: str  # LIGHTWEIGHT or STANDARD
    min_recommendations: int
    max_recommendations: int
    observations: int
    tools: dict[str, int]
    failures: list[str]
    busiest_files: list[str]
    corrections: list[Correction]
    host_friction: list[str]
    known_friction: str
    saved: str | None = None
    warnings: list[str] = []  # what was masked in the retrospective


class Improvement(Struct):
    text: str
    category: str = ""  # efficiency, quality, ux, knowledge or architecture


class Retrospective(Struct):
    summary: str
    improvements: list[Improvement] = []
    backlog: list[str] = []
    evidence: list[str] = []


class Reflect(Request[Reflection], tag="reflect"):
    """Gather the evidence for a retrospective, and save one if it is given."""

    conversation: str | None = None
    retrospective: Retrospective | None = None
