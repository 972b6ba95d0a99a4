"""Appending batches to the archive: each item once, and in its turn."""

from bisect import bisect
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.tombstones import is_conversation_forgotten
from keepd_daemon.history.archive import ORIGIN, RETELLING_KINDS, Header, Row, encoded, file_name
from keepd_daemon.history.catalog import Record, opens_turn
from keepd_daemon.history.intake import Batch
from keepd_daemon.history.purged_rows import PurgedRowFilter
from keepd_daemon.projects.identity import assign_project_id, index_project
from keepd_protocol.errors import KeepdError

if TYPE_CHECKING:
    from keepd_daemon.history.cache import Cache


class Added(Struct):
    conversations: set[str] = set()  # that gained an item
    turns: int = 0
    refusals: list[KeepdError] = []


class _Growing:
    """One conversation's new rows."""

    def __init__(self, cache: Cache, batch: Batch, record: Record | None) -> None:
        self.batch, self.record = batch, record
        self.rows: list[Row] = []
        self.origins = set(record.origins if record else ())
        self._asked = bool(record and record.asked)
        asked = "SELECT time FROM turns WHERE number = ? AND turn > 1 ORDER BY turn"
        self._later_turns: list[float] = cache.catalog.column(asked, record.number) if record else []
        self._last = max(record.turns if record else 0, 1)

    def add(self, row: Row) -> None:
        """A request opens a turn. A subagent's work joins the turn during which it was done."""
        if opens_turn(row):
            self._last += self._asked
            self._later_turns += [row.time] * self._asked
            self._asked = True
        if row.id:
            row.turn = bisect(self._later_turns, row.time) + 1 if row.subagent else self._last
        self.rows.append(row)


def add(writer: Writer, batches: Sequence[Batch], added: Added, cache: Cache) -> None:
    owners = dict(cache.catalog.find_item_owners([row.id for batch in batches for row in batch.rows]))
    growing: dict[str, _Growing] = {}
    for batch in batches:
        name, is_forgotten = (
            file_name(batch.conversation),
            partial(is_conversation_forgotten, batch.project.home),
        )
        if is_forgotten(batch.conversation):
            continue
        if name not in growing:
            record = cache.follow(name)
            if name in cache.unreadable:
                added.refusals.append(cache.unreadable[name])
                continue
            growing[name] = _Growing(cache, batch, record)
        row_filter = PurgedRowFilter(batch.project)
        pending = growing[name]
        repeated = {owners[row.id] for row in batch.rows if row.id in owners} - {batch.conversation}
        pending.rows += [Row(ORIGIN, about=origin) for origin in sorted(repeated - pending.origins)]
        pending.origins |= repeated
        excluded_kinds = RETELLING_KINDS if any(map(is_forgotten, pending.origins)) else ()
        for row in batch.rows:
            if row.id not in owners and row.kind not in excluded_kinds:
                if row.id:
                    owners[row.id] = batch.conversation
                pending.add(row_filter.mask_row(row))
    growing = {name: each for name, each in growing.items() if each.rows}

    def append(transaction: Transaction, name: str, each: _Growing) -> None:
        path, batch = cache.archive / name, each.batch
        if each.record and path.exists():
            opening = b"" if _ends_a_line(path.location) else b"\n"
            transaction.append(path, opening + encoded(each.rows))
            return
        project = batch.project
        if project.enabled:
            assign_project_id(transaction, project)
        else:
            index_project(transaction, project)  # no marker in a repository that does not use keepd
        header = Header(
            conversation=batch.conversation,
            host=batch.host,
            project=str(project.base),
            repository=project.id,
        )
        transaction.write(path, encoded([header, *each.rows]))

    def plan(transaction: Transaction) -> list[KeepdError]:
        refusals: list[KeepdError] = []
        for name, each in growing.items():
            transaction.attempt(partial(append, name=name, each=each), refusals)
        return refusals

    added.refusals += writer.commit(plan) if growing else []
    for name, each in growing.items():
        before = each.record.turns if each.record else 0
        if (record := cache.follow(name)) and record.listed and any(row.id for row in each.rows):
            added.conversations.add(each.batch.conversation)
            added.turns += record.turns - before
    cache.own_change()


def _ends_a_line(path: str) -> bool:
    """An editor may have dropped the last newline."""
    with open(path, "rb") as file:
        file.seek(-1, 2)
        return file.read() == b"\n"
