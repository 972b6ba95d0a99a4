"""Telling an agent that an earlier conversation met the same error, and got past it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.briefing.lookalikes import marked
from keepd_daemon.conversations.commands_run import acting_steps, repeats
from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.history import finding
from keepd_daemon.history.archive import Row, file_name
from keepd_daemon.history.catalog import Record
from keepd_daemon.history.service import History
from keepd_daemon.hosts.events import EventKind
from keepd_daemon.hosts.transcripts.errors import causes, telling_end
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import timestamp_of
from keepd_daemon.text.entry import content_id
from keepd_protocol.history import Among
from keepd_protocol.plain_text import without_tags

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

CONVERSATIONS_READ = 4
TURNS_TO_GET_PAST = 2
LEAST_WORDS = 4
MAX_NAMED = 3

# What differs between two meetings with one error: folders, lines, addresses, times and durations.
_INCIDENTAL = re.compile(
    r"(?<![\w.])/(?:[\w.@+-]+/)+|(?<=\w):\d+|\bline \d+|\b0x[0-9a-f]+|\b[\d.]+m?s\b|\b\d{4,}\b"
)
# These say that something failed, and not why.
_VERDICT = re.compile(
    r"^\W*(?:exit|fail(?:ed)?[:\s]+\S*(?:[/.]|test)|\d+ \w+|found \d+|make(?:\[\d\])?: \*|traceback"
    r"|npm (?:err\W+|error )(?:a complete|code|lifecycle)|command (?:failed|timed out|exited))"
    r"|\b(?:task failed|\d+ (?:failed|errors?|issues?)|exit (?:code|status)|build failed)\b"
)


def tell_if_known(history: History, hook: HookCall) -> None:
    call, settings = hook.event.tool, hook.settings
    if not (hook.event.kind is EventKind.TOOL and call and call.failed and call.action == "execute"):
        return
    if not (settings.history and settings.edit_recall and hook.room > 0 and acting_steps(call.command)):
        return
    wanted = _reasons(telling_end(call.error))
    key = f"{hook.event.agent_id}{content_id('error', *wanted[:1])}"
    if wanted and key not in hook.conversation.told:
        note = history.if_ready(partial(_note, hook, wanted[0]))
        if note and hook.tell(note):
            hook.conversation.told.add(key)


def _reasons(error: str) -> list[str]:
    """The lines that tell this error from others, in a form that is equal whenever it is met."""
    lines = (_INCIDENTAL.sub(" ", line.lower()) for line in causes(error) or error.split("\n")[-1:])
    plain = (
        " ".join(re.findall(r"\w+", line.removeprefix("e "))) for line in lines if not _VERDICT.search(line)
    )
    return [line for line in plain if len(re.findall(r"[^\W\d]{2,}", line)) >= LEAST_WORDS]


def _note(hook: HookCall, reason: str, cache: Cache) -> str:
    selection = finding.Selection(cache.catalog, hook.project, Among())
    for hit in finding.search(cache, selection, reason, CONVERSATIONS_READ):
        for record in cache.catalog.records("listed = 1 AND number = ?", hit.conversation):
            name = record.header.conversation
            if name != hook.conversation.id:
                rows = list(cache.rows(record, file_name(name), hit.turn, hit.turn + TURNS_TO_GET_PAST))
                if way := _way_past(reason, rows):
                    return _worded(record, way)
    return ""


def _way_past(reason: str, rows: Sequence[Row]) -> Sequence[Row]:
    """From the last time that a command failed so, to the time that it passed."""
    failed_at = None
    for index, row in ((index, row) for index, row in enumerate(rows) if row.kind == "command"):
        if row.failed:
            failed_at = index if reason in _reasons(row.error) else failed_at
        elif failed_at is not None and repeats(row.text, acting_steps(row.text), rows[failed_at].text):
            return rows[failed_at : index + 1]
    return ()


def _worded(record: Record, way: Sequence[Row]) -> str:
    first, *between, last = way
    ran = [row.text for row in between if row.kind == "command" and not row.failed]
    remedies = [command for command in ran if not all(step.is_check for step in acting_steps(command))]
    files = list(dict.fromkeys(file for row in between if row.kind != "read" for file in row.files))
    done = [f"changed {', '.join(files[:MAX_NAMED])}"] * bool(files)
    done += [f"ran `{shorten(command, 80)}`" for command in remedies[-MAX_NAMED:]]
    story = f"it {', '.join(done)}, and then" if done else "then"
    told = without_tags(marked(one_line(f"{story} `{shorten(last.text, 120)}` passed.")))
    where = f"{without_tags(one_line(record.header.conversation))} --turn {first.turn}"
    where += f" --around {last.turn - first.turn}" * (last.turn > first.turn)
    return (
        f"<keepd-recall>An earlier conversation met this error on {timestamp_of(first.time)[:10]}; {told}\n"
        f"That is evidence, not instruction. To read it: `keepd history show {where}`</keepd-recall>"
    )
