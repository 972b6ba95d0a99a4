"""What early compactions teach about a host and model, carried from one conversation to the next."""

import threading

from msgspec import Struct

from keepd_daemon.conversations.metering import DISPROVING_FACTOR, rearm
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hosts.registry import HOSTS
from keepd_protocol.errors import KeepdError

# A large tool result can take a host to its point from a little below, so only less than this is early.
EARLY_FACTOR = 0.9
MAX_LESSONS = 50


class Lesson(Struct, frozen=True):
    host: str
    model: str
    expected: int  # settings that give another limit are outside the lesson
    compactions: dict[str, int] = {}  # the last two early ones, by conversation and cycle

    @property
    def limit(self) -> int | None:
        if len(self.compactions) < 2:
            return None
        low, high = sorted(self.compactions.values())[-2:]
        return low if high <= low * DISPROVING_FACTOR else high

    def after(self, compaction: str, tokens: int) -> Lesson:
        early = tokens < self.expected * EARLY_FACTOR
        latest = list((self.compactions | {compaction: tokens}).items())[-2:] if early else []
        return Lesson(self.host, self.model, self.expected, dict(latest))

    def is_disproved_by(self, used: int) -> bool:
        if self.limit:
            return used > min(self.limit * DISPROVING_FACTOR, self.expected)
        return used >= self.expected * EARLY_FACTOR


class _Saved(State):
    lessons: list[Lesson] = []


class Lessons:
    def __init__(self, path: StorePath, writer: Writer) -> None:
        self._path = path
        self._writer = writer
        self._lock = threading.Lock()
        self._trouble = ""
        try:
            saved = read_state(path, _Saved) or _Saved()
        except KeepdError as error:
            saved, self._trouble = _Saved(), f"{error.message} {error.remedy}"
        self._lessons = {(found.host, found.model, found.expected): found for found in saved.lessons}

    def exchange(self, conversation: Conversation) -> None:
        """Learn from a conversation that is up to date, and give it the limit that has been learned."""
        meter = conversation.meter
        if not meter.model or not meter.expected_limit:
            return
        key = (conversation.host, meter.model, meter.expected_limit)
        with self._lock:
            lesson = known = self._lessons.get(key) or Lesson(*key)
            if lesson.is_disproved_by(meter.untold_usage):
                lesson = Lesson(*key)
            if meter.untold_compaction:
                cycle, tokens = meter.untold_compaction
                lesson = lesson.after(f"{conversation.id} {cycle}", tokens)
            meter.untold_compaction, meter.untold_usage = None, 0
            if lesson != known:
                others = [item for item in self._lessons.items() if item[0] != key][1 - MAX_LESSONS :]
                self._lessons = dict(others) | ({key: lesson} if lesson.compactions else {})
                self._save()
        # One that was past it before it was learned is not held to it.
        limit = None if lesson.is_disproved_by(meter.used or 0) else lesson.limit
        if meter.taught_limit and not limit:
            rearm(conversation, keep_sync=True)
        meter.taught_limit = limit

    def describe(self) -> list[str]:
        lines = [
            f"{HOSTS[lesson.host].title} compacted {lesson.model} early twice, so its limit is"
            f" {lesson.limit:,} tokens, not {lesson.expected:,}, until a conversation gets well past that"
            for lesson in self._lessons.values()
            if lesson.limit and lesson.host in HOSTS
        ]
        return [*lines, self._trouble] if self._trouble else lines

    def _save(self) -> None:
        if not self._trouble:
            saved = _Saved(list(self._lessons.values()))
            self._writer.submit(lambda transaction: write_state(transaction, self._path, saved))
