"""From a transcript or from events to batches of rows, without what was said during a pause."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.conversations.state import Conversation
from keepd_daemon.history.archive import PROGRESS, Progress, Row, item_id
from keepd_daemon.history.keeping import Keeper
from keepd_daemon.history.places import Place
from keepd_daemon.hook_priority import give_way
from keepd_daemon.hosts.events import ToolCall, UserRequest
from keepd_daemon.hosts.transcripts.items import Commit, Item, Plan, Remark, Summary, Title
from keepd_daemon.hosts.transcripts.source import Source, Transcript
from keepd_daemon.projects.pause import pause_times, read_pause_record
from keepd_daemon.projects.project import Project
from keepd_daemon.text.credentials import masking_also

ITEMS_PER_BATCH = 500


class Batch(Struct, frozen=True):
    conversation: str
    host: str
    project: Project
    rows: list[Row]


class Intake:
    """One reading of one conversation's transcript, or of its events."""

    def __init__(self, place: Place, host: str, conversation: str, known: Conversation | None) -> None:
        self.skipped = 0
        self.problem = ""
        self._place, self._host, self._conversation = place, host, conversation
        self._off_record_since = known.started_at if known and known.off_record else None
        self._keeper = Keeper(place.relative)
        self._progress = Progress("")
        self._off_until = 0.0

    def of_events(self, items: list[Item]) -> Batch:
        """No event reaches history during a pause."""
        with masking_also(lambda: self._place.settings.secret_patterns):
            return self._batch(filter(None, (self._keeper.row(item, item.time) for item in items)))

    def of_transcript(
        self, source: Source, transcript: Transcript, progress: Progress, off_until: float = 0
    ) -> Iterator[Batch]:
        """The last batch says how far it has read. What was said up to `off_until` is left for an import."""
        self._progress, self._off_until = progress, off_until
        gained = source.gained(transcript, progress.position)
        items = iter(gained)
        while taken := list(islice(_giving_way(items), ITEMS_PER_BATCH)):
            changed_at = source.stamp(transcript)[1] / 1e9 or time.time()
            with masking_also(lambda: self._place.settings.secret_patterns):
                rows = self._rows(taken, changed_at, transcript.subagent)
            yield self._batch(rows)
        self.skipped, self.problem = gained.skipped, gained.problem
        reached = replace(self._progress, position=gained.position)
        if reached != progress and not self.problem:
            yield self._batch([Row(PROGRESS, progress=reached)])

    def _batch(self, rows: Iterable[Row]) -> Batch:
        return Batch(self._conversation, self._host, self._place.project, list(rows))

    def _rows(self, items: list[Item], changed_at: float, subagent: str) -> list[Row]:
        # Asked after the items were read, so that a pause which has just begun is known.
        pauses = pause_times(self._place.project, self._off_record_since)
        pause_record = read_pause_record(self._place.project.home)
        state = self._progress
        rows: list[Row] = []
        last, paused_turn, has_gap, partial = state.time, state.paused_turn, state.has_gap, state.partial
        opening = not last
        for item, at in zip(_giving_way(items), _latest_times(items, changed_at), strict=True):
            content = item.content
            paused = bool(pauses) and _is_within(pauses, item, at, last or (at if at != changed_at else 0))
            if subagent in pause_record.subagents:
                paused = True
            elif isinstance(content, UserRequest | Remark) and not paused:
                paused = pause_record.is_paused_prompt(content.text, at)
            if paused and isinstance(content, Remark):
                paused_turn = True  # the rest of the turn may answer it
            if isinstance(content, UserRequest) or (
                isinstance(content, Plan) and content.status == "opening"
            ):
                paused_turn, opening = paused, False
            if opening and isinstance(content, Summary):
                # It retells another transcript, as a fork's does, and any earlier pause may lie in that.
                paused = any(start < at for start, _ in pauses)
            retells = isinstance(content, (Summary, Title))
            if isinstance(content, Title) and not item.time:
                paused = False  # it can only retell the rows before it
            if paused or paused_turn or (retells and has_gap):
                if not (rows and rows[-1].kind == "gap"):
                    rows.append(Row("gap", time=at, id=item_id(item.key), subagent=item.subagent))
                has_gap = True
            elif at <= self._off_until or (retells and partial):
                partial = True
            elif row := self._keeper.row(item, item.time or last or at):
                rows.append(row)
            last = last if isinstance(content, Title) else at
        self._progress = Progress(state.transcript, state.position, True, last, paused_turn, has_gap, partial)
        return rows


def _is_within(pauses: list[tuple[float, float]], item: Item, at: float, before: float) -> bool:
    """A call may have begun any time since the item before, and so may an item without a time."""
    is_span = not item.time or isinstance(item.content, ToolCall | Commit)
    earliest = min(before, at) if is_span else at
    latest = at + (0.001 if at % 1 else 1)  # hosts cut a time short
    return any(start < latest and earliest <= end for start, end in pauses)


def _latest_times(items: list[Item], changed_at: float) -> list[float]:
    """An item without a time came no later than the next that has one."""
    times = []
    for item in reversed(items):
        changed_at = item.time or changed_at
        times.append(changed_at)
    return times[::-1]


def _giving_way(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        give_way()
        yield item
