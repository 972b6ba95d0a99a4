"""keepd's entries in a host's JSON settings, added and removed so that the user's stay."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keepd.setup import jsonc
from keepd.setup.parts import Json, Keys, Part, lookup


@dataclass(frozen=True)
class Items:
    """keepd's items in a JSON list. `strip` returns an item without keepd's share, or None if it is all."""

    keys: Keys
    wanted: list[Any]
    strip: Callable[[Any], Any]

    def apply(self, present: Any, add: bool) -> Any:
        if not isinstance(present, list | None):
            raise ValueError(f"{'.'.join(self.keys)} is not a list")
        missing = [item for item in self.wanted if add and item not in (present or [])]
        items: list[Any] = []
        for item in present or []:
            if add and item in self.wanted and item not in items:
                items.append(item)
            elif (rest := self.strip(item)) is not None:
                items.append(rest)
            elif missing:
                items.append(missing.pop(0))  # in place, since a host may trust the user's hooks by position
        return items + missing


@dataclass(frozen=True)
class Member:
    """keepd's object under a key. Keys that the user added to it stay until it is removed."""

    keys: Keys
    wanted: Json

    def apply(self, present: Any, add: bool) -> Any:
        if not isinstance(present, dict | None):
            raise ValueError(f"{'.'.join(self.keys)} is not an object")
        return (present or {}) | self.wanted if add else {}


@dataclass(frozen=True)
class JsonFile:
    path: Path
    holds: str
    entries: Sequence[Items | Member]
    required: Json = field(default_factory=dict)  # by the host, in any such file

    def added(self, text: str) -> str:
        text = text if text.strip() else "{}\n"
        settings = load_object(text)
        settings |= self.required | settings
        for entry in self.entries:
            parent = settings
            for key in entry.keys[:-1]:
                parent[key] = {} if parent.get(key) is None else parent[key]
                if not isinstance(parent := parent[key], dict):
                    raise ValueError(f"{key} is not an object")
            parent[entry.keys[-1]] = entry.apply(parent.get(entry.keys[-1]), add=True)
        return jsonc.update(text, settings)

    def removed(self, text: str, were_empty: Sequence[Keys]) -> str:
        settings = load_object(text)
        for entry in self.entries:
            present = lookup(settings, entry.keys)
            if not present or (rest := entry.apply(present, add=False)) == present:
                continue
            keys = entry.keys
            lookup(settings, keys[:-1])[keys[-1]] = rest
            while keys and not lookup(settings, keys) and keys not in were_empty:
                del lookup(settings, keys[:-1])[keys[-1]]
                keys = keys[:-1]
        return jsonc.update(text, settings) if text.strip() else text

    def is_blank(self, text: str) -> bool:
        return text == jsonc.update("{}\n", self.required)


def load_object(text: str) -> Json:
    settings = jsonc.load(text) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def empty_containers(part: Part, text: str) -> list[Keys]:
    """Those that keepd is about to fill, and must leave behind when it goes."""
    if not isinstance(part, JsonFile):
        return []
    settings = load_object(text)
    prefixes = {entry.keys[:size] for entry in part.entries for size in range(1, len(entry.keys) + 1)}
    return sorted(keys for keys in prefixes if lookup(settings, keys) in ({}, []))
