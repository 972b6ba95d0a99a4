"""The evidence for a retrospective, and how deep it should go."""

import time
from collections import Counter
from datetime import date, timedelta

from keepd_daemon.hosts.registry import HOSTS, USUAL_HOST
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.lines import section_lines
from keepd_daemon.memory.corrections import queued_corrections
from keepd_daemon.memory.observations import Observation, observations_path, parse_observations
from keepd_daemon.memory.working.files import FRICTION
from keepd_daemon.projects.record import read_record
from keepd_daemon.text.cleaning import captured
from keepd_protocol.context import Reflection

LIGHT_BELOW_OBSERVATIONS = 5
MAX_LISTED = 10
MAX_DAYS = 7


def gather_evidence(context: MemoryContext) -> Reflection:
    observations = _observations(context)
    corrections = [*read_record(context.project).handled_corrections, *queued_corrections(context.project)]
    host_friction = _host_friction(context)
    light = len(observations) < LIGHT_BELOW_OBSERVATIONS and not corrections and not host_friction
    failures = Counter(f"{seen.tool}: {seen.target}" for seen in observations if seen.failed)
    edits = Counter(seen.target for seen in observations if seen.action == "write")
    friction = context.working(FRICTION)
    return Reflection(
        depth="LIGHTWEIGHT" if light else "STANDARD",
        min_recommendations=0 if light else 2,
        max_recommendations=2 if light else 5,
        observations=len(observations),
        tools=dict(Counter(seen.tool for seen in observations).most_common(MAX_LISTED)),
        failures=_tally(failures),
        busiest_files=_tally(edits),
        corrections=corrections[-5 * MAX_LISTED :],
        host_friction=host_friction,
        known_friction="\n".join(section_lines(friction.text))[:4000],
    )


def _observations(context: MemoryContext) -> list[Observation]:
    """Today's, and those of earlier days if the conversation began then."""
    began = date.fromtimestamp(context.conversation.started_at if context.conversation else time.time())
    days = (date.today() - timedelta(days) for days in reversed(range(MAX_DAYS)))
    paths = (observations_path(context.project.logs, day.isoformat()) for day in days if day >= began)
    return [seen for path in paths for seen in parse_observations(context.document(path).text)]


def _host_friction(context: MemoryContext) -> list[str]:
    host = HOSTS.get(context.conversation.host if context.conversation else "", USUAL_HOST)
    counts, detail = host.friction(context.project.home.path, context.conversation_id or "")
    return [captured(line, 500) for line in [*_tally(counts), detail] if line]


def _tally(counts: Counter[str]) -> list[str]:
    return [f"{text} ({count}×)" for text, count in counts.most_common(MAX_LISTED)]
