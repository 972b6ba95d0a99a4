"""The text of a durable note or proposal. Revising one changes only the properties and sections named."""

import contextlib
import re

from msgspec import Struct

from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.front_matter import Field, find_front_matter, format_value, read_fields, set_field
from keepd_daemon.text.markdown import Section, section_bodies, sections, title_key
from keepd_daemon.text.privacy import private_spans, public_lines
from keepd_daemon.text.yaml_reader import BadYaml

CLAIM, PROPOSED_CLAIM = "Claim", "Proposed claim"
INTERPRETATION, UNCERTAINTY = "Interpretation and uncertainty", "Uncertainty"
DESTINATION = "Destination and effect"
EVIDENCE = "Sources and evidence"
REVIEW = "Review"
RELATIONS = "Relations"

_HEADING = re.compile(r"(?= {0,3}\\*(?:#{1,2}[ \t\xa0]|##[^\W\d]))( *)")
_ESCAPED_HEADING = re.compile(r"^( {0,3})\\(?=\\*(?:#{1,2}[ \t\xa0]|##[^\W\d]))")
_QUOTE = re.compile(
    r"(?:^[ \t]*>.*\n?)+|^[ \t]*(?P<fence>`{3,20}+|~{3,20}+).*\n(?P<fenced>(?s:.*?))\n[ \t]*(?P=fence)", re.M
)
_SOURCE = re.compile(
    r"`([^`\n]+)`|\]\(<?([^()<>\n]+)>?\)|^(?:[^\w\n]|_)*source[*_]*:[*_]*+[ \t]*([^\s`\[][^`\[\n]*)$",
    re.I | re.M,
)


class Citation(Struct, frozen=True):
    source: str
    excerpt: str


class Note(Struct, frozen=True):
    """Public text only. A note that a person wrote may have no properties and no sections."""

    title: str
    properties: dict[str, str | list[str]]
    bodies: dict[str, str]  # by `title_key`; the empty key holds what is under no `##` heading

    def word(self, key: str) -> str:
        value = self.properties.get(key, "")
        return one_line(value if isinstance(value, str) else ", ".join(value))

    def words(self, key: str) -> list[str]:
        value = self.properties.get(key, [])
        listed = value.split(",") if isinstance(value, str) else value
        return [word for text in listed if (word := one_line(text))]

    def section(self, *titles: str) -> str:
        return next(filter(None, (self.bodies.get(title_key(title)) for title in titles)), "")

    @property
    def review_state(self) -> str:
        """Empty for a person's own note. Wherever a proposal lies, only its state says it was approved."""
        state = "_".join(title_key(self.word("ck_review_state")).split())
        return state or ("pending" if title_key(PROPOSED_CLAIM) in self.bodies else "")

    @property
    def status(self) -> str:
        return self.word("ck_status").lower() or "current"

    @property
    def claim(self) -> str:
        return _unescaped(self.section(CLAIM, PROPOSED_CLAIM) or self.text)

    @property
    def uncertainty(self) -> str:
        return _unescaped(self.section(INTERPRETATION, UNCERTAINTY))

    @property
    def text(self) -> str:
        """Without its history, which may quote claims that no longer hold."""
        return "\n\n".join(body for key, body in self.bodies.items() if body and key != title_key(REVIEW))

    @property
    def citations(self) -> list[Citation]:
        """Each quotation, with the last source named above it."""
        text, found, position, source = self.section(EVIDENCE), [], 0, ""
        for quote in _QUOTE.finditer(text):
            source = _last_source(text[position : quote.start()]) or source
            excerpt = quote["fenced"] if quote["fence"] else re.sub(r"(?m)^[ \t]*> ?", "", quote[0])
            found.append(Citation(source, excerpt.strip()))
            position = quote.end()
        return found or [Citation(source, "") for source in filter(None, [_last_source(text)])]


def parse_note(public: str, stem: str) -> Note:
    title = next((section.title for section in sections(public) if section.level == 1), "")
    properties = {key: _value(field) for key, field in read_fields(public).items()}
    return Note(title or stem, properties, section_bodies(public))


class Revision:
    def __init__(self, text: str, title: str) -> None:
        self.text = text if text.strip() else f"# {title}\n"
        if not find_front_matter(self.text):
            self.text = f"---\n---\n{self.text}"

    def set_property(self, key: str, value: str | list[str] | None) -> None:
        self.text = set_field(self.text, key, None if value is None else format_value(value))

    def set_title(self, title: str) -> None:
        found = sections("\n".join(public_lines(self.text)))
        heading = next((section for section in found if section.level == 1), None)
        if heading is None:
            self._splice(found[0].start, found[0].start, [f"# {title}"])
        elif heading.title != title:
            self._replace(heading.heading, heading.start, f"# {title}")

    def set_section(self, title: str, body: str) -> None:
        """Private text in the section stays."""
        if section := self._find(title):
            self._replace(section.start, section.end, f"\n{body}" if body else "", after=[""])
        else:
            self.text = f"{self.text.rstrip()}\n\n## {title}\n" + (f"\n{body}\n" if body else "")

    def add_to_section(self, title: str, text: str) -> None:
        section = self._find(title)
        lines = self.text.split("\n")
        filled = [i for i in range(section.start, section.end) if lines[i].strip()] if section else []
        if filled:
            self._splice(filled[-1] + 1, filled[-1] + 1, text.split("\n"))
        else:
            self.set_section(title, text)

    def rename_section(self, old: str, new: str | None) -> None:
        """None removes it."""
        if section := self._find(old):
            self._replace(section.heading, section.start if new else section.end, f"## {new}" if new else "")

    def _find(self, title: str) -> Section | None:
        found = sections("\n".join(public_lines(self.text)))
        return next(
            (part for part in found if (part.level, title_key(part.title)) == (2, title_key(title))), None
        )

    def _replace(self, start: int, end: int, text: str, after: list[str] | None = None) -> None:
        old = "\n".join(self.text.split("\n")[start:end])
        private = [old[first:last] for first, last in private_spans(old)]
        # A block that runs on past these lines is closed by a later one, so it stays last.
        self._splice(start, end, [*(text.split("\n") if text else []), *private, *(after or [])])

    def _splice(self, start: int, end: int, lines: list[str]) -> None:
        old = self.text.split("\n")
        self.text = "\n".join([*old[:start], *lines, *old[end:]])


def escaped(text: str) -> str:
    """Text for a section, in which no line starts another. Code is left as it is."""
    lines = text.split("\n")
    for index, line in unfenced_lines(list(lines)):
        if heading := _HEADING.match(line):
            lines[index] = f"{heading[1]}\\{line[heading.end() :]}"
    return "\n".join(lines)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n")) if text else ""


def render_citation(citation: Citation) -> str:
    source = f"Source: `{citation.source}`" if citation.source else ""
    return "\n\n".join(filter(None, [source, quoted(citation.excerpt)]))


def _unescaped(text: str) -> str:
    lines = text.split("\n")
    for index, line in unfenced_lines(list(lines)) if "\\" in text else ():
        lines[index] = _ESCAPED_HEADING.sub(r"\1", line)
    return "\n".join(lines)


def _last_source(text: str) -> str:
    return next((match[match.lastindex or 0].strip() for match in reversed([*_SOURCE.finditer(text)])), "")


def _value(field: Field) -> str | list[str]:
    if field.raw == "[]":
        return []  # spares loading YAML for most notes
    with contextlib.suppress(BadYaml):
        return field.value()
    return field.raw
