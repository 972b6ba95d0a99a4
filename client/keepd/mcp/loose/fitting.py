"""Fitting what was given to a tool's schema, and keeping account of what that changed or left out."""

import re
from collections.abc import Iterator
from typing import Any

from keepd.mcp.loose.names import meant
from keepd.mcp.loose.strings import items, unpacked

Schema = dict[str, Any]

_WRAPPERS = ("arguments", "args", "input", "parameters", "params", "update", "proposal")
# Where several texts can stand for one, and what goes between them. An id or a date cannot be several.
_PROSE = (
    *("summary", "focus", "body", "text", "description", "rationale", "uncertainty", "excerpt"),
    *("decision", "context", "consequences", "alternatives"),
)
_JOINTS = {"query": " ", "title": " ", "name": " ", "kind": ", "}
_IDS = ("id", "conversation", "supersedes", "handled_corrections")
_COMMA_LISTS = ("tags", "triggers", "handled_corrections")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "off", "0"), False)
_INTEGER = re.compile(r"(?:adr[- ]?|#)?([-+]?\d{1,18}|\d{1,3}(?:,\d{3}){1,5})(?:\.0*)?", re.I)
_NULLS = ("null", "undefined")
_NOTHINGS = (*_NULLS, "", "none", "none.", "n/a")


class Unusable(ValueError):
    """The message completes a sentence that starts with the argument's name."""


class Fitting:
    """Sentences for the agent are added to `changed` and `ignored`."""

    def __init__(self, changed: list[str], ignored: list[str]) -> None:
        self._changed = changed
        self._ignored = ignored

    def fit(self, value: Any, schema: Schema, path: str = "") -> Any:
        """Raises Unusable."""
        match schema["type"]:
            case "object":
                return self._object(value, schema, path)
            case "array":
                return self._list(value, schema["items"], path)
            case "string" if "enum" in schema:
                return self._choice(self._text(value, path), schema["enum"], path)
            case "string":
                return self._text(value, path)
            case "integer":
                return _integer(value)
        if (truth := _TRUTHS.get(str(value).strip().lower())) is None:
            raise Unusable("must be true or false")
        return truth

    def _object(self, given: Any, schema: Schema, path: str) -> dict[str, Any]:
        fields, required = schema["properties"], schema.get("required", [])
        value = unpacked(given)
        if isinstance(value, list) and len(value) == 1:
            value = unpacked(value[0])
        if isinstance(value, str | list) and len(required) == 1:
            self._changed.append(f"Took {_called(path)} as `{required[0]}`.")
            value = {required[0]: value}
        elif not isinstance(value, dict):
            raise Unusable(f"must be an object with {_listed(required or fields)}")
        elif value is not given:
            self._changed.append(f"Took {_called(path)} as an object.")
        fitted: dict[str, Any] = {}
        for name, member in self._members(value, fields, path):
            place = f"{path}.{name}".lstrip(".")
            if self._is_absent(member, fields[name], place, name in required):
                continue
            try:
                member = self.fit(member, fields[name], place)
            except Unusable as problem:
                if name in required and name not in fitted:
                    raise Unusable(f"has an unusable `{name}`, which {problem}") from None
                self._ignored.append(f"Ignored `{place}`, which {problem}.")
                continue
            if member is None:
                continue
            if not fitted.get(name):
                fitted[name] = member
            elif member != fitted[name] and isinstance(member, list):
                fitted[name] += member
            elif member != fitted[name]:
                self._ignored.append(f"Ignored a second `{place}`, given under another name.")
        if missing := [name for name in required if name not in fitted]:
            raise Unusable(f"lacks {_listed(missing)}")
        return fitted

    def _members(self, given: dict[str, Any], fields: Schema, path: str) -> Iterator[tuple[str, Any]]:
        """Under their right names. Those that were spelled right come first, and so prevail."""
        inner = next((name for name in fields if fields[name]["type"] == "object"), None)
        strays = {}
        for word in sorted(given, key=lambda word: word not in fields):
            value, name = given[word], meant(word, fields)
            if name:
                if name != word and value is not None:
                    self._changed.append(f"Took `{word[:40]}` as `{name}`.")
                yield name, value
            elif word.lower() in _WRAPPERS and isinstance(wrapped := unpacked(value), dict):
                self._changed.append(f"Took the arguments out of `{word}`.")
                yield from self._members(wrapped, fields, path)
            elif inner and meant(word, fields[inner]["properties"]):
                self._changed.append(f"Took `{word[:40]}` as a part of `{inner}`.")
                strays[word] = value
            elif value is not None:
                self._ignored.append(f"Ignored `{word[:40]}`: {_called(path)} takes {_listed(fields)}.")
        if inner and strays:
            yield inner, strays

    def _is_absent(self, value: Any, schema: Schema, path: str, required: bool) -> bool:
        if isinstance(value, str) and not required:
            absent = value.strip().lower() in (_NULLS if schema["type"] == "string" else _NOTHINGS)
            if absent and value.strip():
                self._changed.append(f"Took `{path}` as not given.")
            return absent
        return value is None or (value is False and schema["type"] != "boolean")

    def _list(self, given: Any, schema: Schema, path: str) -> list[Any] | None:
        value = unpacked(given)
        if isinstance(value, dict) and list(value) in (["items"], [_name(path)]):
            value = unpacked(*value.values())
        if isinstance(value, list) and len(value) == 1 and isinstance(only := unpacked(value[0]), list):
            value = only if only and all(isinstance(item, str | dict) for item in only) else value
        if isinstance(value, str) and _name(path) in _COMMA_LISTS:
            value = [word.strip() for item in items(value) for word in item.split(",") if word.strip()]
        elif isinstance(value, str):
            value = items(value)
        elif isinstance(value, bool):
            raise Unusable("must be a list")
        members = list(_flat(value))
        if _name(path) == "notes":
            members = [note for member in members for note in _filed(unpacked(member), schema)]
        if members != given:
            self._changed.append(f"Took `{path}` as a list of {len(members)}.")
        fitted = []
        for number, member in enumerate(members, 1):
            try:
                fitted.append(self.fit(member, schema, path))
            except Unusable as problem:
                self._ignored.append(f"Ignored item {number} of `{path}`, which {problem}.")
        return None if members and not fitted else fitted  # an empty list would clear what is stored

    def _text(self, value: Any, path: str) -> str:
        name = _name(path)
        if isinstance(value, str):
            return _id(value) if name in _IDS else value
        if isinstance(value, bool):
            raise Unusable("must be text")
        texts = [text for member in _flat(value) if (text := _spelled(member))]
        if len(texts) > 1 and name in _PROSE:
            texts = ["\n".join(text if re.match(r"[-*] |\d+\. ", text) else f"- {text}" for text in texts)]
        if len(texts) > 1 and name not in _JOINTS:
            raise Unusable("must be one text, not several")
        self._changed.append(f"Took `{path}` as text.")
        return _JOINTS.get(name, "").join(texts)

    def _choice(self, word: str, choices: list[str], path: str) -> str:
        if (choice := meant(word, choices)) is None:
            raise Unusable(f"must be one of {_listed(choices)}")
        if choice != word:
            self._changed.append(f"Took `{path}` as `{choice}`.")
        return choice


