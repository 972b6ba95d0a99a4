"""Saving working memory."""

import contextlib
from typing import Literal

import msgspec
from msgspec import Struct

from keepd.mcp.loose.piecemeal import REFUSALS, sync_piecemeal
from keepd.mcp.tool import Session, Tool
from keepd_protocol.context import Handoff, Reflect, Retrospective, Sync, Synced, Update
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import Add, Show
from keepd_protocol.upkeep import Edit, Retract


class SyncArguments(Update, kw_only=True):
    conversation: str | None = None
    handoff: bool = False


class AddArguments(Struct):
    kind: Literal["fact", "decision", "gotcha", "note"]
    title: str
    body: str
    agent: str = ""
    supersedes: str = ""
    category: str = ""
    audience: Literal["me", "team"] | None = msgspec.field(default=None, name="for")


class CorrectArguments(Struct):
    id: str
    reason: str
    title: str = ""
    body: str = ""
    retract: bool = False


class ReflectArguments(Struct):
    retrospective: Retrospective | None = None


def _sync(session: Session, arguments: SyncArguments) -> str:
    conversation = arguments.conversation or session.conversation
    update = Update(**{field: getattr(arguments, field) for field in Update.__struct_fields__})
    has_parts, prompt = update != Update(), ""

    def send(part: Update) -> Synced:
        nonlocal prompt
        if not arguments.handoff:
            return session.call(Sync(conversation, part))
        handoff = session.call(Handoff(conversation, part))
        prompt = f"\nResume prompt:\n{handoff.prompt}"
        return handoff.synced

    try:
        synced = send(update)
    except KeepdError as error:
        if error.code not in REFUSALS:
            raise
        synced, has_parts = sync_piecemeal(send, update, session.ignored)
    if session.ignored and not has_parts and not prompt:
        said = ["Nothing of what you sent was saved.", *["The block is lifted."] * bool(synced.released)]
        raise KeepdError(ErrorCode.INVALID, " ".join([*said, *synced.warnings]), "Send it again.")
    return _describe(synced, session) + prompt


def _describe(synced: Synced, session: Session) -> str:
    if not synced.saved:
        raise KeepdError(ErrorCode.WRITE_FAILED, " ".join(synced.warnings), "Tell the user.")
    saved = "Saved, except for what was ignored." if session.ignored else "Saved."
    lines = [saved + " The block is lifted." * bool(synced.released), *synced.warnings]
    lines += filter(None, [synced.seen_by])
    if synced.corrections:
        lines.append("Queued corrections, to go through only if the user asked for this sync:")
        lines += [f"- {queued.id} ({queued.kind}): {queued.text}" for queued in synced.corrections]
    if synced.pending_review:
        lines.append(f"Tell the user that proposals wait for `keepd review`: {synced.pending_review}.")
    if synced.reflect:
        lines.append("Corrections were handled: go on with the memory-reflect skill.")
    return "\n".join(lines)


def _add(session: Session, arguments: AddArguments) -> str:
    fields = msgspec.structs.asdict(arguments)
    fields["audience"] = arguments.audience or ""
    added = session.call(Add(**fields))
    done = f"{'Added' if added.created else 'Already had'} {added.kind} {added.id}."
    lines = [f"{done} {added.seen_by} {added.warning}".strip()]
    for match in added.matches:
        lines.append(
            f"It may {'contradict' if match.contradicts else 'repeat'} {match.kind} {match.id}: {match.title}"
        )
    if added.matches:
        lines.append("If it replaces that, call add again with supersedes set to that id.")
    return "\n".join(lines)


def _correct(session: Session, arguments: CorrectArguments) -> str:
    if arguments.retract == bool(arguments.title or arguments.body):
        raise KeepdError(ErrorCode.INVALID, "Nothing was changed.", "Give either the new text, or retract.")
    version = session.get_version(arguments.id)
    if arguments.retract:
        return session.call(Retract(arguments.id, arguments.reason, version)).message
    title, body = arguments.title or None, arguments.body or None
    edited = session.call(Edit(arguments.id, title, body, reason=arguments.reason, version=version))
    if edited.state == "edited":
        with contextlib.suppress(KeepdError):  # the new text may be wholly private
            session.record_version(session.call(Show(edited.id)), arguments.id)
    return edited.message


def _reflect(session: Session, arguments: ReflectArguments) -> str:
    if session.ignored and arguments.retrospective is None:
        raise KeepdError(ErrorCode.INVALID, "Nothing was saved.", "For the evidence, give no arguments.")
    reflection = session.call(Reflect(session.conversation, arguments.retrospective))
    if reflection.saved:
        return "\n".join([f"Saved in {reflection.saved}.", *reflection.warnings])
    return msgspec.json.encode(reflection).decode()


TOOLS = [
    Tool(
        "sync",
        "Save working memory before context is lost; lifts keepd's block. Give the conversation id from the"
        " briefing or sync request. focus and next_steps replace this conversation's own; the rest is added"
        " once. resolved removes questions and blockers; dropped, abandoned tasks and decisions. decisions:"
        " passing choices in this task (lasting ones go to add). adrs: architecture only. notes.file:"
        " product-context, patterns, glossary (text 'term: meaning') or friction. handoff also returns a"
        " resume prompt.",
        SyncArguments,
        _sync,
    ),
    Tool(
        "add",
        "Record a discovery (fact), a lasting choice with trade-offs (decision) or a trap (gotcha), once"
        " the outcome is known. The usual way to save; the user's rules go to propose. A note goes to"
        " `agent`'s scratchpad. supersedes: id of the entry it replaces. for: me keeps it out of git (the"
        " user's own setup or taste). No credentials.",
        AddArguments,
        _add,
    ),
    Tool(
        "correct",
        "Fix an entry that is wrong (body replaces all its text), or retract it. The user can undo it.",
        CorrectArguments,
        _correct,
    ),
    Tool(
        "reflect",
        "Get the evidence and depth for a retrospective, or save one.",
        ReflectArguments,
        _reflect,
    ),
]
