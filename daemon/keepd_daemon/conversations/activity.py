"""Gathering what a conversation has done, for its digest.

Hooks and the transcript report the same things, the transcript later, so each update can be repeated.
Lists are replaced and never changed, since a snapshot may be reading them.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from keepd_daemon.conversations import commands_run
from keepd_daemon.conversations.prompts import is_filler, is_users_request
from keepd_daemon.conversations.state import Activity, Conversation, LastSync
from keepd_daemon.disk.paths import is_within
from keepd_daemon.hosts.events import AgentReply, Commit, Plan, Remark, Summary, ToolCall, UserRequest
from keepd_daemon.hosts.transcripts.commands import trimmed
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import Content
from keepd_daemon.text.cleaning import captured, one_line, shorten
from keepd_daemon.text.condensing import condensed, shared_out
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.proposals import without_proposals
from keepd_daemon.text.wording import item_gist
from keepd_protocol.context import Update

MAX_FILES = 30
MAX_TASKS = 30
MAX_COMMITS = 15
MAX_KEYS = 600
READ_CHARACTERS = 20_000
OPENING_CHARACTERS = 4000
REQUEST_CHARACTERS = 2000
ALL_REQUESTS_CHARACTERS = 24_000
PLAN_CHARACTERS = 2500
REPLY_CHARACTERS = 1200
LINE_CHARACTERS = 200
TERSE_CHARACTERS = 20

# Hosts' summaries tell what was done first, and what is left last.
_PENDING_HEADING = re.compile(
    r"^[\W\d]{0,12}(?:pending|current work|remaining|(?:optional )?next steps?|task_state|current_plan)\b",
    re.I | re.M,
)
_AFTER_SUMMARY = re.compile(
    r"</summary>|</state_snapshot>|If you need specific details|(?:Please c|C)ontinue the conv"
)
_MARKUP = re.compile(r"^```.*?(?:^```|\Z)|^#+ |\*\*", re.M | re.S)


def note_activity(conversation: Conversation, fact: Content, is_new: bool = False) -> None:
    if conversation.off_record and isinstance(fact, Summary):
        return  # it may retell what was said during a pause, or was erased
    before = replace(conversation.activity)
    note(conversation.activity, fact, conversation.worktree, is_new)
    conversation.unsaved_work |= conversation.activity != before


def activity_of(contents: Iterable[Content], worktree: str) -> Activity:
    """Of a whole conversation, told once and in order."""
    activity = Activity()
    reply = None
    for content in contents:
        if isinstance(content, AgentReply):
            reply = content  # only a turn's last is worth masking
            continue
        if reply and isinstance(content, UserRequest):
            note(activity, reply, worktree, is_new=True)
        note(activity, content, worktree, is_new=True)
    if reply:
        note(activity, reply, worktree, is_new=True)
    return activity


def note(activity: Activity, fact: Content, worktree: str, is_new: bool) -> None:
    """`is_new` if it has just happened, and is not being told again."""
    match fact:
        case UserRequest(text) if is_users_request(text):
            _note_words(activity, "", text, is_new)
        case Remark(text, "interjection") if is_users_request(text):
            _note_words(activity, "", text, is_new)
        case Remark(text, "refusal", tool):
            _note_words(activity, f"(refused {_line(tool)}) ", text, is_new)
        case Remark(text, "answer", question):
            _note_words(activity, "", f"{public_text(text)} (asked: {_line(question)})", is_new)
        case Plan(text, "opening"):
            _note_words(activity, "(the plan to carry out) ", text, is_new)
        case Plan(text, status):
            activity.plan = f"({status}) {_prose(text, PLAN_CHARACTERS)}"
        case Summary(text, False):
            activity.pending = _pending_in(text)
        case AgentReply(text):
            activity.last_reply = _prose(without_proposals(text), REPLY_CHARACTERS) or activity.last_reply
        case Commit(sha, subject):
            activity.commits = _with_last(activity.commits, _line(f"{sha[:9]} {subject}"), MAX_COMMITS)
            commands_run.note_commit(activity)
        case ToolCall():
            _note_tool(activity, trimmed(fact), worktree)


def note_sync(activity: Activity, update: Update, own: bool) -> None:
    """The user's words stay marked as later until the focus and steps saved before them are replaced."""
    last = activity.sync
    parts = {"focus": bool(update.focus), "next_steps": update.next_steps is not None}
    given = frozenset(name for name, is_given in parts.items() if is_given and own)
    texts = [update.focus, *(update.next_steps or ()), *update.decisions, *update.blockers, *update.questions]
    texts += [*update.in_progress, *update.backlog, *(f"[x] {text}" for text in update.done)]
    keys = [line_key(line) for text in texts for line in public_text(text).split("\n") if own]
    lines = list(dict.fromkeys([*last.lines, *keys]))[-MAX_KEYS:]
    activity.sync = LastSync(True, last.parts | given, lines)
    if last.parts <= given:
        activity.later = 0