def _id(text: str) -> str:
    text = text.strip(" \t\r\n`'\"")
    return text.lower() if re.fullmatch("[0-9A-F]{4,12}", text) else text


def _integer(value: Any) -> int:
    if found := _INTEGER.fullmatch(str(value).strip()):
        return int(found[1].replace(",", ""))
    raise Unusable("must be a whole number")


def _filed(note: Any, schema: Schema) -> list[Any]:
    """A note may name its file as `{"patterns": text}` or as `patterns: text`."""
    if isinstance(note, str) and (found := re.fullmatch(r"([\w.-]+): (.+)", note, re.S)):
        return [{"file": found[1], "text": found[2]}]
    if isinstance(note, dict) and note and not any(meant(word, schema["properties"]) for word in note):
        return [{"file": file, "text": text} for file, texts in note.items() for text in _flat(texts)]
    return [note]


def _flat(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for member in value:
            yield from _flat(member)
    elif value is not None:
        yield value


def _spelled(value: Any) -> str:
    """An object as text, with nothing of it lost."""
    if not isinstance(value, dict):
        return str(value).lower() if isinstance(value, bool) else str(value)
    parts = {word: text for word in value if (text := ", ".join(map(_spelled, _flat(value[word]))))}
    if len(parts) == 1 and meant(
        word := next(iter(parts)), ("text", "title", "item", "step", "task", "value")
    ):
        return parts[word]
    return "; ".join(f"{word}: {text}" for word, text in parts.items())


def _name(path: str) -> str:
    return path.rpartition(".")[2]


def _called(path: str) -> str:
    return f"`{path}`" if path else "the call"


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)
