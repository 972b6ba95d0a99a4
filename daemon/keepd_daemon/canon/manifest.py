"""The derived files, `manifest.json` and `edges.jsonl`, byte for byte as other tools write them."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from keepd_daemon.canon.schema import quote, type_of
from keepd_daemon.hashing import sha256_hex

MANIFEST_FILE = "core/meta/manifest.json"
EDGES_FILE = "core/meta/graph/edges.jsonl"

_PLURALS = {
    "event": "events",
    "fact": "facts",
    "state": "states",
    "identity": "identities",
    "competence": "competences",
    "procedure": "procedures",
}
# ICU's root order for what sorts below the digits.
_PUNCTUATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_WEIGHTS = {ord(character): weight for weight, character in enumerate(_PUNCTUATION)}


class Edge(NamedTuple):
    src: str
    rel: str
    dst: str


def collation_key(text: str) -> tuple[str, str, str]:
    """Letters decide first, then accents, then case, with lower case ahead."""
    accented = unicodedata.normalize("NFD", text)
    letters = accented if text.isascii() else "".join(c for c in accented if not unicodedata.combining(c))
    return letters.casefold().translate(_WEIGHTS), accented.casefold(), accented.swapcase()


def sorted_edges(edges: Iterable[Edge]) -> list[Edge]:
    return sorted(set(edges), key=lambda edge: collation_key("\t".join(edge)))


def count_records(ids: set[str]) -> dict[str, int]:
    counts = Counter(map(type_of, ids))
    return {plural: counts[name] for name, plural in _PLURALS.items()}


def render_edges(edges: list[Edge], today: str) -> str:
    return "".join(quote({"batch": today, **edge._asdict(), "at": today}) + "\n" for edge in edges)


def render_manifest(
    *,
    schema_version: str,
    now: str,
    counts: dict[str, int],
    record_checksums: dict[str, str],
    system_checksums: dict[str, str],
    edges: list[Edge],
) -> str:
    manifest = {
        "schema_version": schema_version,
        "last_updated": now,
        "record_counts": counts,
        "checksums": dict(sorted((record_checksums | system_checksums).items())),
        "reconciliation": {
            "strategy": "content-addressed-graph-rebuild",
            "record_file_count": len(record_checksums),
            "record_checksum_digest": _digest(
                f"{path}\t{record_checksums[path]}" for path in sorted(record_checksums, key=collation_key)
            ),
            "edges_digest": _digest("\t".join([*edge, "1"]) for edge in edges),
        },
        "edges_count": len(edges),
    }
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


def _digest(lines: Iterable[str]) -> str:
    return sha256_hex("\n".join(lines).encode())
