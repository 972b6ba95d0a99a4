"""`pause.json`: whether guard, capture and recall are paused, and which turns history must leave out."""

import math
import os
import time

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import assign_project_id
from keepd_daemon.projects.index import ProjectId
from keepd_daemon.projects.lookup import find_project_by_id
from keepd_daemon.projects.project import Project
from keepd_daemon.text.entry import content_id

# The largest difference between the time of a prompt's hook and the time of its row in a transcript.
PROMPT_TIME_TOLERANCE_SECONDS = 600
# Neither clock can be set, and both count the time for which the machine is suspended.
_UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class PauseSpan(Struct):
    """The times of a pause. They cover the turns whose hooks never reached the daemon."""

    start: float
    end: float | None = None
    project: str = ""  # its path at the start; empty for every project
    repository: str = ""  # its ProjectId
    start_uptime: float | None = None

    def get_bounds(self) -> tuple[float, float]:
        """Return the earliest and latest time that the wall clock showed, even if it was set back."""
        if self.end is not None:
            return self.start, self.end
        now = time.time()
        elapsed = 0.0 if self.start_uptime is None else time.clock_gettime(_UPTIME_CLOCK) - self.start_uptime
        if now + 1 >= self.start + max(elapsed, 0):
            return self.start, now
        return now - max(elapsed, 0), self.start + max(elapsed, 0)


class PausedPrompt(Struct, frozen=True):
    time: float
    fingerprint: str
    project_id: ProjectId


class PauseRecord(State):
    spans: list[PauseSpan] = []  # never pruned, since an import may come at any time
    prompts: list[PausedPrompt] = []
    subagents: frozenset[str] = frozenset()  # those of a paused turn that outlasted its pause
    untimed_until: float = 0  # releases before 0.3.0 recorded no times

    def is_paused_prompt(self, text: str, timestamp: float) -> bool:
        """Return whether a transcript's request is one that a hook reported during a pause."""
        return any(
            abs(prompt.time - timestamp) <= PROMPT_TIME_TOLERANCE_SECONDS
            and prompt.fingerprint == _fingerprint_prompt(text)
            for prompt in self.prompts
        )


_records = FileCache(lambda path: read_state(path, PauseRecord) or PauseRecord())


def get_pause_path(home: Home) -> StorePath:
    return home.state / "pause.json"


def read_pause_record(home: Home) -> PauseRecord:
    return _records.get(get_pause_path(home))


def is_paused(project: Project) -> bool:
    spans = read_pause_record(project.home).spans
    return any(span.end is None and (not span.project or span.repository == project.id) for span in spans)


def pause_times(project: Project, off_record_since: float | None = None) -> list[tuple[float, float]]:
    """Return the start and end of each pause that covered `project`. An open one ends at infinity.

    `off_record_since` is the start of a conversation that was paused, perhaps before times were recorded.
    """
    record = read_pause_record(project.home)
    times = [
        (span.get_bounds()[0], span.end or math.inf)
        for span in record.spans
        if _covers_project(span, project)
    ]
    if off_record_since is not None and off_record_since < record.untimed_until:
        times.append((0, record.untimed_until))
    return times


def was_ever_paused(project: Project) -> bool:
    """Here or in any other project."""
    return get_pause_path(project.home).exists()


def pause(transaction: Transaction, project: Project, everywhere: bool) -> None:
    record = _read_for_update(transaction, project)
    span = PauseSpan(time.time(), start_uptime=time.clock_gettime(_UPTIME_CLOCK))
    if not everywhere:
        span.project, span.repository = str(project.base), assign_project_id(transaction, project)
    if not any(other.end is None and other.repository == span.repository for other in record.spans):
        record.spans.append(span)
    write_state(transaction, get_pause_path(project.home), record)


def resume(transaction: Transaction, project: Project) -> list[str]:
    """End the global pause and that of `project`. Return the paths of the projects that stay paused."""
    if not transaction.exists(get_pause_path(project.home)):
        return []
    record = _read_for_update(transaction, project)
    paused_paths = []
    for span in (span for span in record.spans if span.end is None):
        if not span.project or span.repository == project.id:
            span.start, span.end = span.get_bounds()
        elif other := find_project_by_id(project, ProjectId(span.repository), span.project):
            paused_paths.append(str(other.base))
    write_state(transaction, get_pause_path(project.home), record)
    return sorted(paused_paths)


def record_paused_prompt(transaction: Transaction, project: Project, text: str) -> None:
    """Record that the turn which `text` opens is paused, whatever time its transcript gives it."""
    record, now = _read_for_update(transaction, project), time.time()
    # The open span alone covers the prompts that are far from both of its ends.
    margin = PROMPT_TIME_TOLERANCE_SECONDS
    start = min((start for start, end in pause_times(project) if end == math.inf), default=now)
    record.prompts = [
        prompt
        for prompt in record.prompts
        if prompt.project_id != project.id or not start + margin < prompt.time < now - margin
    ]
    record.prompts.append(PausedPrompt(now, _fingerprint_prompt(text), project.id))
    write_state(transaction, get_pause_path(project.home), record)


def record_paused_subagent(transaction: Transaction, project: Project, agent_id: str) -> None:
    record = _read_for_update(transaction, project)
    record.subagents |= {agent_id}
    write_state(transaction, get_pause_path(project.home), record)


def _fingerprint_prompt(text: str) -> str:
    """Only 16 bits, so that it cannot confirm a guess at the text."""
    return content_id(*text.split())[:4]


def _covers_project(span: PauseSpan, project: Project) -> bool:
    """The root directory stands for an unknown project, and a missing one may have lost its id."""
    path = str(project.base)
    if not span.project or span.repository == project.id or path == "/":
        return True
    return span.project == path and not os.path.isdir(path)


def _read_for_update(transaction: Transaction, project: Project) -> PauseRecord:
    return read_state(get_pause_path(project.home), PauseRecord, transaction) or PauseRecord()
