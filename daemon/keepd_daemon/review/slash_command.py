"""A `/memory-review` that the user typed: reading it, carrying it out, and showing the result.

It is read strictly, so that a remark decides nothing.
"""

import re
import shlex
from collections import Counter

from keepd_daemon.briefing.layout import quoted
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.prompts import command_arguments
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_daemon.review.service import Review
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import ACTIONS, Decision, EditReview, ListReview, ShowReview

Command = ListReview | ShowReview | EditReview | Decision

USAGE = (
    "approve ID... [--scope public|repo|team] [--overwrite] [--slug NAME], project-only ID..., defer ID...,"
    ' reject ID... [--reason "TEXT"], edit ID --body "TEXT", show ID, list [--deferred].'
    " Separate several with ;"
)
_ID = re.compile(r"[0-9a-f]{4,}|(?=.*\d)[\w.-]+", re.I)
_SWITCHES = ("overwrite", "deferred")
_OPTIONS = {
    "approve": {"scope", "slug", "overwrite", "reason"},
    "project-only": {"slug", "overwrite", "reason"},
}
MAX_SHOWN_ITEMS = 5
MAX_SHOWN_BYTES = 8000
NOT_YET = "Proposals are not facts or rules until the user approves them."


def parse_typed(arguments: str) -> list[Command]:
    """Raises KeepdError unless all of it is understood."""
    lexer = shlex.shlex(arguments, posix=True, punctuation_chars=";\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    phrases: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";\n"):
                phrases.append([])
            else:
                phrases[-1].append(word)
    except ValueError:
        raise _not_understood() from None
    return [command for words in phrases if words for command in _parse(words)] or [ListReview()]


def _parse(words: list[str]) -> list[Command]:
    verb, rest = ("list", words) if words[0].startswith("--") else (words[0].lower(), words[1:])
    ids, options = _split(rest)
    for action in ACTIONS:
        if verb == action and ids and options.keys() <= _OPTIONS.get(action, {"reason"}):
            scope, slug, reason = (options.get(name, "") for name in ("scope", "slug", "reason"))
            return [Decision(item_id, action, scope, slug, "overwrite" in options, reason) for item_id in ids]
    if verb == "list" and not ids and options.keys() <= {"deferred"}:
        return [ListReview(bool(options))]
    if verb == "show" and ids and not options:
        return [ShowReview(item_id) for item_id in ids]
    if verb == "edit" and len(ids) == 1 and options:
        return [EditReview(ids[0], fields=options)]
    raise _not_understood()


def _split(words: list[str]) -> tuple[list[str], dict[str, str]]:
    ids: list[str] = []
    options: dict[str, str] = {}
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.removeprefix("--").partition("=")
        if word.lower() in ("public", "repo", "team"):
            options["scope"] = word.lower()
        elif not word.startswith("--"):
            ids += filter(None, word.split(","))
        elif equals or name in _SWITCHES:
            options[name] = value
        elif (following := next(remaining, None)) is not None:
            options[name] = following
        else:
            raise _not_understood()
    if not all(map(_ID.fullmatch, ids)) or any(options.get(name) for name in _SWITCHES):
        raise _not_understood()
    return ids, options


def _not_understood() -> KeepdError:
    return KeepdError(
        ErrorCode.INVALID, "That is not a review command, so nothing was decided.", f"Use {USAGE}"
    )


def run_typed(review: Review, hook: HookCall, context: ReviewContext) -> None:
    try:
        commands = parse_typed(command_arguments(hook.event.prompt))
    except KeepdError as error:
        parts = [str(error)]
    else:
        parts = [part for command in commands for part in _outcome(review, hook, context, command)]
    room = min(MAX_SHOWN_BYTES, hook.room - 500) if hook.event.takes_context else MAX_SHOWN_BYTES
    shown: list[str] = []
    for part in parts:
        # An item is shown whole or not at all, since an approval applies to what was shown.
        text = (
            part if len(part.encode()) <= room else f"{part[:40].partition(chr(10))[0]}… see `keepd review`"
        )
        room -= len(text.encode()) + 2
        shown += [text] * (room >= 0)
    if not hook.event.takes_context:
        hook.reply.refusal = "\n\n".join(shown)  # the agent cannot be told, so only the user is
        return
    hook.reply.notices.append("\n\n".join(shown))
    opening = f"keepd ran the user's command, with this result. {NOT_YET}"
    hook.tell("\n".join(["<keepd-review>", opening, quoted("\n\n".join(shown)), "</keepd-review>"]))


def counted(states: Counter[str]) -> str:
    return f"{states['pending']} pending, {states['deferred']} deferred."


def _outcome(review: Review, hook: HookCall, context: ReviewContext, command: Command) -> list[str]:
    try:
        if isinstance(command, Decision):
            return [review.decide(context, [command])[0].message]
        if isinstance(command, EditReview):
            return [review.edit(context, command).text]
        if isinstance(command, ShowReview):
            return [review.item(context, command.id).text]
        items = review.items(context, ["pending", *["deferred"] * command.deferred], MAX_SHOWN_ITEMS)
        states = Counter(item.state for item in review.waiting(context))
    except KeepdError as error:
        return [str(error)]
    opening = f"{counted(states)} After {hook.host.command_prefix}memory-review, type {USAGE}"
    return [opening if states else "Nothing waits for review.", *(item.text for item in items)]
