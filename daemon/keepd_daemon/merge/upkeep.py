"""Three-way merge of `upkeep/ID.json`."""

import json
from typing import Any

_DEFAULTS = {"pinned": False, "earlier": [], "accepted": {}, "distinct": [], "retracted": ""}


def merge_upkeep(base: str, ours: str, theirs: str) -> str:
    """Raise ValueError if a version is not a JSON object, or a field has no merge rule."""
    versions = [json.loads(text or "{}") for text in (base, ours, theirs)]
    if not all(isinstance(version, dict) for version in versions):
        raise ValueError("expected a JSON object")
    merged = {
        name: _merge_field(name, *(version.get(name, _DEFAULTS.get(name)) for version in versions))
        for name in versions[1] | versions[2]
    }
    return json.dumps(merged, indent=1, ensure_ascii=False) + "\n"


def _merge_field(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    if ours == theirs or base in (ours, theirs):
        return theirs if ours == base else ours
    match name:
        case "accepted":
            return {key: max(ours.get(key, 0), theirs.get(key, 0)) for key in sorted(ours | theirs)}
        case "distinct":
            return sorted({*ours, *theirs})
        case "retracted":
            return "; ".join(sorted(filter(None, (ours, theirs))))
        case "earlier" if ours[: len(base)] == theirs[: len(base)] == base:
            added = sorted(ours[len(base) :] + theirs[len(base) :], key=lambda item: item["changed_at"])
            return base + list({(item["id"], item["title"], item["body"]): item for item in added}.values())
    raise ValueError(f"both sides changed {name!r}")
