"""The text of a knowledge file: `## [YYYY-MM-DD] Title` entries, and keepd's records about them.

A record is a comment on a line of its own. `supersedes ID` and `source TEXT` describe the entry they stand
in. `forget ID` and `restore ID` may stand anywhere, and the last one counts. `end` closes a body that could
otherwise be cut short, or be joined by a person's next entry, and may say where it was written. `by NAME`
gives the author. `entry X`, which 0.3.0 wrote above each heading, is ignored.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.freeform_parser import Block, inner_headings
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import Origin
from keepd_daemon.text.markdown import split_tags, tag_lines
from keepd_daemon.text.privacy import is_private_file, public_part

GONE = "(gone)"  # after the id of a `forget`: the entry's text is not in this file
END = "<!-- keepd: end -->"
RUN_CHARACTERS = 8 * 1024

# A formatter puts backslashes before the brackets.
_HEADING = re.compile(r"\n {0,3}##[ \t\xa0]*(?:\[|\\\[(?=[^\]\n]{0,30}(?:\d{4}|YYYY)))([^\]\n]*)\]?(.*)")
_RECORD = re.compile(
    r"^<!-- keepd: (supersedes|source|forget|restore|end|entry|by) (.*?) ?-->[ \t]*$\n?", re.M
)
_NAMING_RECORD = re.compile(r"<!-- keepd: (supersedes|forget|restore) ([^<\n]*?) ?-->[ \t]*$", re.M)
_CLOSING = re.compile(r"<!-- keepd: (?:supersedes|source|end|by) ")
_ORIGIN = re.compile(r"([0-9a-f]{12})(?: on (\S+))?(?: at ([0-9a-f]{7,64}))?( apart)?(?: order (\d{1,18}))?")
_OWN_LINE = re.compile(r"<!-- (?:keepd|@category|@tag):")
_STRUCTURE = r"(?:#{2,6}[ \t\xa0]*\\?\[|<!--[ \t]*(?:keepd:|@category|@tag)|<{7}|>{7})"
_ESCAPE = re.compile(rf"^([ \t]*+)(?=\\*+{_STRUCTURE})", re.M | re.I)
_UNESCAPE = re.compile(rf"^([ \t]*+)\\(?=\\*+{_STRUCTURE})", re.M | re.I)
# Below a file's first headings, a rule would open front matter. This line, which Markdown hides, prevents it.
_NOT_FRONT_MATTER = "[//]: # (keepd: the body follows)\n"
_OPENS_WITH_RULE = re.compile(r"(?:\s*+(?:#|<!--).*\n){0,5}\s*+---[ \t]*$", re.M)
_HEADINGS_PER_PICK = 13
_LEGACY_PADDING = re.compile(r"[ \t]{12}\t$", re.M)  # 0.3.0 appended it to every fourth line
_PLAIN_LINE = "Entries follow.\n\n"  # nothing below it is front matter
_BLANK_LINES = re.compile(r"\n{3,}")


class Trailer(NamedTuple):
    categories: tuple[str, ...]
    tags: tuple[str, ...]
    source: str
    supersedes: str
    author: str
    origin: Origin


class Run(NamedTuple):
    """Some whole entries in a row, from the newline above the first."""

    text: str
    line: int

    def blocks(self) -> Iterator[Block]:
        """What stands from each heading to the next."""
        pieces, line = _HEADING.split(self.text), self.line
        for spelling, title, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            yield Block(spelling.removesuffix("\\"), title, body, line)
            line += 1 + body.count("\n")


def render_entry(
    date: str,
    title: str,
    body: str,
    *,
    category: str = "",
    tags: Iterable[str] = (),
    supersedes: str = "",
    source: str = "",
) -> str:
    """A body line that would read as a heading, tag or record gets a backslash, which reading removes."""
    facts = (("supersedes", supersedes), ("source", source))
    trailer = [*tag_lines(category, tags), *(render_record(verb, value) for verb, value in facts if value)]
    if "##" in body and not (supersedes or source) and inner_headings(public_part(body).split("\n")):
        trailer.append(END)
    lines = [f"## [{date}] {one_line(title)}", "", *filter(None, [_escape(body), *trailer])]
    return "\n".join(lines).rstrip("\n") + "\n"


def render_record(verb: str, value: str) -> str:
    return f"<!-- keepd: {verb} {one_line(value).replace('<', '‹').replace('>', '›')} -->"


def render_replacement_note(replacement_id: str) -> str:
    """Return the text after the id of a `forget` record that an edit writes."""
    return f"(now {replacement_id})"


def parse_replacement_id(note: str) -> str:
    return note[len("(now ") : -1] if note.startswith("(now ") else ""


def render_end(origin: Origin) -> str:
    named = (("on", origin.branch), ("at", origin.commit))
    words = [origin.id, *(f"{word} {value}" for word, value in named if value), "apart" * origin.apart]
    return render_record("end", " ".join([*words, f"order {origin.order}" * bool(origin.order)]))


def escape_front_matter(preceding_text: str, text: str) -> str:
    """Return `text`, kept from forming front matter that would make the whole file private."""
    return _PLAIN_LINE + text if is_private_file(preceding_text + text) else text


def rename_record_ids(new_ids: dict[str, str], text: str) -> str:
    """Return `text` with each record that names a key of `new_ids` naming its value instead."""
    for old_id, new_id in new_ids.items():
        for verb in ("supersedes", "forget", "restore"):
            text = text.replace(render_record(verb, old_id), render_record(verb, new_id))
        text = text.replace(f"<!-- keepd: forget {old_id} (now ", f"<!-- keepd: forget {new_id} (now ")
        text = text.replace(f" (now {old_id}) -->", f" (now {new_id}) -->")
    return text


def close_entry(text: str, origin: Origin) -> str:
    """Return the entry `text` with one `end` record, which states `origin`."""
    return f"{strip_delimiters(text)}\n{render_end(origin)}\n"


def strip_delimiters(text: str) -> str:
    """Return the entry `text` without `end` and `entry` records or trailing padding."""
    return take_records(_LEGACY_PADDING.sub("", text), ("end", "entry"))[0].rstrip()


def render_block(block: Block) -> str:
    """Under a bracketed heading, so that it is an entry wherever it is put."""
    return f"## [{block.spelling}] {block.title.strip()}{block.body}"


def has_entries(text: str, within: int) -> bool:
    """Among so many characters from the start."""
    return bool(_HEADING.search(text, 0, within) or _HEADING.match(f"\n{text[:RUN_CHARACTERS]}"))


def bracketed(public: str, first_line: int) -> tuple[str, Iterator[Run]]:
    """The text above the first bracketed heading, and the rest."""
    parts = _whole_entries(public)
    first = next(parts)
    start = heading.start() if (heading := _HEADING.search(first)) else len(first)

    def runs() -> Iterator[Run]:
        line = first_line + first.count("\n", 0, start)
        for part in chain([first[start:]], parts):
            yield Run(part, line)
            line += part.count("\n")

    return first[1:start], runs()


def naming_records(public: str, line: int) -> Iterator[tuple[int, str, str]]:
    """The line, verb and value of each record that names an entry. `line` is that of the text's start."""
    position = 0
    for record in _NAMING_RECORD.finditer(public) if "<" in public else ():
        start = record.start()
        if not start or public[start - 1] == "\n":
            line, position = line + public.count("\n", position, start), start
            yield line, record[1], record[2]


