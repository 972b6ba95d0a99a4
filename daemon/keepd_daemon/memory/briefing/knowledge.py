"""The sections on what is known: the knowledge base, decision records and reference files."""

import re
from collections.abc import Iterator
from functools import lru_cache

from keepd_daemon.briefing.layout import BYTES_PER_TOKEN, Rank, Section
from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.memory.briefing.choosing import choose_entries
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.lines import section_lines
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.branches import branch_notes
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.memory.notes.records import standing
from keepd_daemon.memory.notes.sources import file_of
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.adr import adr_paths, parse_adr
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.markdown import without_comments

MAX_OFFERED = 120
MAX_ADRS = 20
SCRATCHPAD_TOKENS = 1200
BODY_CHARACTERS = 240
SOURCE_CHARACTERS = 40


def knowledge_base(context: MemoryContext) -> Iterator[Section]:
    for roots in context.project.scopes:
        base = KnowledgeBase(roots)
        counts = {kind: base.count(kind) for kind in PROJECT_KINDS}
        total = sum(counts.values())
        entries = choose_entries(base, context, MAX_OFFERED) if total else []
        if len(entries) < MAX_OFFERED:  # the rest are not in force, or are copies of notes read in place
            counts = {kind: sum(entry.kind == kind for entry in entries) for kind in PROJECT_KINDS}
        title = "Knowledge base" if roots is context.project else "Global knowledge base"
        title += ": " + ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
        cap = context.budget.total // (4 if roots is context.project else 10)
        more = sum(counts.values()) - len(entries)
        notes = branch_notes(context.project, entries, context.git_wait / 2)
        lines = [entry_line(entry, note=notes.get(entry.id, "")) for entry in entries]
        yield Section(title, Rank.KNOWLEDGE, lines, cap, more)


def decision_records(context: MemoryContext) -> Iterator[Section]:
    paths = adr_paths(context.project.memory)[::-1]
    adrs = (parse_adr(path, context.document(path).text) for path in paths[:MAX_ADRS])
    lines = [
        marked(f"- ADR-{adr.number:03} {adr.title}: {shorten(one_line(adr.decision), BODY_CHARACTERS)}")
        for adr in adrs
        if adr and not adr.superseded_by and standing(adr.status) in ("", "accepted")
    ]
    yield Section(
        "Decision records", Rank.KNOWLEDGE, lines, context.budget.adr, max(0, len(paths) - MAX_ADRS)
    )


def reference_files(context: MemoryContext) -> Iterator[Section]:
    budget = context.budget
    caps = {
        files.FRICTION: budget.friction // BYTES_PER_TOKEN,
        files.PRODUCT_CONTEXT: budget.product,
        files.PATTERNS: budget.progress,
        files.GLOSSARY: budget.glossary,
    }
    for roots in context.project.scopes:
        for file, cap in caps.items():
            document = context.document(file.path(roots.memory))
            lines = list(section_lines(document.text))
            if roots is context.project:
                yield Section(file.title, Rank.REFERENCE, lines, cap)
            else:
                yield Section(f"{file.title} (global)", Rank.REFERENCE, lines, cap // 2)


@lru_cache(maxsize=512)
def entry_line(entry: Entry, body_characters: int = BODY_CHARACTERS, note: str = "") -> str:
    body = shorten(one_line(without_comments(entry.body[: 4 * body_characters])), body_characters)
    text = marked(": ".join(dict.fromkeys(filter(None, [one_line(entry.title), body]))))
    caveat = f"[{marked(one_line(note))}] " if note else ""
    return f"- {caveat}{text} ({entry.kind} {entry.id}, {entry.date or 'undated'}{origin_of(entry)})"


def origin_of(entry: Entry) -> str:
    """Of a long path, only the file's name. `keepd show` has the rest."""
    source = one_line(file_of(entry.source) or entry.source)
    if len(source) > SOURCE_CHARACTERS:
        source = shorten(re.sub(r"\S*/(?=\S)", "…/", source), SOURCE_CHARACTERS)
    parts = (("by", shorten(one_line(entry.author), SOURCE_CHARACTERS)), ("from", source))
    return "".join(f", {word} {marked(text)}" for word, text in parts if text)


def scratchpad(context: MemoryContext, agent: str) -> Iterator[Section]:
    # A plugin's agent arrives as plugin:name.
    for name in dict.fromkeys([agent, agent.rpartition(":")[2]]):
        base = KnowledgeBase(context.project)
        context.drawn_on += [
            repository.path
            for repository in base.repositories
            if repository.path.name.lower() == f"{name}.md".lower()
        ]
        notes = [note for note in base.newest_first("note", name) if not note.superseded_by]
        lines = [entry_line(note, body_characters=600) for note in base.refresh(notes[:MAX_OFFERED])]
        yield Section(
            "Your scratchpad, newest first", Rank.KNOWLEDGE, lines, SCRATCHPAD_TOKENS, len(notes) - len(lines)
        )
