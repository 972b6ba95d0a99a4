"""Finding the versions of each node in the base, our side and their side."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from keepd_daemon.merge.nodes import Kind, Node

_MIN_SIMILARITY = 0.5
_MAX_COMPARISONS = 250_000
_GENERATED_KINDS = (Kind.RECORD, Kind.FOCUS)


class Versions:
    """One node in the three files. None where a file lacks it."""

    def __init__(self, base: Node | None, ours: Node | None, theirs: Node | None) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs


def match_nodes(base: list[Node], ours: list[Node], theirs: list[Node]) -> dict[Node, Versions]:
    """Return the versions of every node in the three lists."""
    in_ours, in_theirs = _pair_identical(base, ours), _pair_identical(base, theirs)
    added_ours, added_theirs = _exclude_paired(ours, in_ours), _exclude_paired(theirs, in_theirs)
    in_both = _pair_identical(added_ours, added_theirs)
    added_ours = [node for node in added_ours if node not in in_both]
    added_theirs = _exclude_paired(added_theirs, in_both)
    # If one side left a node unchanged, the other side's edit merges as a deletion and an addition.
    for pairs, other_pairs, added in ((in_ours, in_theirs, added_ours), (in_theirs, in_ours, added_theirs)):
        missing = [node for node in base if node not in pairs and node.kind not in _GENERATED_KINDS]
        changed = [node for node in missing if not _is_unchanged(node, other_pairs.get(node))]
        pairs |= _pair_similar(changed, added)
    groups = [
        *(Versions(node, in_ours.get(node), in_theirs.get(node)) for node in base),
        *(Versions(None, node, in_both.get(node)) for node in _exclude_paired(ours, in_ours)),
        *(Versions(None, None, node) for node in _exclude_paired(added_theirs, in_theirs)),
    ]
    return {node: group for group in groups for node in (group.base, group.ours, group.theirs) if node}


def _is_unchanged(base: Node, version: Node | None) -> bool:
    return version is not None and version.content == base.content


def _exclude_paired(nodes: list[Node], pairs: dict[Node, Node]) -> list[Node]:
    paired = set(pairs.values())
    return [node for node in nodes if node not in paired]


def _pair_identical(left: list[Node], right: list[Node]) -> dict[Node, Node]:
    """Pair nodes of equal content, then those of equal key. Duplicates are paired in order."""
    pairs: dict[Node, Node] = {}

    def pair_by(get_identity: Callable[[Node], Hashable]) -> None:
        candidates: dict[Hashable, deque[Node]] = defaultdict(deque)
        for node in _exclude_paired(right, pairs):
            candidates[node.kind, get_identity(node)].append(node)
        for node in left:
            identity = get_identity(node)
            if identity and node not in pairs and (matches := candidates[node.kind, identity]):
                pairs[node] = matches.popleft()

    pair_by(lambda node: node.content)
    pair_by(lambda node: node.key)
    return pairs


def _pair_similar(base: list[Node], added: list[Node]) -> dict[Node, Node]:
    """Pair each node of `base` with the node of `added` that is most likely its edited version."""
    if len(base) * len(added) > _MAX_COMPARISONS:
        return dict(zip(base, added, strict=False))  # a wrong pair causes a conflict, a missing one hides it
    scored = [(score, old, new) for old in base for new in added if (score := _score_edit(old, new))]
    pairs: dict[Node, Node] = {}
    paired: set[Node] = set()
    for _, old, new in sorted(scored, key=lambda candidate: -candidate[0]):
        if old not in pairs and new not in paired:
            pairs[old] = new
            paired.add(new)
    return pairs


def _score_edit(old: Node, new: Node) -> float:
    """Return 0 unless `new` may be an edited version of `old`."""
    if old.kind is not new.kind or (old.kind is Kind.ENTRY and old.key and new.key):
        return 0
    similarity = 2 * len(old.words & new.words) / (len(old.words) + len(new.words) or 1)
    has_same_heading = old.content.partition("\n")[0] == new.content.partition("\n")[0]
    if has_same_heading or old.kind is Kind.TEXT:  # two rewrites of a paragraph may share no word with it
        return 1 + similarity
    return similarity if similarity >= _MIN_SIMILARITY else 0
