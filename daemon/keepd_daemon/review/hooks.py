"""The inbox in a conversation: taking proposals from replies, and saying what waits."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section, quoted
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.prompts import own_command, typed_command
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.hosts.events import Event, EventKind
from keepd_daemon.memory.corrections import queued_corrections
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.project import Project
from keepd_daemon.review.checks import overheard
from keepd_daemon.review.inbox import read_inbox
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_daemon.review.service import Review
from keepd_daemon.review.slash_command import NOT_YET, counted, run_typed
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.proposals import find_proposals
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Offered

MAX_BLOCKS_IN_A_REPLY = 20
MAX_HANDED_OVER = 10
MAX_RETRO_LINES = 20

_END_OF_RUN = re.compile(r"\s*/kon:(summarize|finish|retro)(?![\w-])", re.I)


def review_context(
    registry: Registry, project: Project, config: Config, channel: str, conversation: str | None
) -> ReviewContext:
    def transcript_of(conversation_id: str) -> str:
        found = registry.peek(conversation_id)
        return found.transcript if found else ""

    return ReviewContext(project, config, channel, conversation, transcript_of)


class Reviewer:
    def __init__(self, review: Review, registry: Registry) -> None:
        self._review = review
        self._registry = registry
        # By conversation, until its next event: lines for the user, and notes for the agent.
        self._for_user: dict[str, list[str]] = {}
        self._for_agent: dict[str, list[str]] = {}

    def react(self, hook: HookCall) -> None:
        event, conversation = hook.event, hook.conversation.id
        if event.kind in (EventKind.STOP, EventKind.SUBAGENT_STOP):
            self._collect(hook)
        elif _is_typed(event):
            self._prepare_retro(hook)
        if not hook.time_left:
            return  # nobody listens, so the notes wait for the next event
        if event.kind in (EventKind.PROMPT, EventKind.TOOL) and event.takes_context and not event.agent_id:
            for note in self._for_agent.pop(conversation, []):
                hook.tell(f"<keepd-note>{quoted(note)}</keepd-note>")
        if event.kind is not EventKind.BEFORE_TOOL:
            # Not through `notify`: even a user who asked for quiet must hear that something waits.
            hook.reply.notices += self._for_user.pop(conversation, [])

    def run_typed_command(self, hook: HookCall) -> None:
        """Carry out a `/memory-review` that the user typed."""
        if _is_typed(hook.event) and own_command(hook.event.prompt) == "memory-review":
            run_typed(self._review, hook, self._context(hook, "prompt"))

    def announce(self, conversation: str | None, offers: list[Offered]) -> None:
        """Have the user told at the conversation's next event, whatever the agent says."""
        found = self._registry.peek(conversation) if conversation else None
        review = typed_command(found, "memory-review")
        lines = [
            offer.message if offer.outcome == "incomplete" else f"keepd: {offer.message}. See {review}."
            for offer in offers
            if offer.outcome != "duplicate"
        ]
        if lines and found:
            self._for_user.setdefault(found.id, []).extend(lines)

    def count_waiting(self, context: BriefingContext) -> Iterator[Section]:
        """A briefing says how many wait, and never what they claim."""
        reviewer = review_context(
            self._registry, context.project, context.config, "hook", context.conversation_id
        )
        states = Counter(item.state for item in self._review.waiting(reviewer))
        if states["pending"] and context.settings.suggest_memories:
            review = typed_command(context.conversation, "memory-review")
            line = f"{counted(states)} The user decides with {review}."
            yield Section("Proposals waiting for review", Rank.PENDING, [line], 150)

    def handed_over(self, context: ReviewContext) -> str:
        """A handoff's section on what waits: its true state, and its evidence as it stands."""
        total = len(self._review.waiting(context))
        if not total:
            return ""
        lines = [f"{NOT_YET} `keepd review list --deferred` shows all {total}."]
        for item in self._review.items(context, ["pending", "deferred"], MAX_HANDED_OVER):
            quotation = f' Source {item.source}: "{shorten(one_line(item.excerpt), 300)}".' * bool(
                item.excerpt
            )
            lines.append(
                f"- {item.state}, not approved ({item.kind} {item.id}): {item.title}:"
                f" {shorten(one_line(item.claim), 300)}{quotation} Evidence: {item.evidence}."
            )
        return "\n\n## Waiting for review\n" + quoted("\n".join(lines))

    def _collect(self, hook: HookCall) -> None:
        conversation = hook.conversation.id
        context = self._context(hook, "hook")
        for proposal in find_proposals(hook.event.reply)[:MAX_BLOCKS_IN_A_REPLY]:
            try:
                offers = self._review.propose(context, [overheard(proposal)])
            except KeepdError as error:
                hook.reply.notices.append(f"keepd could not keep a proposal. {error}")
                continue
            self.announce(conversation, offers)
            if hook.event.kind is EventKind.SUBAGENT_STOP and offers[0].outcome in ("added", "flawed"):
                note = f"A subagent proposed a memory, {offers[0].id}. Before your next step, tell the user"
                self._for_agent.setdefault(conversation, []).append(f"{note} that it waits. {NOT_YET}")

    def _prepare_retro(self, hook: HookCall) -> None:
        prompt, name = hook.event.prompt, own_command(hook.event.prompt)
        ending = _END_OF_RUN.match(prompt)
        wanted = ending and (hook.settings.suggest_memories or ending[1].lower() == "retro")
        if name == "memory-retro" or (wanted and "skip retro" not in prompt.lower()):
            hook.tell(self._retro_note(self._context(hook, "prompt"), afterwards=name != "memory-retro"))

    def _context(self, hook: HookCall, channel: str) -> ReviewContext:
        return review_context(self._registry, hook.project, hook.config, channel, hook.conversation.id)

    def _retro_note(self, context: ReviewContext, afterwards: bool) -> str:
        corrections = queued_corrections(context.project)[-MAX_RETRO_LINES:]
        known = [
            f"- {item.title} ({item.state})" for item in self._review.waiting(context)[-MAX_RETRO_LINES:]
        ]
        with contextlib.suppress(KeepdError):  # `status` names the file
            decided = read_inbox(context.project).final[-MAX_RETRO_LINES:]
            known += [f"- {record.title} ({record.action})" for record in decided]
        lines = [
            *["When this command is done, go on with the memory-retro skill."] * afterwards,
            "Queued corrections, each a possible source:" if corrections else "No corrections are queued.",
            *(f"- correction:{queued.id} {queued.text}" for queued in corrections),
            *["Do not propose these again without new evidence:"] * bool(known),
            *(shorten(line, 120) for line in known),
        ]
        return "\n".join(["<keepd-retro>", quoted("\n".join(lines)), "</keepd-retro>"])


def _is_typed(event: Event) -> bool:
    return event.kind is EventKind.PROMPT and not (event.from_host or event.agent_id)
