"""The one tolerant Markdown reader: headings, sections and tags, outside code fences."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import private_spans, public_text
from keepd_daemon.text.private_tags import find_tags

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0]+|(?<=##)(?=[^\W\d]))(.*)")
_TAG = re.compile(r"[ \t]?<!--[ \t]*@(category|tag):[ \t]*+([^<>\n]{1,200}?)(?<![ \t])[ \t]*+-->\n?", re.I)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
_STRUCTURE = re.compile(
    r"^([ \t]*+)(?=#{1,6}[ \t\xa0]|##|<{7}|>{7}|```|~~~|---+[ \t]*$|===+[ \t]*$"
    r"|(?i:[*_](?:last updated|session):))",
    re.M,
)
_FOOTER = re.compile(r"\s*[*_](?:last updated|session):.*[*_]\s*", re.I)


class Section(Struct, frozen=True):
    """Line indexes. Text above the first heading is a section of level 0."""

    title: str
    level: int
    heading: int
    start: int
    end: int


def heading_of(line: str) -> tuple[int, str] | None:
    """Its level and title, if the line is a heading."""
    match = _HEADING.match(line) if "#" in line else None
    if match is None:
        return None
    title = match[2].strip()
    closed = title.rstrip("#")
    return len(match[1]), closed.strip() if closed.endswith(" ") else title


def sections(text: str, deepest: int = 2) -> list[Section]:
    """The document cut at each heading down to level `deepest`, without front matter and footer."""
    lines = text.split("\n")
    front_matter = find_front_matter(text)
    first = text.count("\n", 0, front_matter.body_start) if front_matter else 0
    headings = [("", 0, first, first)]
    for index, line in unfenced_lines(lines, first):
        if (found := heading_of(line)) and found[0] <= deepest:
            headings.append((found[1], found[0], index, index + 1))
    ends = [heading[2] for heading in headings[1:]] + [max(footer_start(lines), headings[-1][3])]
    return [Section(*heading, end) for heading, end in zip(headings, ends, strict=True)]


def footer_start(lines: list[str]) -> int:
    """Where a closing `---` and `*Last updated: ...*` begin; the number of lines if there are none."""
    filled = (index for index in reversed(range(len(lines))) if lines[index].strip())
    start = len(lines)
    for index in filled:  # a merge can leave two dates
        if not _FOOTER.fullmatch(lines[index]):
            return index if start < len(lines) and lines[index].strip() == "---" else start
        start = index
    return start


def section_bodies(text: str) -> dict[str, str]:
    """Each `##` section's text, by `title_key`."""
    lines = text.split("\n")
    bodies: dict[str, list[str]] = {}
    for section in sections(text):
        key = title_key(section.title) if section.level == 2 else ""
        bodies.setdefault(key, []).append("\n".join(lines[section.start : section.end]).rstrip())
    return {key: "\n".join(filter(None, pieces)).strip() for key, pieces in bodies.items()}


def title_key(title: str) -> str:
    """Equal for titles that differ only in letter case, emphasis, punctuation or spacing."""
    return " ".join(re.findall(r"[^\W_]+", title.casefold()))


def split_tags(text: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The text without its `@category` and `@tag` comments, then the categories, then the tags."""
    if "<" not in text:  # looking for one character is many times quicker than the pattern
        return text, (), ()
    found = [(kind.lower(), value.lower()) for kind, value in _TAG.findall(text)]
    return (
        _TAG.sub(lambda tag: "\n" if tag[0][0] != "<" and tag[0][-1] == "\n" else "", text),
        tuple(dict.fromkeys(value for kind, value in found if kind == "category")),
        tuple(dict.fromkeys(value for kind, value in found if kind == "tag")),
    )


def tag_lines(category: str, tags: Iterable[str] = ()) -> list[str]:
    labelled = [("category", category), *(("tag", tag) for tag in tags)]
    return [f"<!-- @{kind}: {word} -->" for kind, value in labelled if (word := tag_word(public_text(value)))]


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text) if "<" in text else text


def blank_comments(text: str) -> str:
    """Every line keeps its number."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def inert(text: str) -> str:
    """The text with nothing that a reader would take for a heading, fence, rule, footer or comment."""
    text = _STRUCTURE.sub(r"\1\\", text).replace("<!--", "&lt;!--")
    return "\n".join(_escape_public_starts(text)) if find_tags(text) else text


def tag_word(value: str) -> str:
    return "-".join(re.findall(r"[\w./+]+", value.lower()))[:80]


def _escape_public_starts(text: str) -> Iterator[str]:
    """Readers see a line without its private part, so what follows that part may start it."""
    marked = list(text)
    for start, end in private_spans(text):
        marked[start:end] = re.sub(".", "\0", text[start:end])
    for tag in find_tags(text):
        marked[tag.start : tag.end] = "\0" * (tag.end - tag.start)
    shadows = "".join(marked).split("\n")
    for line, shadow in zip(text.split("\n"), shadows, strict=True):
        start = len(shadow) - len(shadow.lstrip("\0 \t"))
        yield f"{line[:start]}\\{line[start:]}" if _STRUCTURE.match(shadow.replace("\0", "")) else line
