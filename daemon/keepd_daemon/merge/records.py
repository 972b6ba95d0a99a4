"""Merging what `forget` and `restore` records say, which depends on more than one node."""

import re
from collections import defaultdict
from typing import NamedTuple

from keepd_daemon.merge.nodes import Kind, Node
from keepd_daemon.merge.parser import RECORD
from keepd_daemon.merge.tree import TreeMerger

_PURGED = "(gone)"
_SOURCE_RECORD = "\n<!-- keepd: source "
_NAMED_ID = re.compile(r"<!-- keepd: (?:forget|restore|supersedes) (\S+)")
_REPLACED = re.compile(r"\(now ([0-9a-f]{12})\)")


class _Record(NamedTuple):
    node: Node
    verb: str
    note: str


type _Records = dict[str, list[_Record]]


def merge_entries(merger: TreeMerger, base: list[Node], ours: list[Node], theirs: list[Node]) -> list[Node]:
    """Merge the nodes of a knowledge file."""
    base_records = _index_records(base)
    our_records, their_records = (
        _exclude_records(_index_records(nodes), base_records) for nodes in (ours, theirs)
    )
    base_entries, our_entries, their_entries = map(_index_entries, (base, ours, theirs))
    conflicts = []
    for entry_id in our_records | their_records:
        our_change = _collect_change(entry_id, ours, our_records)
        their_change = _collect_change(entry_id, theirs, their_records)
        versions = [entries.get(entry_id) for entries in (base_entries, our_entries, their_entries)]
        if our_change and their_change:
            is_conflict = _are_contradictory(our_records[entry_id], their_records[entry_id])
        else:  # one side retired the entry, and the other may have edited it in place
            base_entry, our_entry, their_entry = versions
            if not (base_entry and our_entry and their_entry):
                continue
            edited, unedited = (their_entry, our_entry) if our_change else (our_entry, their_entry)
            is_retired = (our_records if our_change else their_records)[entry_id][-1].verb == "forget"
            is_conflict = is_retired and edited.content not in (base_entry.content, unedited.content)
            our_change, their_change = [our_entry, *our_change], [their_entry, *their_change]
        if is_conflict and not any(node.is_discarded for node in (*our_change, *their_change)):
            conflicts.append(merger.build_conflict(our_change, their_change))
            for node in (*our_change, *their_change):
                node.is_discarded = True
    our_purges = _list_purged_ids(_exclude_records(our_records, their_records))
    their_purges = _list_purged_ids(_exclude_records(their_records, our_records))
    # The base lacks an entry that was cherry-picked to both sides, so its purge is not seen as a deletion.
    for entries, purged_ids in ((our_entries, their_purges), (their_entries, our_purges)):
        for entry_id in (purged_ids & entries.keys()) - base_entries.keys():
            entries[entry_id].is_discarded = True
    _discard_duplicate_imports(base_entries, ours, theirs)
    merged = merger.merge_nodes(base, ours, theirs)
    _order_records(merged, our_records, their_records, our_purges | their_purges)
    return merged + conflicts


def _index_entries(nodes: list[Node]) -> dict[str, Node]:
    return {node.key: node for node in nodes if node.kind is Kind.ENTRY and node.key}


def _index_records(nodes: list[Node]) -> _Records:
    records: _Records = defaultdict(list)
    for node in nodes:
        if node.kind is Kind.RECORD and (match := RECORD.fullmatch(node.lines[0])):
            records[match["id"]].append(_Record(node, match["verb"], match["note"]))
    return dict(records)


def _exclude_records(records: _Records, excluded: _Records) -> _Records:
    """Return the multiset difference, by entry id."""
    difference = {}
    for entry_id, entry_records in records.items():
        remaining = list(entry_records)
        for other in excluded.get(entry_id, ()):
            if match := next((item for item in remaining if item.node.content == other.node.content), None):
                remaining.remove(match)
        if remaining:
            difference[entry_id] = remaining
    return difference


def _collect_change(entry_id: str, nodes: list[Node], records: _Records) -> list[Node]:
    """Return the last record of `entry_id`, then the versions that replaced it and their records."""
    if entry_id not in records:
        return []
    version_ids = [entry_id]
    while version_ids[-1] in records and (match := _REPLACED.fullmatch(records[version_ids[-1]][-1].note)):
        if match[1] in version_ids:
            break
        version_ids.append(match[1])
    later_ids = version_ids[1:]
    later_records = {record.node for key in later_ids for record in records.get(key, ())}
    later_nodes = [node for node in nodes if node in later_records or node.key in later_ids]
    return [records[entry_id][-1].node, *later_nodes]


def _are_contradictory(ours: list[_Record], theirs: list[_Record]) -> bool:
    """Whether one side edited the entry, and the other edited it differently, forgot it or purged it."""
    our_notes, their_notes = ([record.note for record in records] for records in (ours, theirs))
    is_edited = any(_REPLACED.fullmatch(notes[-1]) for notes in (our_notes, their_notes))
    return is_edited and our_notes[-1] not in their_notes and their_notes[-1] not in our_notes


def _list_purged_ids(records: _Records) -> set[str]:
    return {entry_id for entry_id, history in records.items() if history[-1].note == _PURGED}


def _discard_duplicate_imports(base_entries: dict[str, Node], ours: list[Node], theirs: list[Node]) -> None:
    """An undated note is imported with its file's modification date, which differs between clones."""
    our_imports, their_imports = (
        {
            node.content.partition("]")[2]: node
            for entry_id, node in _index_entries(nodes).items()
            if entry_id not in base_entries and _SOURCE_RECORD in node.content
        }
        for nodes in (ours, theirs)
    )
    named_ids = {entry_id for node in (*ours, *theirs) for entry_id in _NAMED_ID.findall(node.content)}
    for content in our_imports.keys() & their_imports.keys():
        copies = sorted((our_imports[content], their_imports[content]), key=lambda node: node.content)
        unnamed = [copy for copy in copies if copy.key not in named_ids]
        if unnamed and copies[0].key != copies[1].key:
            unnamed[-1].is_discarded = True


def _order_records(merged: list[Node], ours: _Records, theirs: _Records, purged_ids: set[str]) -> None:
    """The last record of an id takes effect, so make that a purge, else the last of the longer history."""
    for entry_id, records in _index_records(merged).items():
        if entry_id in ours and entry_id in theirs:
            final = max(
                (ours[entry_id], theirs[entry_id]),
                key=lambda history: (
                    entry_id in purged_ids and history[-1].note == _PURGED,
                    len(history),
                    history[-1].verb == "forget",
                ),
            )[-1]
            last = records[-1].node
            for record in reversed(records):
                if (record.verb, record.note) == (final.verb, final.note):
                    record.node.lines, last.lines = last.lines, record.node.lines
                    break
