"""The prompt from which another conversation, on any host, can resume the work."""

from keepd_daemon.briefing.layout import quoted
from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.conversations.state import owner_of
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.lines import text_lines
from keepd_daemon.memory.briefing.saved import LATER, saved_by, saved_by_others
from keepd_daemon.memory.working import files
from keepd_daemon.memory.working.focus import Focus
from keepd_daemon.text.condensing import shared_out
from keepd_daemon.text.markdown import title_key
from keepd_protocol.plain_text import printable

MAX_LINES = 12
SAID_BYTES = 4000


def resume_prompt(context: MemoryContext) -> str:
    owner = _subject(context)
    saved = saved_by(context, owner)
    peoples = next((found for found in context.focuses if not found.owner), Focus(""))
    focus = saved.focus if saved.focus.time else peoples
    lead = context.lead
    snapshot = lead.snapshot if lead and lead.owner == owner else None
    said = [f"- {line}" for line in context.digest_by(owner).said]
    parts = {LATER: saved.later_lines()} if saved.later and saved.lines() else {}
    parts |= {
        "Goal": text_lines(focus.focus) or text_lines(context.digest_by(owner).goal),
        "State": [*saved.summary, *saved.diverted, *text_lines(snapshot.headline[0] if snapshot else "")],
        "Done": _latest(context, files.PROGRESS, "Completed (Recent)"),
        "Remaining": [*text_lines(focus.next_steps), *_latest(context, files.PROGRESS, "In Progress")],
        "Decisions": _latest(context, files.ACTIVE_CONTEXT, "Recent Decisions"),
        "Blockers": _latest(context, files.ACTIVE_CONTEXT, "Blockers"),
        "Open questions": _latest(context, files.ACTIVE_CONTEXT, "Open Questions"),
    }
    if len(said) > 1:
        parts["What the user said, in order"] = list(shared_out(said, SAID_BYTES).values())
    parts |= saved_by_others(context, owner)
    if conflicts := context.conflicts():
        parts[conflicts.title] = conflicts.items
    sections = [
        f"## {quoted(title)}\n{quoted(marked(printable(chr(10).join(lines)))) or 'None recorded.'}"
        for title, lines in parts.items()
    ]
    introduction = (
        f"Resume the work on {context.project.base.name}. `keepd brief` gives the rest of its memory."
    )
    if owner != owner_of(context.conversation_id):
        introduction += f" The goal, state and next steps were saved by {context.name_of(owner)}."
    return "\n\n".join([quoted(introduction), *sections])


def _subject(context: MemoryContext) -> str:
    """Whose work is handed over: the caller's, unless that is a terminal which has saved none."""
    caller = owner_of(context.conversation_id)
    if context.conversation_id or saved_by(context, caller).lines():
        return caller
    owners = (found.owner for found in context.focuses if found.owner)
    return next(owners, context.lead.owner if context.lead else caller)


def _latest(context: MemoryContext, file: files.WorkingFile, title: str) -> list[str]:
    return text_lines(context.working(file).bodies.get(title_key(title), ""))[-MAX_LINES:]