def line_key(line: str) -> str:
    return content_id(item_gist(line))[:8]


def _note_words(activity: Activity, label: str, said: str, is_new: bool) -> None:
    text = one_line(captured(without_injected(said), READ_CHARACTERS))
    key = content_id(label, text)[:8]
    if not text or (key in activity.heard and not is_new):
        return
    requests, later = activity.requests, activity.later
    known = key in activity.heard
    activity.heard = _with_last(activity.heard, key, MAX_KEYS)
    activity.latest_request = shorten(text, 500)
    # A host may hand its hook more than its transcript files under the user's name.
    wrapped = len(text) >= 40 and "".join(requests[-1:]).find(text[:200]) > 0
    if requests and (wrapped or (is_filler(text) and not label)):
        return
    line = label + condensed(text, REQUEST_CHARACTERS if requests else OPENING_CHARACTERS)
    if not (label or known) and len(text) <= TERSE_CHARACTERS:
        line += _asked(activity.last_reply)
    if known and requests and requests[-1][:200] == line[:200] and (later or not activity.sync.happened):
        return
    if line in requests[1:]:  # said again, it is the latest again
        later -= requests.index(line, 1) >= len(requests) - later
        requests = [requests[0], *(request for request in requests[1:] if request != line)]
    activity.requests, activity.later = [*requests, line], later + activity.sync.happened
    if sum(map(len, activity.requests)) > ALL_REQUESTS_CHARACTERS:
        _make_room(activity)


def _asked(reply: str) -> str:
    """An answer such as "the second" says nothing without its question."""
    end = reply.rfind("?", -LINE_CHARACTERS) + 1
    start = reply.find(" ", end - LINE_CHARACTERS) if end > LINE_CHARACTERS else 0
    return f" (asked: {'…' * (start > 0)}{reply[max(0, start) : end]})" if end else ""


def _make_room(activity: Activity) -> None:
    count = len(activity.requests)
    kept = shared_out(activity.requests, ALL_REQUESTS_CHARACTERS * 5 // 6)
    activity.later = sum(index >= count - activity.later for index in kept)
    activity.requests, activity.dropped = list(kept.values()), activity.dropped + count - len(kept)


def _note_tool(activity: Activity, call: ToolCall, worktree: str) -> None:
    if call.action == "execute":
        commands_run.note_command(activity, call, worktree)
    if call.failed:
        return
    for path in call.files:
        name = _line(path[len(worktree) + 1 :] if worktree and is_within(path, worktree) else path)
        activity.files = _with_last(activity.files, name, MAX_FILES)
    tasks = {} if call.replaces_tasks else dict(activity.tasks)
    for task in call.tasks[: 10 * MAX_TASKS]:
        key = re.sub(r"\W", "", task.id[:40])
        if not task.open:
            tasks.pop(key, None)
        elif text := _line(task.text):
            tasks[key] = text
    activity.tasks = dict(list(tasks.items())[-MAX_TASKS:])


def _pending_in(summary: str) -> str:
    text = captured(summary, 5 * READ_CHARACTERS)
    heading = _PENDING_HEADING.search(text, max(0, text.find("Summary:")))
    return _prose(_AFTER_SUMMARY.split(text[heading.start() if heading else 0 :])[0], PLAN_CHARACTERS)


def _prose(text: str, limit: int) -> str:
    return condensed(one_line(_MARKUP.sub("", captured(text, 4 * limit))), limit)


def _line(text: str) -> str:
    return one_line(captured(text, LINE_CHARACTERS))


def _with_last[T](items: list[T], item: T, count: int) -> list[T]:
    return [*(other for other in items if other != item), item][-count:]
