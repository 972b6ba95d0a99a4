"""The entries that a new one may repeat or contradict."""

import threading
import time
from itertools import islice

from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.likeness import CONTRADICTION, Wordings, relation, wording
from keepd_protocol.knowledge import Match

MAX_MATCHES = 3
LATEST_PER_KIND = 2000  # `keepd check` compares them all
_MAX_MEMORIES = 4
_CATCH_UP_SECONDS = 1.0


class _Recent:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.wordings = Wordings()
        self.read_at = -_CATCH_UP_SECONDS

    def catch_up(self, roots: MemoryRoots) -> None:
        """With what others wrote. In a run of adds, not for each."""
        if time.monotonic() - self.read_at < _CATCH_UP_SECONDS:
            return
        if len(self.wordings.by_id) > 4 * LATEST_PER_KIND:
            self.wordings = Wordings()
        base = KnowledgeBase(roots)
        for kind in PROJECT_KINDS:
            for entry in reversed(list(islice(base.newest_first(kind), LATEST_PER_KIND))):
                if entry.id not in self.wordings.by_id:
                    self.wordings.add(entry.id, wording(entry.title, entry.body))
        self.read_at = time.monotonic()


def is_index_loaded(roots: MemoryRoots) -> bool:
    """Whether `close_matches` has read the knowledge base of `roots` already."""
    recent = _recent.get(_get_key(roots))
    return recent is not None and recent.read_at > 0


def _get_key(roots: MemoryRoots) -> str:
    return roots.id if isinstance(roots, Project) else str(roots.base)


def close_matches(roots: MemoryRoots, new_id: str, title: str, body: str, replaced: str) -> list[Match]:
    """`title` and `body` are public text."""
    key, new = _get_key(roots), wording(title, body)
    with _recent_lock:
        recent = _recent.pop(key) if key in _recent else _Recent()
        _recent[key] = recent
        if len(_recent) > _MAX_MEMORIES:
            del _recent[next(iter(_recent))]
    with recent.lock:
        recent.catch_up(roots)
        ids = [
            entry_id for entry_id, _ in recent.wordings.close_to(new) if entry_id not in (new_id, replaced)
        ]
        if new_id not in recent.wordings.by_id:
            recent.wordings.add(new_id, new)
    if not ids:
        return []
    base = KnowledgeBase(roots)
    current = (base.find(entry_id) for entry_id in ids if entry_id not in base.forgotten)
    found = (
        as_match(entry, how)
        for entry in current
        if entry and not entry.superseded_by and (how := relation(new, wording(entry.title, entry.body)))
    )
    return list(islice(found, MAX_MATCHES))


def as_match(entry: Entry, how: str) -> Match:
    return Match(entry.id, entry.kind, entry.title, how == CONTRADICTION)


_recent: dict[str, _Recent] = {}
_recent_lock = threading.Lock()
