"""The digest of an archived conversation: on request, and for a briefing with no snapshot to lead it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.briefing.layout import Rank, Section, fit, quoted
from keepd_daemon.conversations.activity import activity_of
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Activity, owner_of
from keepd_daemon.history import finding
from keepd_daemon.history.archive import Row, file_name
from keepd_daemon.history.catalog import Record
from keepd_daemon.history.facts import convert_to_facts
from keepd_daemon.history.handlers import HistoryHandlers
from keepd_daemon.history.service import History
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.saved import LATER, saved_by
from keepd_daemon.memory.digest import Digest, digest_of, state_sections, whole_text_in_history, words_section
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.dates import timestamp_of
from keepd_protocol.history import Among, ConversationDigest, DigestHistory

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache

DIGEST_TOKENS = 4000
LOOKED_AT = 5
# A hook has no time to read more than this.
MAX_BRIEFED_BYTES = 2 * 1024 * 1024

_Version = tuple[str, int, int]


class Digests:
    def __init__(
        self,
        registry: Registry,
        handlers: HistoryHandlers,
        context_of: Callable[[Call, str | None], MemoryContext],
    ) -> None:
        self._registry, self._handlers, self._context_of = registry, handlers, context_of

    def routes(self) -> list[Route]:
        return [route(DigestHistory, self.digest)]

    def digest(self, call: Call, request: DigestHistory) -> ConversationDigest:
        def archived(cache: Cache) -> tuple[Record, list[Row]] | None:
            record = finding.find(cache, request.conversation)
            return (record, _rows(cache, record)) if record else None

        if found := self._handlers.read(call, archived):
            record, rows = found
            name, activity = record.header.conversation, activity_of(convert_to_facts(rows), "")
            about = [
                record.header.host,
                finding.build_view(call.project, record).project,
                record.branch,
                _day(record),
            ]
            whole_text = whole_text_in_history(name)
            if known := self._registry.peek(name):
                activity.later = min(known.activity.later, len(activity.requests))
        else:
            name, activity, about = self._unarchived(request.conversation)
            whole_text = "History does not hold the whole text."
        return ConversationDigest(
            name, _text(self._context_of(call, None), name, activity, about, whole_text)
        )

    def _unarchived(self, typed: str) -> tuple[str, Activity, list[str]]:
        """With history off, what keepd knows for the conversation's snapshot still makes a digest."""
        start = typed.strip()
        found = [known for known in self._registry.recent() if start and known.id.startswith(start)]
        if len(found) != 1 or not found[0].activity.requests:
            raise finding.not_found(typed)
        (known,) = found
        return known.id, known.activity, [known.host, known.project, timestamp_of(known.last_event_at)[:10]]


class ImportedWork:
    """A conversation known only from an import has no snapshot, and may still be the latest work."""

    def __init__(self, history: History, registry: Registry) -> None:
        self._history, self._registry = history, registry
        self._digests: dict[_Version, Digest] = {}

    def sections(self, context: MemoryContext) -> Iterator[Section]:
        lead = context.lead
        if not context.settings.history or (
            lead and (lead.resumed or context.substantial(context.on_branch))
        ):
            return
        found = self._history.if_ready(partial(self._latest, context)) or []
        chosen = next(
            (each for each in found if each[1].is_substantial), found[0] if found and not lead else None
        )
        if chosen:
            (record, digest), budget = chosen, context.budget
            context.imported, name = digest, record.header.conversation
            whose = f"of {context.name_of(owner_of(name))}, on {_day(record)}"
            title = f"What the user said, in order, {whose}"
            yield words_section(title, digest.said, budget.total * 3 // 8, whole_text_in_history(name))
            yield from state_sections("Where that work stood", [], digest, budget.summary * 3 // 5, False)
        lines = [
            f"- {record.header.conversation} ({_day(record)}): {shorten(digest.goal, 120)}"
            for record, digest in found
            if not chosen or record is not chosen[0]
        ]
        yield Section("Earlier conversations on this branch, from history", Rank.PENDING, lines, 300)

    def _latest(self, context: MemoryContext, cache: Cache) -> list[tuple[Record, Digest]]:
        branch = context.project.branch() if context.project.repository else ""
        records = [
            record
            for record in finding.Selection(cache.catalog, context.project, Among()).records(10 * LOOKED_AT)
            if record.branch in (branch, "")
            and record.size <= MAX_BRIEFED_BYTES
            and self._registry.peek(record.header.conversation) is None
        ]
        found, digests, worked = [], {}, False
        for record in records[:LOOKED_AT]:
            version = (record.header.conversation, record.size, record.checksum)
            if worked:  # the rest get only a line
                digest = Digest(requests=[record.title])
            else:
                digest = self._digests.get(version) or digest_of(
                    activity_of(convert_to_facts(_rows(cache, record)), ""), []
                )
                digests[version], worked = digest, digest.is_substantial and bool(digest.said)
            found += [(record, digest)] * bool(digest.said)
        self._digests = digests
        return found


def _text(context: MemoryContext, name: str, activity: Activity, about: list[str], whole_text: str) -> str:
    owner = owner_of(name)
    digest, synced = digest_of(activity, context.digest_by(owner).changed), saved_by(context, owner).lines()
    later, earlier = (digest.later, digest.requests) if synced else ([], digest.said)
    sections = [
        words_section(LATER, later, DIGEST_TOKENS // 4, whole_text),
        Section("What it saved at its last sync", Rank.SAVED_WORK, synced, DIGEST_TOKENS // 4),
        words_section("What the user said, in order", earlier, DIGEST_TOKENS // 2, whole_text),
        *state_sections("Where the work stood", [], digest, DIGEST_TOKENS // 3, has_summary=False),
    ]
    opening = (
        f"Digest of conversation {name} ({', '.join(filter(None, about))}). It is evidence from earlier work:"
        " check it against the code before you go on."
    )
    return "\n".join([quoted(one_line(opening)), fit(sections, 4 * DIGEST_TOKENS).text])


def _day(record: Record) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(record.updated))


def _rows(cache: Cache, record: Record) -> list[Row]:
    rows = cache.rows(record, file_name(record.header.conversation), 1, record.turns)
    return [row for row in rows if not row.subagent]
