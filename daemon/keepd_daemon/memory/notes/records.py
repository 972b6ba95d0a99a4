"""Decision records as MADR, adr-tools and their kin write them."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from keepd_daemon.memory.notes.page import Heading, Page, Part, labelled, plain_words
from keepd_daemon.memory.notes.plain import DATE_KEYS, READ_KEYS, joined, properties, whole_note
from keepd_daemon.text.markdown import split_tags, tag_word, title_key, without_comments
from keepd_daemon.text.standing import STATUS_TAG, retired_tags

NUMBERED = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:adr[-_ ]?(?=\d)|(?=\d{3}))(\d{1,8})(?:[-_ .]|$)", re.I)
FOLDER = re.compile(r"m?adrs?|(?:architecture[-_ ])?decisions?(?:[-_ ]?records?)?", re.I)

_STATUS_CHARACTERS = 1000
_HEAD_LINES = 30
_READ_KEYS = {*READ_KEYS, "status"}
_DECISION = ("decision outcome", "decision", "decisions", "the decision", "outcome")
_STANDS = re.compile(
    r"(?:accepted|approved|adopted|active|agreed|amended|decided|done|final|implemented|complete|current)"
)
_ENDED = re.compile(
    r"\b(?:(?P<superseded>super[sc]eded|replaced(?= by))|rejected|deprecated|withdrawn|obsolete|reverted)\b"
)
_REFERENCE = re.compile(r"([^\s/(\[]+\.md)\b|\bby\W+(?:adr\W*)?(\d{1,8})", re.I)


def is_record(page: Page, among_records: bool) -> bool:
    titles = {title_key(heading.title) for heading in page.headings}
    decides = not titles.isdisjoint(_DECISION[:2])
    numbered, status = NUMBERED.match(page.name), written_status(page)
    if among_records and (numbered or status or decides):
        return True
    has_context = any(title.startswith("context") for title in titles)
    is_named = page.type in ("adr", "decision") or page.name.lower().startswith("adr")
    return bool((decides and (status or (numbered and has_context))) or (status and is_named))


def record_part(page: Page, beside: Collection[str]) -> Part:
    """The decision leads the text, since a briefing has room for the start alone."""
    whole, status, date = whole_note(page), written_status(page), page.date(written_date(page))
    said = ". ".join(filter(None, (plain_words(line).rstrip(".") for line in status.split("\n"))))
    _drop_labels(page, status, with_date=bool(date))
    start = page.top.below if page.top else 0
    if decision := _heading(page, *_DECISION):
        end = page.end_of(decision)
        texts = [page.text(decision.below, end), page.text(start, decision.line), page.text(end)]
    else:
        texts = [page.text(start)]
    body = joined(
        said and f"Status: {said}.", *texts, page.first("description"), properties(page, _READ_KEYS)
    )
    part = replace(whole, kind="decision", body=split_tags(body)[0], date=date)
    if standing(status) == "superseded":
        part.successor = _successor(status, beside)
    return with_status(part, status)


def written_date(page: Page) -> str:
    date = page.first(*DATE_KEYS) or _section(page, "date") or labelled(_head(page), "(?:decision )?date")
    return without_comments(date).strip()


def written_status(page: Page) -> str:
    status = page.first("status") or _section(page, "status") or labelled(_head(page), "status")
    if by := page.first("superseded_by") or labelled(_head(page), "superseded[ -]by"):
        status += f", superseded by {by}" * bool(re.search(r"\d|\.md", by))
    return without_comments(status).strip(", \n")[:_STATUS_CHARACTERS]


def standing(status: str) -> str:
    """`accepted`, or the words for why it is not in force. Empty if no status is given."""
    words = re.sub(r"~~.*?~~|\[[^\]\n]*\]\([^)\n]*\)", " ", status.lower())
    # What it did to another record, or what became of an option, is not its own fate.
    own = re.sub(r"\b(?:super[sc]edes|replaces|amends|part(?:ial)?ly \w+)\b.*|\([^)\n]*\)", "", words)
    first = re.search(r"[^\W\d_]+(?: (?:hold|review|progress|discussion|accepted))?", own)
    for ended in _ENDED.finditer(own):
        if ended["superseded"] or re.search(r"(?:^|[\n,;>→]|\bnow|\bthen)[\W\d]*$", own[: ended.start()]):
            return "superseded" if ended["superseded"] else ended[0]
    return "" if first is None else "accepted" if _STANDS.match(first[0]) else first[0]


def with_status(part: Part, status: str) -> Part:
    """One that is not in force says so in its title, wherever that is shown."""
    if not (word := standing(status)):
        return part
    if word == "accepted":
        return replace(part, tags=(*part.tags, STATUS_TAG + word))
    return replace(part, title=f"{part.title} ({word})", tags=(*part.tags, *retired_tags(tag_word(word))))


def _drop_labels(page: Page, status: str, with_date: bool) -> None:
    """Take out the lines that say no more than the entry's status and date do."""
    if (heading := _heading(page, "status")) and page.text(heading.below, page.end_of(heading)) == status:
        for index in range(heading.line, page.end_of(heading)):
            page.lines[index] = ""
    said = {("status", status), ("date", written_date(page) if with_date else None)}
    for index, line in enumerate(page.lines[:_HEAD_LINES]):
        if "|" not in line and any(value and labelled(line, label) == value for label, value in said):
            page.lines[index] = ""


def _heading(page: Page, *keys: str) -> Heading | None:
    titles = [(title_key(heading.title).lstrip("0123456789 "), heading) for heading in page.headings]
    return next((heading for key in keys for title, heading in titles if title == key), None)


def _section(page: Page, key: str) -> str:
    """The text under this heading, or after a colon in the heading itself."""
    if heading := _heading(page, key):
        following = next((other.line for other in page.headings if other.line > heading.line), None)
        return page.text(heading.below, following)
    return next(filter(None, (labelled(heading.title, key) for heading in page.headings)), "")


def _head(page: Page) -> str:
    """Further down, a status is that of an option. A table's header is turned into labels."""
    body = _heading(page, "context", "context and problem statement", *_DECISION)
    head = page.text(0, body.line if body else _HEAD_LINES)
    table = re.search(r"^(\|.*\bstatus\b.*)\n[|: -]+\n(\|.*)", head, re.I | re.M)
    if table and (table[1].count("|") > 3 or "date" in table[1].lower()):
        cells = zip(table[1].split("|"), table[2].split("|"), strict=False)
        return "\n".join(f"{label.strip()}: {value}" for label, value in cells)
    return head


def _successor(status: str, beside: Collection[str]) -> str:
    for name, number in _REFERENCE.findall(status[max(0, status.lower().find("eded by")) :]):
        for other in beside:
            numbered = NUMBERED.match(other)
            if other == name or (number and numbered and int(numbered[1]) == int(number)):
                return other
    return ""
