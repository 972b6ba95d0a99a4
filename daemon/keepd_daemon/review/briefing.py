"""The sections on reviewed memory: repo skills, public and repo memories, and durable notes."""

import contextlib
from collections.abc import Callable, Iterator

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.disk.reading import signature
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.projects.project import Project
from keepd_daemon.review.durable_notes.entries import staleness
from keepd_daemon.review.durable_notes.vault import NoteFile, Vault
from keepd_daemon.review.memories.folder import Listed, MemoryFolder, memory_folders, read_memory
from keepd_daemon.review.memories.skills import repo_skills, skill_entries
from keepd_daemon.review.memories.team import rule_entries, rule_paths
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.wording import keywords
from keepd_protocol.errors import KeepdError

MAX_MEMORIES = 10
MAX_NOTES = 8
TEXT_CHARACTERS = 320


def skills_and_memories(runs_kon: Callable[[Project], bool], context: MemoryContext) -> Iterator[Section]:
    public, repo = memory_folders(context.project)
    hidden = Forgotten(context.project).hidden
    yield Section(
        "Repo skills", Rank.APPROVED, list(_skill_lines(context, repo, hidden)), context.budget.total // 6
    )
    task = _task(context)
    listed = [
        (memories, memory)
        for memories in (repo, public)
        for memory in memories.listed()
        if memories.entry_id(memory.path) not in hidden
    ]
    # The sort is stable, so of equals the repo's come first, and the newest.
    listed.sort(key=lambda pair: -len(task & keywords(pair[1].description)))
    lines: list[str] = []
    while listed and len(lines) < MAX_MEMORIES:
        with contextlib.suppress(KeepdError):  # `status` names the file
            memories, memory = listed.pop(0)
            context.drawn_on.append(memory.path)
            lines += _memory_lines(memories, memory)
    indexed = public.index.exists() or repo.index.exists()
    title = "Reviewed memories"
    if (lines or indexed) and (
        public.read_by_kon or runs_kon(context.project)
    ):  # its agents look for these words
        title, lines = "Loaded memory entries", lines or ["(no relevant entries)"]
    yield Section(title, Rank.APPROVED, lines, context.budget.total * 3 // 10, len(listed))


def team_rules(context: MemoryContext) -> Iterator[Section]:
    hidden, task, rules = Forgotten(context.project).hidden, _task(context), []
    for path in rule_paths(context.project):
        context.drawn_on.append(path)
        with contextlib.suppress(KeepdError):  # `status` names the file
            rules += [rule for rule in rule_entries(path) if rule.id not in hidden]
    rules.sort(key=lambda rule: -len(task & keywords(f"{rule.title} {rule.body[:400]}")))
    lines = [
        f"- {marked(f'{_short(rule.title)}: {_short(rule.body)}')} (team rule {rule.id})" for rule in rules
    ]
    title = "The team's rules, from git; anyone who commits can write one"
    yield Section(title, Rank.APPROVED, lines, context.budget.total // 5)


def durable_notes(context: MemoryContext) -> Iterator[Section]:
    if not isinstance(context.settings.knowledge_workspace, str):
        return
    try:
        vault = Vault(context.project, context.settings)
    except KeepdError as error:
        yield Section("Durable notes were not read; tell the user", Rank.ATTENTION, [f"- {error}"], 200)
        return
    hidden, task, here = Forgotten(context.project).hidden, _task(context), str(context.project.base)
    notes = [
        file
        for file in vault.notes
        if file.note.status not in ("superseded", "deprecated") and file.id not in hidden
    ]

    def relevance(file: NoteFile) -> tuple[int, bool, int]:
        words = keywords(f"{file.note.title} {file.note.claim[:400]}") if task else set()
        changed = signature(file.path)
        return len(task & words), file.note.word("ck_project") == here, changed.modified_ns if changed else 0

    chosen = sorted(notes, key=relevance, reverse=True)[:MAX_NOTES]
    context.drawn_on += [file.path for file in chosen]
    lines = [_note_line(context, file) for file in chosen]
    yield Section("Durable notes", Rank.APPROVED, lines, context.budget.total // 5, len(notes) - len(lines))


def _task(context: MemoryContext) -> set[str]:
    requests = context.conversation.activity.requests if context.conversation else []
    return keywords("\n".join([context.topic, *requests]))


def _skill_lines(context: MemoryContext, repo: MemoryFolder, hidden: frozenset[str]) -> Iterator[str]:
    for path in repo_skills(context.project):
        context.drawn_on.append(path)
        with contextlib.suppress(KeepdError):
            for skill in (entry for entry in skill_entries(path) if entry.id not in hidden):
                place = context.project.display(path)
                yield f"- [{repo.label}] {skill.title} ({place}): {_short(skill.body, 3 * TEXT_CHARACTERS)}"


def _memory_lines(memories: MemoryFolder, listed: Listed) -> list[str]:
    memory = read_memory(listed.path)
    if memory is None:
        return []
    warning = f" [schema warn: {memory.warning}]" * bool(memory.warning)
    checklists = f"; triggers {', '.join(memory.triggers)}" * bool(memory.triggers)
    text = _short(" — ".join(dict.fromkeys(filter(None, [memory.description, memory.body]))))
    return [
        f"- [{memories.label}] {_short(memory.name or listed.path.stem)} — loaded{warning}\n"
        f"  {text} (approved, {memories.entry_id(listed.path)}{checklists})"
    ]


def _note_line(context: MemoryContext, file: NoteFile) -> str:
    note = file.note
    remarks = [
        "approved" if note.review_state else "in the vault, not reviewed",
        note.status if note.status != "current" else "",
        staleness(context.project, file),
        f"uncertainty: {_short(note.uncertainty, 100)}" if note.uncertainty else "",
        file.id,
    ]
    text = f"{_short(note.title)}: {_short(note.claim)}"
    return f"- {text if note.review_state else marked(text)} ({'; '.join(filter(None, remarks))})"


def _short(text: str, limit: int = TEXT_CHARACTERS) -> str:
    return shorten(one_line(text[: 4 * limit]), limit)
