"""The text of a memory, `<slug>.md`, and of its line in `MEMORY.md`."""

import contextlib
import re
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.front_matter import Field, find_front_matter, read_fields
from keepd_daemon.text.privacy import private_spans, public_lines
from keepd_daemon.text.private_tags import find_tags
from keepd_daemon.text.yaml_reader import BadYaml

INDEX_NAME = "MEMORY.md"
TYPES = ("user", "feedback", "project", "reference")

_LINE = re.compile(
    r"\s*(?:[-*+]|\d{1,4}[.)])\s*\**\[(.{0,500}?)\]\(<?(?:\./)?([^()<>/]{1,230}\.md)>?\)\**[\s—–:-]*(.*)",
    re.I,
)
_SAMPLE = ("title", "slug.md")


class Memory(Struct, frozen=True):
    name: str
    description: str
    type: str
    body: str
    triggers: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n\n".join(dict.fromkeys(filter(None, [self.description, self.body])))

    @property
    def warning(self) -> str:
        missing = [key for key in ("name", "description", "type") if not getattr(self, key)]
        faults = [f"missing {', '.join(missing)}"] * bool(missing)
        faults += [f"unknown type {self.type[:40]}"] * (self.type not in ("", *TYPES))
        return "; ".join(faults)


class IndexLine(Struct, frozen=True):
    index: int  # of the line in the file
    file: str
    description: str


def parse_memory(public: str) -> Memory:
    fields = read_fields(public)
    name, description, kind, triggers = (
        _text(fields.get(key)) for key in ("name", "description", "type", "triggers")
    )
    front_matter = find_front_matter(public)
    body = public[front_matter.body_start if front_matter else 0 :].strip()
    words = tuple(re.findall(r"\w[\w.:/-]*", triggers))
    return Memory(name, description, kind.partition(" #")[0].strip().lower(), body, words)


def render_memory(memory: Memory) -> str:
    triggers = f"triggers: [{', '.join(memory.triggers)}]\n" * bool(memory.triggers)
    return (
        f"---\nname: {memory.name}\ndescription: {memory.description}\ntype: {memory.type}\n{triggers}---\n"
        f"\n{memory.body}\n"
    )


def index_lines(text: str) -> Iterator[IndexLine]:
    for index, line in unfenced_lines(public_lines(text)):
        if (match := _LINE.match(line)) and (match[1].lower(), match[2].lower()) != _SAMPLE:
            yield IndexLine(index, unquote(match[2]), match[3].strip())


def with_index_line(text: str, file: str, memory: Memory | None) -> str:
    """The index with exactly one line for the file, or with none. Its prose and private text stay."""
    lines = text.split("\n")
    wanted = [f"- [{memory.name}]({file}) — {memory.description}"] if memory else []
    may_list = file.lower() in unquote("\n".join(public_lines(text))).lower()
    found = (
        [line.index for line in index_lines(text) if line.file.lower() == file.lower()] if may_list else []
    )
    for index in reversed(found):
        private = _list_private_parts(lines[index])
        lines[index : index + 1] = [*(wanted if index == found[0] else []), *private]
    if wanted and not found:
        lines[len(lines) - (lines[-1] == "") :] = [*wanted, ""]
    return "\n".join(lines)


def _text(field: Field | None) -> str:
    """Values are written unquoted, so only one that is plainly YAML is read as YAML."""
    raw = field.raw.strip() if field else ""
    quoted = len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "\"'"
    if field and (quoted or re.match(r"[|>][+-]?\n", raw)):
        with contextlib.suppress(BadYaml):
            raw = str(field.value())
    return one_line(raw)


def _list_private_parts(line: str) -> list[str]:
    """Return the private blocks of `line`, including the end of one that was opened on an earlier line."""
    tags = find_tags(line)
    parts = [line[: tags[0].end]] if tags and tags[0].is_closing else []
    return [*parts, *(line[start:end] for start, end in private_spans(line))]
