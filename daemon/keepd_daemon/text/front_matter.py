"""Flat front matter, read a key at a time so that one bad line spoils nothing else."""

import json
import re

from msgspec import Struct

from keepd_daemon.text.yaml_reader import BadYaml, load_yaml

_KEY_FOLLOWS = re.compile(r"(?:\s*+#[^\n]*\n)*+\s*+[\"']?[\w-]+[\"']?[ \t]*:")
# Blank lines, comments and a title may stand above the opening fence, if a key follows it.
_OPENING = re.compile(
    r"\A\s*+---[ \t]*\n"
    r"|\A(?:\s*+(?:#[^\n]*|<!--[^\n]*-->)\n){1,5}\s*+---[ \t]*\n"
    rf"(?={_KEY_FOLLOWS.pattern})"
)
_CLOSING = re.compile(r"^[ \t]*(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.M)
_KEY = re.compile(r"(\s*+)[\"']?([^\W\d][\w .-]{0,80}?)[\"']?[ \t]*:[ \t]*(.*)")
_COMMENT = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\[\\"]|\S|[^\S\n]++(?!#))*+""")
# JSON lets these stand in a string. YAML refuses them, or takes them for line breaks.
_NOT_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN = re.compile(r"\w[\w.-]*")


class FrontMatter(Struct, frozen=True):
    start: int  # offset of the first line inside the fences
    end: int  # offset of the closing fence
    body_start: int
    closed: bool


class Field(Struct, frozen=True):
    key: str  # lower case, with underscores
    raw: str  # everything after the colon, continuation lines included
    first_line: int  # index into the lines of the text that was scanned
    end_line: int

    def value(self) -> str | list[str]:
        """The value without quotes or comment. Raises BadYaml."""
        if "\n" not in self.raw and not self.raw.startswith(("'", '"', "[")):
            return "" if self.raw.startswith("#") else _split_comment(self.raw)[0]
        loaded = load_yaml(self.raw)
        if loaded is None or isinstance(loaded, str):
            return loaded or ""
        if isinstance(loaded, list) and all(isinstance(item, str) for item in loaded):
            return loaded
        raise BadYaml("is nested, where one value or a list is expected")


def find_front_matter(text: str) -> FrontMatter | None:
    opening = _OPENING.match(text)
    if not opening:
        return None
    start = opening.end()
    if closing := _CLOSING.search(text, start):
        return FrontMatter(start, closing.start(), closing.end(), closed=True)
    # With no key after it, the line was only a horizontal rule.
    keyed = _KEY_FOLLOWS.match(text, start)
    return FrontMatter(start, len(text), len(text), closed=False) if keyed else None


def scan_fields(block: str) -> list[Field]:
    """The top-level `key: value` lines of a YAML block, in order."""
    fields: list[tuple[str, dict[int, str]]] = []  # each key, and the lines of its value by number
    indent, continues = 0, False
    for number, line in enumerate(block.split("\n")):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = _KEY.match(line)
        if match and (len(match[1]) <= indent or not continues):
            value = match[3].rstrip()
            indent, continues = len(match[1]), not value or value[0] in "#|>[{\"'"
            fields.append((normal_key(match[2]), {number: value}))
        elif fields and (line[0].isspace() or line[0] in "-]"):
            fields[-1][1][number] = line
    return [Field(key, "\n".join(lines.values()), min(lines), max(lines) + 1) for key, lines in fields]


def read_fields(text: str) -> dict[str, Field]:
    """A document's front matter by key. The last of two equal keys wins."""
    found = find_front_matter(text)
    return {field.key: field for field in scan_fields(text[found.start : found.end])} if found else {}


def normal_key(key: str) -> str:
    return re.sub(r"[- ]", "_", key.strip().lower())


def format_value(value: bool | int | str | list[str]) -> str:
    """One line of YAML that reads back as this value."""
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def set_field(text: str, key: str, formatted: str | None) -> str:
    """The document with one key changed, or removed for None. Comments and other lines stay."""
    found = find_front_matter(text)
    if found is None:
        return text if formatted is None else f"---\n{key}: {formatted}\n---\n{text}"
    block = text[found.start : found.end]
    lines = block.split("\n")
    matches = [field for field in scan_fields(block) if field.key == key]
    if not matches and formatted is not None:
        lines.insert(len(lines) - 1, f"{key}: {formatted}")
    for field in reversed(matches):
        old = lines[field.first_line : field.end_line]
        comment = _split_comment(old[0])[1]
        kept = [line for line in old[1:] if line.lstrip().startswith("#")]
        if formatted is not None and field is matches[-1]:
            indent = old[0][: len(old[0]) - len(old[0].lstrip())]
            kept.insert(0, f"{indent}{key}: {formatted}{comment}")
        elif comment:
            kept.insert(0, comment.lstrip())
        lines[field.first_line : field.end_line] = kept
    block = "\n".join(lines)
    edited = text[: found.start] + block + text[found.end :]
    if found.closed and not find_front_matter(edited) and scan_fields(block):
        # Below a title, it is front matter only while a key comes first. At the top it always is.
        above = text[: text.rindex("---", 0, found.start)]
        return f"---\n{block}---\n{above}{text[found.body_start :]}"
    return edited


def _split_comment(line: str) -> tuple[str, str]:
    match = _COMMENT.match(line)
    end = match.end() if match else len(line)
    return line[:end].rstrip(), line[end:]
