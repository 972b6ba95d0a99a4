"""What conversations saved, each under its own name. One's focus never stands with another's summary."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.conversations.state import TERMINAL, owner_of
from keepd_daemon.memory.briefing.context import Lead, MemoryContext
from keepd_daemon.memory.briefing.lines import focus_lines, labelled, text_lines
from keepd_daemon.memory.digest import state_sections, whole_text_in_history, words_section
from keepd_daemon.memory.handoffs import mark_taken, pending_handoffs
from keepd_daemon.memory.session_files import recent_summaries
from keepd_daemon.memory.snapshots import PULLED_NOTE, Snapshot
from keepd_daemon.memory.working.focus import Focus
from keepd_daemon.memory.working.summaries import DIVERTED, is_synced, summaries_in, summary_suffix
from keepd_daemon.text.cleaning import shorten
from keepd_daemon.text.condensing import shared_out
from keepd_daemon.text.markdown import title_key

MAX_EARLIER = 5
LATER = "Said by the user after the sync, and so ahead of what it saved"
_SLIGHT_WORDS = 6
_EMPTY_FIELD = re.compile(r" \| Phase: —| \| Uncommitted: 0 files|^Next: —$")


class Saved(NamedTuple):
    focus: Focus
    summary: list[str]
    diverted: list[str]  # what its syncs could not put in the working files
    later: list[str]  # what the user said since

    def lines(self) -> list[str]:
        focus, summary = focus_lines(self.focus), "\n".join(self.summary)
        return [*focus, *([f"Summary: {summary}" if focus else summary] if summary else []), *self.diverted]

    def later_lines(self) -> list[str]:
        return [f"- {line}" for line in shared_out(self.later, 1500).values()]

    def in_time_order(self) -> list[str]:
        lines = self.lines()
        return [*labelled(LATER, self.later_lines()), *lines] if lines else []


def saved_work(context: MemoryContext) -> Iterator[Section]:
    lead, budget = context.lead, context.budget
    cap = budget.active + budget.summary
    others = list(saved_by_others(context, lead.owner if lead else ""))
    lines = saved_by(context, lead.owner).lines() if lead else []
    if lead and lead.snapshot:
        digest, whole_text = lead.snapshot.digest, _whole_text(context, lead.snapshot)
        later = digest.later if lines or others else []
        yield words_section(f"{LATER}, of {lead.label}", later, budget.total // 5, whole_text)
    if lead and lines:
        yield Section(f"Saved by {lead.label}", Rank.SAVED_WORK, lines, cap)
        cap //= 2
    if lead and lead.snapshot:
        yield from _digest_sections(context, lead, lead.snapshot, len(later))
    elif not lead and context.snapshots:
        other = context.snapshots[0]
        origin = [PULLED_NOTE] if PULLED_NOTE in other.details else []
        yield Section("Latest snapshot, from another branch", Rank.CHANGES, [*origin, *_headline(other)], 100)
    for title, lines in others:
        yield Section(title, Rank.SAVED_WORK, lines, cap)
        cap = min(cap, budget.summary)


def earlier_conversations(context: MemoryContext) -> Iterator[Section]:
    """A line for each on this branch that has no other place in the briefing."""
    if not context.lead or context.lead.resumed:
        return
    placed = {"", context.lead.owner, *(other.owner for other in context.others)}
    earlier = [found for found in context.on_branch if found.owner not in placed and found.digest.said]
    lines = [
        f"- {found.owner} ({found.path.name[:10]}): {shorten(found.digest.goal, 120)}"
        for found in earlier[:MAX_EARLIER]
        if found != context.predecessor
    ]
    yield Section("Other conversations on this branch, the latest first", Rank.PENDING, lines, 300)


def _digest_sections(context: MemoryContext, lead: Lead, snapshot: Snapshot, told: int) -> Iterator[Section]:
    """The last `told` requests stand above the sync."""
    digest, budget = snapshot.digest, context.budget
    if before := context.predecessor:
        title = f"What the user said before, of {context.name_of(before.owner)}"
        yield words_section(title, before.digest.said, budget.total // 5, _whole_text(context, before))
    words, title = digest.said[: len(digest.said) - told], f"What the user said, in order, of {lead.label}"
    yield words_section(title, words, budget.total * 3 // 8, _whole_text(context, snapshot))
    title = f"Snapshot {context.project.display(snapshot.path)}, of {lead.label}"
    own = lead.owner == owner_of(context.conversation_id)
    yield from state_sections(title, _headline(snapshot), digest, budget.summary * 3 // 5, has_summary=own)


def _headline(snapshot: Snapshot) -> list[str]:
    return text_lines("\n".join(_EMPTY_FIELD.sub("", line) for line in snapshot.headline))


def _whole_text(context: MemoryContext, snapshot: Snapshot) -> str:
    if context.settings.history and context.registry.peek(snapshot.owner):
        return whole_text_in_history(snapshot.owner)
    return f"{context.project.display(snapshot.path)} has more."


def saved_by(context: MemoryContext, owner: str) -> Saved:
    if not owner:
        return Saved(Focus(""), [], [], [])
    focus = next((found for found in context.focuses if found.owner == owner), Focus(owner))
    summaries: list[str] = []  # the latest first
    diverted: list[str] = []
    for path, document in islice(recent_summaries(context.project, summary_suffix(owner)), MAX_EARLIER):
        if not summaries:
            diverted += labelled(DIVERTED, text_lines(document.bodies.get(title_key(DIVERTED), "")))
        summaries += filter(text_lines, summaries_in(path, document)[::-1])
        if not all(map(_is_slight, summaries)):
            break
    summary = text_lines("".join(summaries[:1]))
    full = next((text for text in summaries if not _is_slight(text)), "")
    if full and _is_slight(summaries[0]):  # a closing "Finished." does not replace the account of the work
        summary = [*text_lines(full), f"Later: {' '.join(summary)}"]
    return Saved(focus, summary, diverted, context.digest_by(owner).later)


def _is_slight(summary: str) -> bool:
    return len(summary.split()) < _SLIGHT_WORDS and len(summary) < 10 * _SLIGHT_WORDS


def saved_by_others(context: MemoryContext, first: str) -> Iterator[tuple[str, list[str]]]:
    """The titles and lines that follow the work of `first`.

    That is the latest focus if it has none, the terminal's, which is for all, and the latest summary.
    A conversation that resumes is spared what live ones are at work on.
    """
    own = saved_by(context, first)
    resumed = bool(context.lead and context.lead.resumed)
    busy = {other.owner for other in context.others} if resumed else set()
    free = {found.owner: found for found in context.focuses if found.owner not in ("", *busy)}
    leading = free.get(first) or free.get(context.cleared_owner) or next(iter(free.values()), None)
    owners = [leading.owner] if leading else []
    if leading and TERMINAL in free and free[TERMINAL].time >= leading.time:
        owners.append(TERMINAL)
    for owner in dict.fromkeys(owners):
        if owner != first:
            yield f"Saved by {context.name_of(owner)}", saved_by(context, owner).in_time_order()
    suffix = summary_suffix(TERMINAL) if resumed and own.lines() else ""
    spared = tuple(map(summary_suffix, busy))
    for path, document in recent_summaries(context.project, suffix):
        if path.name.endswith(spared) or not (summary := text_lines(summaries_in(path, document)[-1])):
            continue
        author = context.author_of(path) if is_synced(path) else None
        if author is None:
            yield f"The latest summary in this project, from {path.name}", ["\n".join(summary)]
        elif not author or author not in (first, *owners):
            saved = saved_by(context, author)._replace(focus=Focus(author))
            yield f"Saved by {context.name_of(author)}", saved.in_time_order() or ["\n".join(summary)]
        break


def handoff(context: MemoryContext) -> Iterator[Section]:
    """The one left for this conversation, else, unless it resumes, the latest not needed elsewhere."""
    project, conversation = context.project, context.conversation
    follows = context.registry.peek(conversation.follows) if conversation and conversation.follows else None
    own = {found.owner for found in (conversation, follows) if found}
    pending = pending_handoffs(project, context.settings.handoff_ttl)
    offered = [handoff for handoff in pending if handoff.owner in own]
    if not (context.lead and context.lead.resumed):
        apart = {other.owner for other in context.others if other.worktree != str(project.worktree)}
        offered += [handoff for handoff in pending if handoff.owner not in apart]
    for handoff in offered[:1]:
        context.on_delivery.append(partial(mark_taken, handoff=handoff, project=project))
        lines = [line.removeprefix("## ") for line in text_lines(handoff.text)]
        yield Section(
            f"Handoff from {context.name_of(handoff.owner)}",
            Rank.SAVED_WORK,
            lines,
            context.budget.summary,
        )
