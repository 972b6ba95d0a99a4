"""The sections from canon: who the user is, what holds for them, and what an agent role has learned."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.canon.entries import latest_entries
from keepd_daemon.canon.schema import IDENTITY_FILE, NAME, STATE_FILE
from keepd_daemon.canon.workspace import configured_workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names, walk_files
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.markdown import title_key
from keepd_protocol.errors import KeepdError

RECENT_DAYS = 3
MAX_DOMAINS = 100
MAX_OFFERED = 40
COMPETENCE_TOKENS = 1200
COMPETENCE_CHARACTERS = 600


def about_the_user(context: MemoryContext) -> Iterator[Section]:
    workspace = configured_workspace(context.project, context.settings)
    if workspace is None or not workspace.exists():
        return
    total = context.budget.total
    groups = {
        "Who the user is": ([workspace.path(IDENTITY_FILE)], total // 25),
        "The user's current state": ([workspace.path(STATE_FILE)], total // 20),
        "Facts about the user": (
            islice(walk_files(workspace.path("core/user/knowledge")), MAX_DOMAINS),
            total // 8,
        ),
        "Latest events": (
            islice(_newest_days(workspace.path("core/user/timeline")), RECENT_DAYS),
            total // 25,
        ),
    }
    for title, (paths, cap) in groups.items():
        entries, more = _current(context, paths)
        lines = [f"- {entry.title} ({entry.id})" for entry in entries]
        yield Section(f"{title} (canon, approved)", Rank.APPROVED, lines, cap, more)


def competence(context: MemoryContext, agent: str) -> Iterator[Section]:
    workspace = configured_workspace(context.project, context.settings)
    # A plugin's agent arrives as plugin:name.
    role = "-".join(agent.rpartition(":")[2].lower().split())
    if workspace is None or not NAME.fullmatch(role) or role not in list_names(workspace.path("core/agents")):
        return
    entries, more = _current(context, walk_files(workspace.path("core/agents") / role))
    lines = [_competence_line(entry) for entry in entries]
    yield Section(
        "What your role has learned (canon, approved)", Rank.APPROVED, lines, COMPETENCE_TOKENS, more
    )


def _competence_line(entry: Entry) -> str:
    body = shorten(one_line(entry.body[: 4 * COMPETENCE_CHARACTERS]), COMPETENCE_CHARACTERS)
    text = body if body.startswith(entry.title) else f"{entry.title}: {body}"
    return f"- {text} ({entry.path.rpartition('/')[2].removesuffix('.md').lower()}, {entry.id})"


def _current(context: MemoryContext, paths: Iterable[StorePath]) -> tuple[list[Entry], int]:
    """Those that share words with the work at hand, then the newest; and how many others there are."""
    entries: list[Entry] = []
    more = 0
    for path in paths:
        context.drawn_on.append(path)
        with contextlib.suppress(KeepdError):  # verify names such a file
            latest = latest_entries(path)
            entries += latest.entries
            more += latest.more
    if not entries:
        return [], 0
    hidden = Forgotten(context.project).hidden
    topic = {word for word in title_key(context.topic).split() if len(word) > 4}
    ranked = sorted(
        (entry for entry in entries if entry.id not in hidden),
        key=lambda entry: (
            min(len(topic.intersection(title_key(entry.title).split())), 3),
            entry.date,
            entry.id,
        ),
        reverse=True,
    )
    return ranked[:MAX_OFFERED], more + len(ranked[MAX_OFFERED:])


def _newest_days(folder: StorePath, depth: int = 2) -> Iterator[StorePath]:
    for name in reversed(list_names(folder)):
        if depth and name.isdecimal():
            yield from _newest_days(folder / name, depth - 1)
        elif not depth and name.endswith(".md") and name[0].isdecimal():
            yield folder / name
