"""From a hook's bytes to its reply: find the conversation, bring it up to date, and run the reactions."""

import logging
import time
from collections.abc import Sequence
from functools import partial

import msgspec

from keepd_daemon.conversations import metering, tracking
from keepd_daemon.conversations.hook_call import HookCall, Reaction
from keepd_daemon.conversations.lookup import new_conversation, project_of
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.hosts.events import CONVERSATION_ID, EventKind
from keepd_daemon.hosts.host import Malformed
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.pause import is_paused, record_paused_prompt, record_paused_subagent
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.repo_folder import is_registered, register_project
from keepd_daemon.projects.repository import HOOK_WAIT
from keepd_daemon.text.credentials.own_patterns import masking_also
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hook import HookHeader
from keepd_protocol.hosts import LIMIT_VARIABLES

# A start does not queue behind long writes. If a crash loses its state, the briefing comes once more.
FIRST_SAVE_SECONDS = 0.02

_KEPT_VARIABLES = ("KEEPD_GUARD", "KON_DATA_DIR", *LIMIT_VARIABLES)
_TURN_OPENING_KINDS = (EventKind.PROMPT, EventKind.SUBAGENT_START)

log = logging.getLogger(__name__)


class HookRunner:
    def __init__(
        self,
        conversations: Conversations,
        writer: Writer,
        reactions: Sequence[Reaction],
        commands: Sequence[Reaction],
        observers: Sequence[Reaction],
    ) -> None:
        self._conversations = conversations
        self._registry = conversations.registry
        self._writer = writer
        self._reactions = reactions  # in order, until one refuses the prompt; not during a pause
        self._commands = commands  # these carry out what the user types, so they run during a pause too
        self._observers = observers  # these see every event once its reply is settled, and leave it as it is

    def answer(self, header: HookHeader, payload: bytes) -> bytes:
        host = HOSTS.get(header.host)
        if host is None:
            raise KeepdError(ErrorCode.INVALID, f"There is no host called {header.host[:40]!r}.")
        try:
            event = host.parse(payload, header.caller)
        except Malformed as malformed:
            return malformed.output
        except ValueError:
            raise KeepdError(ErrorCode.BAD_REQUEST, f"A payload from {host.title} is malformed.") from None
        if event is None or not CONVERSATION_ID.fullmatch(event.conversation):
            return b""
        project = project_of(self._conversations.home, self._registry, event, header.caller)
        self._conversations.follow_move(project)
        config = load_config(project, HOOK_WAIT)
        begin = partial(new_conversation, self._registry, host.name, event, project)
        is_new = self._registry.peek(event.conversation) is None
        with (
            masking_also(lambda: config.settings.secret_patterns),
            self._registry.hold(event.conversation, begin) as conversation,
        ):
            assert conversation is not None
            hook = HookCall(header, host, event, project, config, conversation, self._writer)
            promises = _promises(conversation)
            self._handle(hook)
            if event.final:
                metering.start_over(conversation)
                conversation.meter.used = None
            save = partial(self._save, project, conversation.id)
            if is_new and event.kind is EventKind.START:
                self._registry.checkpoint(conversation.id)
                hook.commit(save, FIRST_SAVE_SECONDS)
            elif conversation.in_paused_turn and event.kind in _TURN_OPENING_KINDS:
                self._registry.checkpoint(conversation.id)
                hook.commit(partial(_save_paused_turn, hook, save))
            elif is_new or _promises(conversation) != promises:
                self._registry.checkpoint(conversation.id)
                hook.commit(save)
            _run(self._observers, hook)
            ceiling = b"\0%d" % hook.level.ceiling if header.wants_ceiling else b""
        return host.render(event, hook.reply) + ceiling

    def _save(self, project: Project, conversation_id: str, transaction: Transaction) -> None:
        if project.enabled and not is_registered(project):
            register_project(transaction, project)
        self._registry.save(transaction, conversation_id)

    def _handle(self, hook: HookCall) -> None:
        event, conversation, project = hook.event, hook.conversation, hook.project
        tracking.note_pauses(conversation, project)
        conversation.last_event_at = time.time()
        if conversation.project_id == project.id:
            conversation.follow_move(str(project.base))
        elif conversation.project_id:
            conversation.former_projects |= {conversation.project_id: conversation.project}
        conversation.project_id = project.id
        conversation.project, conversation.worktree = str(project.base), str(project.worktree)
        conversation.env = {
            name: value for name, value in project.caller.env.items() if name in _KEPT_VARIABLES
        }
        conversation.ended = event.kind is EventKind.END
        conversation.cleared = conversation.ended and event.source == "clear"
        if event.kind is EventKind.BEFORE_TOOL and event.tool and event.tool.id:
            self._conversations.remember_call(event.tool.id, conversation.id)
        paused = is_paused(project)
        if event.kind is EventKind.PROMPT and not (event.from_host or event.agent_id):
            conversation.in_paused_turn = paused
        tracking.track(conversation, event, hook.settings, capturing=project.enabled and not paused)
        self._conversations.lessons.exchange(conversation)
        if paused:
            if event.kind is EventKind.START:
                hook.notify("keepd is paused. `keepd resume` switches it back on.")
            _run(self._commands, hook)
            return
        if conversation.in_paused_turn:
            hook.event = msgspec.structs.replace(event, reply="", tool=None)
        if event.tentative and (hook.level.used or 0) < hook.level.host_limit:
            return
        _run([*self._reactions, *self._commands], hook, until_refused=True)


def _save_paused_turn(hook: HookCall, save_conversation: Plan[object], transaction: Transaction) -> None:
    save_conversation(transaction)
    if hook.event.kind is EventKind.PROMPT:
        record_paused_prompt(transaction, hook.project, hook.event.prompt)
    elif hook.event.agent_id and not is_paused(hook.project):
        record_paused_subagent(transaction, hook.project, hook.event.agent_id)


def _run(reactions: Sequence[Reaction], hook: HookCall, until_refused: bool = False) -> None:
    """A fault in one reaction costs only that one."""
    for react in reactions:
        if until_refused and hook.reply.refusal:
            return
        try:
            react(hook)
        except KeepdError as error:
            log.warning("A reaction to %s failed: %s", hook.event.name, error.message)
        except Exception:
            log.exception("A reaction to %s failed", hook.event.name)


def _promises(conversation: Conversation) -> tuple[object, ...]:
    """What must survive a crash, since the transcript cannot tell it again."""
    meter = conversation.meter
    limits = (meter.reported_window, meter.learned_limit, meter.point_disproved)
    return (
        msgspec.structs.astuple(conversation.cycle),
        conversation.briefed,
        conversation.ended,
        conversation.in_paused_turn,
        conversation.env,
        limits,
    )
