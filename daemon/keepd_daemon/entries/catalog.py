"""Every store at once, and the ids, kinds and dates by which people name entries."""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from keepd_daemon.entries.store import Collection, EntryEditor, EntrySource, Found, StatusCheck
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.projects.project import Project
from keepd_daemon.text.dates import BadDate, iso_date, relative_date
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS, EntryDetail

_ID = re.compile(r"[0-9a-f]{12}")
_ID_START = re.compile(r"[0-9a-f]{4,11}")


class Catalog:
    def __init__(self, stores: Sequence[EntrySource]) -> None:
        self.stores = stores
        self._editors = [store for store in stores if isinstance(store, EntryEditor)]

    def collections(self, project: Project) -> list[Collection]:
        return [collection for store in self.stores for collection in store.collections(project)]

    def trace(self, project: Project, entry_id: str, hidden: frozenset[str]) -> EntryDetail | None:
        return next(filter(None, (store.trace(project, entry_id, hidden) for store in self.stores)), None)

    def entries(self, project: Project, kind: str = "") -> Iterator[Entry]:
        hidden = Forgotten(project).hidden
        return (entry for entry in self.stored(project, kind) if entry.id not in hidden)

    def lasting(self, project: Project) -> Iterator[Entry]:
        """Of every kind, but for the record of what happened."""
        hidden, seen = Forgotten(project).hidden, set()
        for collection in (found for found in self.collections(project) if not found.history):
            for entry in collection.entries():
                if entry.id not in hidden and entry.id not in seen:
                    seen.add(entry.id)
                    yield entry

    def counts(self, project: Project, checks: Iterable[StatusCheck]) -> Counter[str]:
        """By kind, the current entries and what `checks` count. `status` names what is left out."""
        counts: Counter[str] = Counter()
        with contextlib.suppress(KeepdError):
            counts.update(entry.kind for entry in self.lasting(project) if not entry.superseded_by)
        for check in checks:
            with contextlib.suppress(KeepdError):
                counts.update(check.count_items(project))
        return +counts

    def stored(self, project: Project, kind: str = "") -> Iterator[Entry]:
        """With those that a tombstone hides."""
        for collection in self.collections(project):
            if not kind or kind in collection.kinds:
                yield from (entry for entry in collection.entries() if not kind or entry.kind == kind)

    def shown_id(self, project: Project, given: str) -> str:
        """See `whole_id`. Forgotten entries do not count."""

        def ids() -> Iterator[str]:
            yield from (entry.id for entry in self.entries(project))
            yield from (entry_id for store in self.stores for entry_id in store.other_ids(project))

        entry_id = whole_id(given, ids)
        for store in self.stores:
            entry_id = store.current_id(project, entry_id)
        return entry_id

    def find(self, project: Project, entry_id: str, prefer_forgotten: bool = False) -> Found:
        """Whether or not it is forgotten."""
        tombstones = Forgotten(project).find_tombstones(entry_id)
        finders = (editor.find_forgotten if prefer_forgotten else editor.find for editor in self._editors)
        for found in filter(None, (find(project, entry_id) for find in finders)):
            return replace(
                found, forgotten=found.forgotten or any(tombstone.hides for tombstone in tombstones)
            )
        if any(tombstone.purged for tombstone in tombstones):
            raise create_purged_error(entry_id)
        remedy = (
            "`keepd search` and `keepd list KIND` show ids. A proposal is dropped with `keepd review reject`."
        )
        raise KeepdError(ErrorCode.NOT_FOUND, f"There is no entry {entry_id[:80]!r}.", remedy)


def create_purged_error(entry_id: str) -> KeepdError:
    return KeepdError(ErrorCode.NOT_FOUND, f"Entry {entry_id} was purged, which cannot be undone.")


def kind_named(spelling: str, collections: list[Collection]) -> str:
    kinds = dict.fromkeys([*KNOWLEDGE_KINDS, *(kind for found in collections for kind in found.kinds)])
    for kind in kinds:
        if spelling.lower() in (kind, f"{kind}s", f"{kind[:-1]}ies"):
            return kind
    raise KeepdError(ErrorCode.INVALID, f"{spelling[:40]!r} is not a kind.", f"Use {', '.join(kinds)}.")


def whole_id(given: str, ids: Callable[[], Iterable[str]]) -> str:
    """The id that starts with these hex digits. Anything else is returned as it was given."""
    start = given.strip().lower()
    if not _ID_START.fullmatch(start):
        return start if _ID.fullmatch(start) else given
    found = sorted({entry_id for entry_id in ids() if entry_id.startswith(start)})
    if len(found) > 1 and start not in found:
        raise KeepdError(ErrorCode.INVALID, f"Several entries start with {start!r}.", "Give more of the id.")
    return found[0] if found else given


def period(spelling: str) -> str:
    """A day, a month or a year, as the start of the dates in it."""
    if not spelling or re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", spelling):
        return spelling
    try:
        return relative_date(spelling) or iso_date(spelling)
    except BadDate as error:
        raise KeepdError(
            ErrorCode.INVALID,
            f"{error}.",
            "Write YYYY, YYYY-MM or YYYY-MM-DD, or 7d, yesterday or last week.",
        ) from None


def period_bounds(spelling: str) -> tuple[float, float]:
    """When it starts and when the next one does, by the local clock."""
    first = [int(part) for part in period(spelling).split("-")]
    following = [*first[:-1], first[-1] + 1]  # mktime carries a 13th month or a 32nd day over
    days = ([*parts, 1, 1][:3] for parts in (first, following))
    start, end = (time.mktime((max(year, 1970), month, day, 0, 0, 0, 0, 0, -1)) for year, month, day in days)
    return start, end
