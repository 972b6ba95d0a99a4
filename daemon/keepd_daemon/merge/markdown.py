"""Three-way merge of a Markdown memory file."""

import re
from collections import defaultdict

from keepd_daemon.merge.nodes import Kind, Node, choose_changed, render_nodes, walk_nodes
from keepd_daemon.merge.parser import parse_document
from keepd_daemon.merge.records import merge_entries
from keepd_daemon.merge.tree import TreeMerger

_KNOWLEDGE_FILE = re.compile(r"(?:^|/)(?:project/(?:fact|decision|gotcha)s|agents/[^/]+)\.md$", re.I)


def merge_markdown(path: str, base: str, ours: str, theirs: str, marker_size: int = 7) -> tuple[str, int]:
    """Return the merged text of the file at `path`, and the number of conflicts marked in it."""
    has_entries = bool(_KNOWLEDGE_FILE.search(path))
    # Two branches can give one number to different decision records, so the title is part of a row's key.
    key_column_count = 2 if path.lower().endswith("decisions/index.md") else 1
    (base_nodes, base_tail), (our_nodes, our_tail), (their_nodes, their_tail) = (
        parse_document(text, has_entries, key_column_count) for text in (base, ours, theirs)
    )
    merger = TreeMerger(marker_size)
    if has_entries:
        merged = merge_entries(merger, base_nodes, our_nodes, their_nodes)
    else:
        _mark_divergent_moves(base_nodes, our_nodes, their_nodes)
        merged = merger.merge_nodes(base_nodes, our_nodes, their_nodes)
    tail = choose_changed(base_tail, our_tail, their_tail)
    return "\n".join([*render_nodes(merged), *tail]), merger.conflict_count


def _mark_divergent_moves(base: list[Node], ours: list[Node], theirs: list[Node]) -> None:
    """Mark an item that one side moved to another section, if the other moved it elsewhere or deleted it."""
    base_items, our_items, their_items = map(_index_items, (base, ours, theirs))
    for key, base_locations in base_items.items():
        our_locations, their_locations = our_items[key], their_items[key]
        is_removed_by_both = base_locations.keys() - our_locations.keys() - their_locations.keys()
        if is_removed_by_both and our_locations.keys() != their_locations.keys():
            for section_key, node in (*our_locations.items(), *their_locations.items()):
                node.is_disputed = section_key not in base_locations


def _index_items(nodes: list[Node]) -> dict[str, dict[str, Node]]:
    """Return the list items by their key and their section's key."""
    items: dict[str, dict[str, Node]] = defaultdict(dict)
    for section_key, node in walk_nodes(nodes):
        if node.kind is Kind.ITEM:
            items[node.key][section_key] = node
    return items
