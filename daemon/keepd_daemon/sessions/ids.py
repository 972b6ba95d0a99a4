"""The ids of sessions and todos: the time, then some of the text."""

import itertools
import re
from collections.abc import Callable, Container

from keepd_daemon.text.privacy import public_text

_ID = re.compile(r"[\w-]{1,200}")


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text)) and len(text.encode()) <= 200


def session_slug(task: str) -> str:
    return _slug(" ".join(public_text(task).split()[:4]), 80) or "task"


def todo_slug(text: str) -> str:
    return _slug(public_text(text), 32) or "todo"


def free_id(now: str, slug: str, is_taken: Callable[[str], bool]) -> str:
    first = f"{re.sub('[-:Z]', '', now).replace('T', '-')}-{slug}"
    candidates = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    return next(itertools.filterfalse(is_taken, candidates))


def replace_slug(item_id: str, slug: str, taken_ids: Container[str]) -> str:
    """Return `item_id` with its time and `slug`. An id in another format, or with `slug`, is unchanged."""
    match = re.fullmatch(r"(\d{8}-\d{6})-(.*)", item_id)
    if match is None or re.fullmatch(rf"{re.escape(slug)}(?:-\d+)?", match[2]):
        return item_id
    return free_id(match[1].replace("-", "T"), slug, taken_ids.__contains__)


def _slug(text: str, limit: int) -> str:
    """Unlike `text.cleaning.slug`, an accented letter is a separator: the format says so."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:limit].rstrip("-")
