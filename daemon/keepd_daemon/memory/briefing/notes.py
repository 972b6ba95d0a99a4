"""The sections on notes that are read in place, and on the memory's other files."""

import re
from collections import Counter
from collections.abc import Iterator

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.knowledge import MAX_OFFERED, entry_line
from keepd_daemon.memory.briefing.lines import labelled, text_lines
from keepd_daemon.memory.briefing.placed import placed
from keepd_daemon.memory.notes.in_place import PlacedNote
from keepd_daemon.memory.notes.page import Part
from keepd_daemon.memory.notes.reading import Form
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.diary import items_by_date
from keepd_daemon.text.entry import Entry, Scope
from keepd_daemon.text.standing import is_current
from keepd_daemon.text.wording import gravity

_WORD = re.compile(r"[^\W_]{4,}")
_FILES_NAMED = 20
# What matters most in a bank's active context and progress. The rest follows.
_FIRST = (*files.ACTIVE_CONTEXT.sections, "In Progress", "Backlog")


def notes_in_place(context: MemoryContext) -> Iterator[Section]:
    found = placed(context)
    for scope, notes in found.by_scope.items():
        if not notes:
            continue
        hidden, mark = Forgotten(context.project).hidden, " (global)" * (scope == Scope.GLOBAL)
        shown = [
            (note, part, entry)
            for note in notes
            if not note.is_document
            for part, entry in zip(note.reading.parts, note.entries, strict=True)
            if entry.id not in hidden
        ]
        yield from _bank(context, [part for _, part, _ in shown if part.working_file], mark)
        records = [entry for note, _, entry in shown if note.reading.form is Form.RECORD]
        others = [
            entry
            for note, part, entry in shown
            if note.reading.form is not Form.RECORD and not part.working_file
        ]
        share = context.budget.total // (10 if mark else 4)
        yield _entries(context, f"Decision records read in place{mark}", records, context.budget.adr)
        yield _entries(context, f"Notes read in place{mark}", others, share)
        yield _other_files([note for note in notes if note.is_document], mark)
    if not found.complete:
        line = "Not all notes could be read in time. `keepd search` covers them all."
        yield Section("More notes", Rank.KNOWLEDGE, [line], 100)


def _bank(context: MemoryContext, parts: list[Part], mark: str) -> Iterator[Section]:
    budget = context.budget
    places = (
        (files.ACTIVE_CONTEXT, Rank.FOCUS, budget.active),
        (files.PROGRESS, Rank.PENDING, budget.progress),
        (files.PRODUCT_CONTEXT, Rank.REFERENCE, budget.product),
        (files.PATTERNS, Rank.REFERENCE, budget.progress),
    )
    parts = sorted(
        parts, key=lambda part: _FIRST.index(part.section) if part.section in _FIRST else len(_FIRST)
    )
    for file, rank, cap in places:
        texts = ((part.section, text_lines(part.body)) for part in parts if part.working_file == file.name)
        lines = [line for title, text in texts for line in labelled(title, items_by_date(text) or text)]
        yield Section(f"{file.title}, from the memory bank{mark}", rank, lines, cap)


def _entries(context: MemoryContext, title: str, entries: list[Entry], cap: int) -> Section:
    """Those that bear on the work at hand come first, then the grave and the recent."""
    current = list({(entry.title, entry.body): entry for entry in entries if is_current(entry)}.values())
    current.sort(key=lambda entry: (entry.date, entry.path, entry.line), reverse=True)
    subjects = (
        {word for text, _ in context.subjects for word in _WORD.findall(text.lower())} if current else set()
    )

    def worth(age: int, entry: Entry) -> float:
        shared = subjects.intersection(_WORD.findall(f"{entry.title} {entry.body[:300]}".lower()))
        return 1 / (1 + age / 3) + min(len(shared), 4) / 4 + gravity(entry.title, entry.body[:600]) / 2

    chosen = sorted(enumerate(current), key=lambda aged: -worth(*aged))[:MAX_OFFERED]
    counts = [
        f"{count} {kind}{'s' * (count != 1)}" for kind, count in Counter(e.kind for e in current).items()
    ]
    retired = sum(not is_current(entry) for entry in entries)
    counts += [f"and {retired} not in force, which search finds"] * bool(retired)
    lines = [entry_line(entry) for _, entry in chosen] or ["None is in force."] * bool(retired)
    return Section(f"{title}: {', '.join(counts)}", Rank.KNOWLEDGE, lines, cap, len(current) - len(chosen))


def _other_files(documents: list[PlacedNote], mark: str) -> Section:
    names = [note.path.relative for note in documents if note.entries]
    more = f", and {len(names) - _FILES_NAMED} more" * (len(names) > _FILES_NAMED)
    lines = [", ".join(names[:_FILES_NAMED]) + more] if names else []
    return Section(f"Other files in the memory{mark}, which search covers", Rank.REFERENCE, lines, 200)
