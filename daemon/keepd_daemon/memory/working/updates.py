"""Applying a sync's structured update to the working files."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge import base as knowledge
from keepd_daemon.memory.knowledge import drafts
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.adr import write_adrs, write_index
from keepd_daemon.memory.working.archive import archive_older_items
from keepd_daemon.memory.working.clone_id import ensure_clone_id
from keepd_daemon.memory.working.document import Document, edit_document, item_key
from keepd_daemon.memory.working.focus import set_focus
from keepd_daemon.memory.working.summaries import drop_diverted, write_summary
from keepd_daemon.memory.working.tasks import meant_by
from keepd_daemon.projects.project import Layout, Project
from keepd_daemon.text.cleaning import explicit, one_line, shorten
from keepd_daemon.text.credentials import credential_kinds, mask
from keepd_daemon.text.credentials.finder import MASK
from keepd_daemon.text.markdown import inert, tag_lines, title_key
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.private_tags import find_tags
from keepd_protocol.context import Note, Update
from keepd_protocol.errors import ErrorCode, KeepdError

MAX_ITEMS = 200
_DROPPED_FROM = {
    files.PROGRESS: ("In Progress", "Backlog"),
    files.ACTIVE_CONTEXT: ("Recent Decisions", "Open Questions", "Blockers"),
}
_OWN_MARK = re.compile(r"\A(?:[-*] +)?(?:\[[ xX]\] +)?")
_NOTE_FILES = {
    file.name: file for file in (files.PRODUCT_CONTEXT, files.PATTERNS, files.GLOSSARY, files.FRICTION)
}


class Outcome(Struct):
    written: list[StorePath] = []
    refusals: list[KeepdError] = []
    warnings: list[str] = []


def checked[StructT: Struct](request: StructT) -> tuple[StructT, list[str]]:
    """The same text, fit to store, and a warning for each field in which a credential was masked.

    Credentials are masked and not refused, so that a sync never stalls.
    """
    warnings: dict[str, None] = {}

    def clean(value: Any, what: str) -> Any:
        if isinstance(value, str):
            # Masked piece by piece, so that a mask never swallows a tag.
            text = explicit(value, what).strip()
            edges = [0, *(edge for tag in find_tags(text) for edge in (tag.start, tag.end)), len(text)]
            pieces = [text[start:end] for start, end in pairwise(edges)]
            for kind in (kind for piece in pieces for kind in credential_kinds(piece)):
                warnings[f"In the {what}, {kind} was saved as {MASK}."] = None
            return "".join(map(mask, pieces))
        if isinstance(value, dict):
            return {key: clean(item, key.replace("_", " ")) for key, item in value.items()}
        if isinstance(value, list):
            if len(value) > MAX_ITEMS:
                raise KeepdError(
                    ErrorCode.TOO_LARGE, f"There are over {MAX_ITEMS} {what}.", "Send fewer at once."
                )
            return [cleaned for item in value if (cleaned := clean(item, what)) != ""]
        return value

    return msgspec.convert(clean(msgspec.to_builtins(request), "text"), type(request)), list(warnings)


def check_notes(update: Update) -> None:
    for note in update.notes:
        _note_file(note)


def apply_update(transaction: Transaction, project: Project, owner: str, update: Update) -> Outcome:
    """A file that cannot be read or safely changed is left as it is, and its part goes to the summary."""
    outcome, diverted = Outcome(), Update()
    memory, team, clone = (
        project.working,
        project.layout is Layout.TEAM,
        ensure_clone_id(transaction, project),
    )

    def attempt(step: Callable[[Transaction], list[StorePath]]) -> bool:
        written = transaction.attempt(step, outcome.refusals)
        outcome.written += [path for path in written or [] if path not in outcome.written]
        return written is not None

    def edit(file: files.WorkingFile, change: Callable[[Document], None]) -> bool:
        path = file.path_in(project)
        return attempt(lambda staged: [path] if edit_document(staged, path, file.template(), change) else [])

    drop_diverted(transaction, memory, owner, update, clone)
    left = list(update.dropped)
    for file, titles in _DROPPED_FROM.items() if left else ():
        if not edit(file, partial(_drop, titles, left, outcome.warnings)):
            diverted.dropped = update.dropped
    outcome.warnings += [
        f"Not dropped, as no task or decision plainly reads {_shown(text)}." for text in left
    ]
    lists = [*_active_lists(update).values(), update.resolved]
    has_active = update.focus or update.next_steps is not None or any(lists)
    change = partial(_update_active_context, f"{owner}@{clone}" if clone else owner, update, outcome.warnings)
    if has_active and not edit(files.ACTIVE_CONTEXT, change):
        diverted.focus, diverted.next_steps = update.focus, update.next_steps
        diverted.decisions, diverted.questions, diverted.blockers, diverted.resolved = lists
    has_progress = update.done or update.in_progress or update.backlog
    if has_progress and not edit(files.PROGRESS, partial(_update_progress, update, outcome.warnings)):
        diverted.done, diverted.in_progress, diverted.backlog = (
            update.done,
            update.in_progress,
            update.backlog,
        )
    for note in update.notes:
        as_entry = partial(_add_as_entry, project, note)
        if note.text and not (
            attempt(as_entry) if team else edit(_note_file(note), partial(_add_note, note))
        ):
            diverted.notes.append(note)
    if not attempt(
        partial(write_adrs, memory=project.memory, records=update.adrs, team=team, links=bool(clone))
    ):
        diverted.adrs = update.adrs
    if not team:
        attempt(partial(write_index, memory=project.memory, written=outcome.written))
    summarised = attempt(
        partial(write_summary, memory=memory, owner=owner, update=update, diverted=diverted, clone=clone)
    )
    if summarised and diverted != Update():
        outcome.warnings.append(
            "What a file could not take was saved in today's summary, and is briefed from there."
        )
    if summarised:  # so a merge conflict has cost nothing
        outcome.warnings[:0] = [str(error) for error in outcome.refusals if error.code == ErrorCode.CONFLICT]
        outcome.refusals = [error for error in outcome.refusals if error.code != ErrorCode.CONFLICT]
    _archive(transaction, memory, update, outcome)
    return outcome


def _archive(transaction: Transaction, memory: StorePath, update: Update, outcome: Outcome) -> None:
    """The sync stands even if this cannot be done."""
    lists = (
        (files.ACTIVE_CONTEXT, "Recent Decisions", update.decisions),
        (files.PROGRESS, "Completed (Recent)", update.done),
    )
    for file, title, given in lists:
        if given and file.path(memory) in outcome.written:
            refusals: list[KeepdError] = []
            step = partial(archive_older_items, memory=memory, file=file, title=title, just_given=given)
            written = transaction.attempt(step, refusals) or []
            outcome.written += [path for path in written if path not in outcome.written]
            outcome.warnings += [f"{title} was not archived. {refusal}" for refusal in refusals]


def _active_lists(update: Update) -> dict[str, list[str]]:
    return {
        "Recent Decisions": update.decisions,
        "Open Questions": update.questions,
        "Blockers": update.blockers,
    }


def _update_active_context(owner: str, update: Update, warnings: list[str], document: Document) -> None:
    set_focus(document, owner, update.focus, update.next_steps)
    for title, texts in _active_lists(update).items():
        for text in texts:
            document.add_item(title, text)
    for text in update.resolved:
        removed = [document.remove_item(title, text) for title in ("Open Questions", "Blockers")]
        if not any(removed):
            warnings.append(f"No open question or blocker reads {_shown(text)}. Give its whole text.")


def _drop(titles: tuple[str, ...], left: list[str], warnings: list[str], document: Document) -> None:
    """What it drops is taken out of `left`."""
    for text in list(left):
        if sum(document.remove_item(title, text) for title in titles):
            left.remove(text)
        elif meant := _remove_meant(document, titles, text, spared=set())[0]:
            left.remove(text)
            warnings.append(f"Took {_shown(text)} to mean {_shown(meant)}, and dropped that.")


def _remove_meant(
    document: Document, titles: tuple[str, ...], text: str, spared: set[str]
) -> tuple[str, list[str]]:
    places = {item: title for title in titles for item in document.public_items(title)}
    meant, near = meant_by(
        public_text(text), [item for item in places if item_key([f"- {item}"]) not in spared]
    )
    return (meant, []) if meant and document.remove_item(places[meant], meant) else ("", near)


def _close_task(document: Document, text: str, spared: set[str]) -> str:
    """For a `done` that no task spells the same. Returns what the caller should know."""
    meant, near = _remove_meant(document, _DROPPED_FROM[files.PROGRESS], text, spared)
    if meant:
        return f"Took {_shown(text)} to finish the task {_shown(meant)}."
    doing = document.public_items(files.PROGRESS.sections[0])
    if still_open := near or [item for item in doing if item_key([f"- {item}"]) not in spared]:
        listed = ", ".join(map(_shown, still_open[:3]))
        return f"{_shown(text)} closed no task. Still open: {listed}. To close one, give its words as done."
    return ""


def _shown(text: str) -> str:
    return repr(shorten(one_line(public_text(text)), 80))


def _update_progress(update: Update, warnings: list[str], document: Document) -> None:
    doing, done, backlog = files.PROGRESS.sections
    lists = ((backlog, update.backlog), (doing, update.in_progress), (done, update.done))
    # An item stands in one list. Of those that this update names it in, the latest counts.
    places = {item_key([f"- {_unmarked(text)}"]): (title, text) for title, texts in lists for text in texts}
    finished = {item_key([f"- {item}"]) for item in document.public_items(done)} if update.done else set()
    for key, (title, text) in places.items():
        moved = [document.remove_item(other, text) for other in {backlog, doing, done} - {title}]
        if title == done and not any(moved) and key not in finished:
            warnings += filter(None, [_close_task(document, _unmarked(text), set(places))])
        document.add_item(title, _unmarked(text), bullet="- [x] " if title == done else "- [ ] ")


def _unmarked(text: str) -> str:
    """A task that was copied from a list brings its bullet and its box along."""
    return _OWN_MARK.sub("", text)


def _note_file(note: Note) -> files.WorkingFile:
    file = _NOTE_FILES.get(note.file.lower().removesuffix(".md").replace("_", "-"))
    if file is None:
        raise KeepdError(
            ErrorCode.INVALID, f"Notes cannot go to {note.file[:60]!r}.", f"Use {', '.join(_NOTE_FILES)}."
        )
    return file


def _add_as_entry(project: Project, note: Note, transaction: Transaction) -> list[StorePath]:
    """In a team memory, where a sync rewrites no shared file."""
    file = _note_file(note)
    kind, (title, body) = "gotcha" if file is files.FRICTION else "fact", drafts.title_and_body(note.text)
    if any((known.title, known.body) == (title, body) for known in KnowledgeBase(project).newest_first(kind)):
        return []
    entry = drafts.draft(
        kind, title, body, category=note.category, tags=[file.name, note.section], allow_secret=True
    )
    path, created = knowledge.append_entry(transaction, project, entry)
    return [path] * created


def _add_note(note: Note, document: Document) -> None:
    file = _note_file(note)
    known = (title for title in file.sections if title_key(note.section) in title_key(title))
    title = next(known, one_line(inert(note.section)))
    if file is not files.GLOSSARY:
        document.add_item(title, note.text, trailer=tag_lines(note.category))
        return
    term, _, meaning = one_line(inert(note.text)).replace("|", "\\|").partition(": ")
    row = f"| {term} | {meaning} |"
    lines = document.section_lines(title)
    if row not in lines:
        has_table = any(line.lstrip().startswith("|") for line in lines)
        document.add_lines(title, [row] if has_table else ["| Term | Meaning |", "|---|---|", row])