def trailer_lines(lines: list[str]) -> tuple[int, int]:
    """The index of the first tag or record below a body's text, and again if that one closes the body.

    Either is 0 if there is none. Only keepd writes the closing ones, so all above them is one entry.
    """
    first = next((at for at, line in enumerate(lines) if line.strip() and not _OWN_LINE.match(line)), 0)
    written = next((at for at in range(first, len(lines)) if _OWN_LINE.match(lines[at])), 0)
    trailer = takewhile(lambda line: _OWN_LINE.match(line) or not line.strip(), lines[written:])
    return written, written if any(map(_CLOSING.match, trailer)) else 0


def split_trailer(body: str) -> tuple[str, Trailer]:
    found = _RECORD.findall(body)
    records = dict(found)
    # The first, since a merge can leave another entry's closing line below.
    end = next((match for verb, value in found if verb == "end" and (match := _ORIGIN.match(value))), None)
    origin = Origin(end[1], end[2] or "", end[3] or "", bool(end[4]), int(end[5] or 0)) if end else Origin()
    # An escaped tag is the entry's own text, so it is hidden from the tag reader.
    text, categories, tags = split_tags(_RECORD.sub("", body).replace("\\<!--", "\0"))
    trailer = Trailer(
        categories,
        tags,
        records.get("source", ""),
        records.get("supersedes", ""),
        records.get("by", ""),
        origin,
    )
    return text.replace("\0", "\\<!--"), trailer


def take_records(text: str, verbs: tuple[str, ...]) -> tuple[str, list[tuple[str, str]]]:
    """The text without its records of these verbs, and each one's verb and value."""
    found = [record for record in _RECORD.findall(text) if record[0] in verbs] if "<!--" in text else []
    return _RECORD.sub(lambda record: "" if record[1] in verbs else record[0], text) if found else text, found


def _whole_entries(public: str) -> Iterator[str]:
    """In parts that each start with a newline, since splitting a large file at once would stall hooks."""
    start, lead = 0, "\n"
    while cut := _next_cut(public, start + RUN_CHARACTERS):
        yield lead + public[start:cut]
        start, lead = cut, ""
        give_way()
    yield lead + public[start:]


def _next_cut(public: str, earliest: int) -> int:
    """At a heading that its own words pick, so that the cuts below an edit soon fall where they did."""
    for heading in _HEADING.finditer(public, earliest):
        is_picked = zlib.crc32(heading[0].encode(errors="replace")) % _HEADINGS_PER_PICK == 0
        if is_picked or heading.start() > earliest + 4 * RUN_CHARACTERS:
            return heading.start()
    return 0


def _escape(body: str) -> str:
    guarded = _OPENS_WITH_RULE.match(body) or _NOT_FRONT_MATTER.rstrip() in body
    return (f"{_NOT_FRONT_MATTER}\n" if guarded else "") + _ESCAPE.sub(r"\1\\", body)


def normal_body(body: str) -> str:
    """Trailing spaces and runs of blank lines vary with the editor, and must not change an id."""
    body = body.strip()
    if "\n" in body:
        body = _BLANK_LINES.sub("\n\n", "\n".join(line.rstrip() for line in body.split("\n")))
        body = body.removeprefix(_NOT_FRONT_MATTER).lstrip()
    return _UNESCAPE.sub(r"\1", body) if "\\" in body else body
