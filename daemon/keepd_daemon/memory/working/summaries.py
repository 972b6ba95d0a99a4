"""Session summaries and retrospectives in `sessions/`."""

import contextlib
import re
from functools import partial
from itertools import count

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.working.adr import adr_text
from keepd_daemon.memory.working.clone_id import parse_clone_id
from keepd_daemon.memory.working.document import Document, edit_document
from keepd_daemon.memory.working.files import PublicDocument, read_document
from keepd_daemon.memory.working.focus import FOCUS, NEXT_STEPS, set_focus
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.dates import today
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.markdown import tag_lines, title_key
from keepd_protocol.context import Retrospective, Update
from keepd_protocol.errors import KeepdError

SUMMARY = "Summary"
NEXT_SESSION = "Context for Next Session"
DIVERTED = "Not in the working files"
LOOKED_AT_FOR_FOCUS = 20
_SUMMARY_SECTIONS = (SUMMARY, "Work Completed", "Decisions Made", NEXT_SESSION, "Open Questions")
_LABELS = {
    "blockers": "Blocker",
    "questions": "Question",
    "resolved": "Resolved",
    "dropped": "Dropped",
    "decisions": "Decision",
    "in_progress": "In progress",
    "backlog": "Backlog",
    "done": "Done",
}
_RETRO_SECTIONS = ("Session Summary", "Improvement Log", "Improvement Backlog", "Evidence")


def summary_suffix(owner: str) -> str:
    """A conversation has one summary file for each day on which it syncs."""
    return f"-sync-{content_id(owner)[:8]}.md"


def is_synced(path: StorePath) -> bool:
    return "-sync-" in path.name


def holds_focus(path: StorePath, document: PublicDocument) -> bool:
    return is_synced(path) and any(document.bodies.get(title_key(title)) for title in (FOCUS, NEXT_STEPS))


def write_summary(
    transaction: Transaction, memory: StorePath, owner: str, update: Update, diverted: Update, clone: str
) -> list[StorePath]:
    """Only ever adds, so what a later sync replaces in the active context is still here.

    `diverted` is the part of the update that its own files could not take.
    """
    path = _summary_path(transaction, memory, owner, clone)
    carried = [f"Focus: {update.focus}"] * bool(update.focus) + [
        f"Next: {step}" for step in update.next_steps or []
    ]
    items = ([update.summary], update.done, update.decisions, carried, update.questions)

    def edit(document: Document) -> None:
        if update.summary:
            document.remove_item(SUMMARY, update.summary)  # said again, it is the latest again
        for title, texts in zip(_SUMMARY_SECTIONS, items, strict=True):
            for text in filter(None, texts):
                document.add_item(title, text)
        steps = ["None."] if diverted.next_steps == [] else diverted.next_steps
        set_focus(document, owner, diverted.focus, steps)
        for text in _labelled_items(diverted):
            document.add_item(DIVERTED, text)

    template = _template(f"Session: {today()}", _SUMMARY_SECTIONS)
    return [path] if edit_document(transaction, path, template, edit) else []


def drop_diverted(
    transaction: Transaction, memory: StorePath, owner: str, update: Update, clone: str
) -> None:
    """What an earlier sync left in its summary, and this one says anew."""
    titles = [FOCUS] * bool(update.focus) + [NEXT_STEPS] * (update.next_steps is not None)
    texts = [text for field in _LABELS for text in getattr(update, field)]

    def edit(document: Document) -> None:
        for title in titles:
            document.set_block(title, owner, 0, [])
        held = "\n".join(document.section_lines(DIVERTED)).casefold()
        relabelled = [f"{label}: {text}" for text in texts for label in _LABELS.values()]
        for item in [*relabelled, *_labelled_items(update)]:
            if item.partition("\n")[0].casefold().rstrip(".?") in held:  # spares parsing the file for each
                document.remove_item(DIVERTED, item)

    names = [name for name in list_names(memory / "sessions") if name.endswith(summary_suffix(owner))]
    names = [name for name in names if parse_clone_id(name) in ("", clone)]
    for path in (memory / "sessions" / name for name in names[-LOOKED_AT_FOR_FOCUS:]):
        with contextlib.suppress(KeepdError):  # `status` names the file
            if holds_focus(path, document := read_document(path)) or title_key(DIVERTED) in document.bodies:
                transaction.attempt(partial(edit_document, path=path, template="", edit=edit), [])


def summaries_in(path: StorePath, document: PublicDocument) -> list[str]:
    """Of keepd's own files, each sync's in order; of anyone else's, one with what it left for next time."""
    summary = document.bodies.get("summary", "")
    if is_synced(path):
        return [item.replace("\n  ", "\n").strip() for item in re.split(r"(?m)^-(?: |$)", summary)]
    return ["\n".join(filter(None, [summary, document.bodies.get("context for next session")]))]


def write_retrospective(
    transaction: Transaction, memory: StorePath, retrospective: Retrospective
) -> StorePath:
    path = memory / "sessions" / f"{today()}-retro.md"
    summary, log, backlog, evidence = _RETRO_SECTIONS

    def edit(document: Document) -> None:
        document.add_item(summary, retrospective.summary)
        for improvement in retrospective.improvements:
            document.add_item(log, improvement.text, trailer=tag_lines(improvement.category))
        for text in retrospective.backlog:
            document.add_item(backlog, text, bullet="- [ ] ")
        for text in retrospective.evidence:
            document.add_item(evidence, text)

    edit_document(transaction, path, _template(f"Session Retrospective — {today()}", _RETRO_SECTIONS), edit)
    return path


def _labelled_items(update: Update) -> list[str]:
    return [
        *(f"{label}: {text}" for field, label in _LABELS.items() for text in getattr(update, field)),
        *(f"Note for {note.file}: {note.text}" for note in update.notes),
        *(f"Decision record: {adr_text(record)}" for record in update.adrs),
    ]


def _summary_path(transaction: Transaction, memory: StorePath, owner: str, clone: str) -> StorePath:
    """Terminals share a name, so each clone has its own files. One with a merge conflict is passed over."""
    days = (today() if number == 1 else f"{today()}-{number}" for number in count(1))
    paths = (
        memory / "sessions" / (day + f"-from-{clone}" * bool(clone) + summary_suffix(owner)) for day in days
    )
    return next(
        path for path in paths if not ((file := transaction.read_text(path)) and conflict_line(file.text))
    )


def _template(title: str, sections: tuple[str, ...]) -> str:
    return f"# {title}\n" + "".join(f"\n## {section}\n" for section in sections)
