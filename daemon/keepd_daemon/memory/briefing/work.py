"""The sections on where the project stands: its active context, what is pending, and who else is here."""

import shlex
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.conversations.prompts import typed_command
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.lines import focus_lines, labelled, section_lines, text_lines
from keepd_daemon.memory.corrections import queued_corrections
from keepd_daemon.memory.digest import digest_of
from keepd_daemon.memory.session_files import focuses_of_other_clones, summaries_of_other_clones
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.diary import items_by_date, read_diary
from keepd_daemon.memory.working.document import item_key
from keepd_daemon.memory.working.focus import Focus, read_focuses
from keepd_daemon.memory.working.summaries import summaries_in
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.markdown import section_bodies, title_key

MAX_OTHERS = 8
MAX_CLONES = 3


def active_context(context: MemoryContext) -> Iterator[Section]:
    standing, dated = _active_lines(context.working(files.ACTIVE_CONTEXT).text)
    yield Section("Active context", Rank.FOCUS, standing, context.budget.active)
    yield Section("Active context by date, newest first", Rank.FOCUS, dated, context.budget.active)


def pending_work(context: MemoryContext) -> Iterator[Section]:
    progress = context.working(files.PROGRESS)
    doing, done, backlog = files.PROGRESS.sections
    # A merge can bring back a task that one side had finished.
    finished = {
        item_key([line]) for line in text_lines(progress.bodies.get(title_key(done), "")) if line[0] == "-"
    }
    still_open = {
        key: "\n".join(
            line for line in body.split("\n") if line[:1] != "-" or item_key([line]) not in finished
        )
        for key, body in progress.bodies.items()
    }
    items = [
        *_listed(doing, still_open),
        *_listed(backlog, still_open),
        *section_lines(progress.text, but_for=files.PROGRESS.sections),
        *_listed(done, progress.bodies, newest_first=True),
    ]
    yield Section("Progress", Rank.PENDING, items, context.budget.progress)
    if queued := queued_corrections(context.project):
        sync = typed_command(context.conversation, "memory-sync")
        line = f"{len(queued)} of the user's corrections wait to be routed at the next {sync}."
        yield Section("Corrections", Rank.PENDING, [line], 150)


def other_clones(context: MemoryContext) -> Iterator[Section]:
    """What came with a merge is somebody else's work, so it never leads."""
    lines = [
        line for found in focuses_of_other_clones(context.project)[:MAX_CLONES] for line in focus_lines(found)
    ]
    for path, document in islice(summaries_of_other_clones(context.project), 1):
        lines += labelled("Summary", text_lines(summaries_in(path, document)[-1]))
    title = "Saved in other clones of this repository: a teammate's work, or the user's elsewhere"
    yield Section(title, Rank.CHANGES, lines, context.budget.summary // 2)


def other_conversations(context: MemoryContext) -> Iterator[Section]:
    focuses = {found.owner: found.focus for found in context.focuses}
    lines = []
    for other in context.others[:MAX_OTHERS]:
        minutes = int(time.time() - other.last_event_at) // 60
        doing = focuses.get(other.owner) or digest_of(other.activity, []).goal
        line = f"- {other.id} ({other.host}, active {minutes} min ago)"
        leads = context.lead and context.lead.owner == other.owner
        lines.append(f"{line}: {marked(shorten(one_line(doing), 100))}" if doing and not leads else line)
    yield Section(
        "Other live conversations",
        Rank.PENDING,
        lines,
        500,
        len(context.others) - len(lines),
        own_labels=True,
    )


@lru_cache(maxsize=4)
def _active_lines(public: str) -> tuple[list[str], list[str]]:
    """What holds for the whole project, and the dated sections. Each conversation's own is briefed apart."""
    known = files.ACTIVE_CONTEXT.sections
    diary = read_diary(public, known)
    bodies = section_bodies(diary.rest)
    peoples = next((found for found in read_focuses(diary.rest) if not found.owner), Focus(""))
    if by_date := items_by_date([line for line in peoples.focus.split("\n") if line.strip()]):
        peoples.focus = "\n".join(by_date)
    standing = [
        *focus_lines(peoples),
        *_listed("Blockers", bodies),
        *_listed("Open Questions", bodies),
        *_listed("Recent Decisions", bodies, newest_first=True),
        *section_lines(diary.rest, but_for=known, by_date=True),
    ]
    return standing, [line for title, text in diary.dated for line in labelled(title, text_lines(text))]


def _listed(title: str, bodies: dict[str, str], newest_first: bool = False) -> list[str]:
    lines = text_lines(bodies.get(title_key(title), ""))
    return labelled(title, items_by_date(lines) or _last_list_reversed(lines) if newest_first else lines)


def _last_list_reversed(lines: list[str]) -> list[str]:
    """Item by item. Prose or a subheading above the list stays there."""
    reordered: list[str] = []
    end = len(lines)
    for index in reversed(range(end)):
        if lines[index].startswith(("-", "*")):
            reordered += lines[index:end]
            end = index
        elif not lines[index][0].isspace():
            break
    return [*lines[:end], *reordered]


def parent_project(context: MemoryContext) -> Iterator[Section]:
    if outer := context.project.superproject:
        option = f"--project {shlex.quote(str(outer.base))}"
        line = (
            "This is a submodule, and the memory of the project around it is not briefed here."
            f" `keepd brief {option}` prints it, and `keepd search` takes the same option."
        )
        yield Section("Parent project", Rank.FOCUS, [line], 500)


def conflicts(context: MemoryContext, agent: str = "") -> Iterator[Section]:
    """A subagent is told only of the files that it is briefed from."""
    yield from filter(None, [context.conflicts(in_memory=not agent)])
