"""Three-way merge of node lists."""

from collections import defaultdict
from itertools import pairwise

from keepd_daemon.merge.lines import merge_lines
from keepd_daemon.merge.matching import Versions, match_nodes
from keepd_daemon.merge.nodes import Kind, Node, choose_changed, render_nodes

_NEEDS_GAP = (Kind.ENTRY, Kind.SECTION, Kind.TEXT, Kind.FOOTER)


class TreeMerger:
    def __init__(self, marker_size: int) -> None:
        self.conflict_count = 0
        self._marker_size = marker_size

    def merge_nodes(self, base: list[Node], ours: list[Node], theirs: list[Node]) -> list[Node]:
        versions = match_nodes(base, ours, theirs)
        base_order, our_order, their_order = (
            [versions[node] for node in nodes] for nodes in (base, ours, theirs)
        )
        if _is_reordered(base_order, their_order) and not _is_reordered(base_order, our_order):
            our_order, their_order = their_order, our_order
        results = [(group, self._merge_versions(group)) for group in _interleave(our_order, their_order)]
        merged = [(group, node) for group, node in results if node]
        adjacent = {*pairwise(our_order), *pairwise(their_order)}
        for (previous_group, _), (group, node) in pairwise(merged):
            if not node.gap and node.kind in _NEEDS_GAP and (previous_group, group) not in adjacent:
                node.gap = [""]
        return [node for _, node in merged]

    def build_conflict(self, ours: list[Node], theirs: list[Node]) -> Node:
        self.conflict_count += 1
        our_lines, their_lines = (
            [*nodes[0].render(), *render_nodes(nodes[1:])] if nodes else [] for nodes in (ours, theirs)
        )
        start, separator, end = (character * self._marker_size for character in "<=>")
        lines = [f"{start} ours", *our_lines, separator, *their_lines, f"{end} theirs"]
        return Node(Kind.CONFLICT, (ours or theirs)[0].gap, lines)

    def _merge_versions(self, group: Versions) -> Node | None:
        base, ours, theirs = group.base, group.ours, group.theirs
        if any(node.is_discarded for node in (ours, theirs) if node):
            return None
        if ours and theirs:
            return self._merge_both(base, ours, theirs) or self.build_conflict([ours], [theirs])
        node = ours or theirs
        if node is None or (base and base.content == node.content):
            return None
        if base or node.is_disputed:
            return self.build_conflict([ours] if ours else [], [theirs] if theirs else [])
        for index, child in enumerate(node.children):
            added = Versions(None, child, None) if ours else Versions(None, None, child)
            node.children[index] = self._merge_versions(added) or child
        return node

    def _merge_both(self, base: Node | None, ours: Node, theirs: Node) -> Node | None:
        """Return None for a conflict."""
        lines = _merge_own_lines(base, ours, theirs)
        if lines is None:
            return None
        gap = choose_changed(base.gap if base else None, ours.gap, theirs.gap)
        merged = Node(ours.kind, gap, lines, ours.key)
        if ours.children or theirs.children:
            merged.children = self.merge_nodes(base.children if base else [], ours.children, theirs.children)
        return merged


def _merge_own_lines(base: Node | None, ours: Node, theirs: Node) -> list[str] | None:
    if ours.lines == theirs.lines or (base and base.lines in (ours.lines, theirs.lines)):
        return choose_changed(base.lines if base else None, ours.lines, theirs.lines)
    is_same_section = ours.kind is Kind.SECTION and base is None and ours.key != "#"
    if ours.content == theirs.content or ours.kind is Kind.FOOTER or is_same_section:
        return max(ours.lines, theirs.lines)  # independent of direction; of two footers, the later date
    if base is None:
        return None
    if base.content in (ours.content, theirs.content):
        return theirs.lines if base.content == ours.content else ours.lines
    return merge_lines(base.lines, ours.lines, theirs.lines)


def _is_reordered(base: list[Versions], side: list[Versions]) -> bool:
    retained = set(side)
    return [group for group in side if group.base] != [group for group in base if group in retained]


def _interleave(primary: list[Versions], secondary: list[Versions]) -> list[Versions]:
    """Return `primary`, with each group that only `secondary` has inserted after its predecessor there."""
    in_primary, in_secondary = set(primary), set(secondary)
    primary_runs = _group_by_predecessor(primary, {group for group in primary if group.base} | in_secondary)
    secondary_runs = _group_by_predecessor(secondary, in_primary)
    ordered: list[Versions] = []
    for anchor in (None, *(group for group in primary if group.base or group in in_secondary)):
        runs = sorted(filter(None, (primary_runs[anchor], secondary_runs[anchor])), key=_rank_run)
        ordered += [*([anchor] if anchor else []), *(group for run in runs for group in run)]
    return ordered


def _group_by_predecessor(
    groups: list[Versions], anchors: set[Versions]
) -> dict[Versions | None, list[Versions]]:
    runs: dict[Versions | None, list[Versions]] = defaultdict(list)
    anchor = None
    for group in groups:
        if group in anchors:
            anchor = group
        else:
            runs[anchor].append(group)
    return runs


def _rank_run(run: list[Versions]) -> int:
    """Order two insertions at one position so that neither becomes part of the other's last node."""
    node = run[0].ours or run[0].theirs
    assert node
    if node.kind is Kind.SECTION and node.key == "#":
        return 0
    ranks = {Kind.ROW: 1, Kind.SECTION: 3, Kind.ENTRY: 4, Kind.RECORD: 4, Kind.FOOTER: 5}
    return ranks.get(node.kind, 2)
