"""Files that hold many entries: `facts.md`, `decisions.md`, `gotchas.md` and a decision log."""

import re
from collections.abc import Iterator

from msgspec import Struct

from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.freeform_parser import split_date
from keepd_daemon.memory.knowledge.parser import KnowledgeParser
from keepd_daemon.memory.notes.page import Page, Part, labelled, opening_words, plain_words
from keepd_daemon.memory.notes.plain import date_in
from keepd_daemon.memory.notes.records import with_status
from keepd_daemon.text.fences import unfenced_lines
from keepd_daemon.text.markdown import heading_of, title_key, without_comments
from keepd_daemon.text.standing import retired_tags

_LINK_HEADING = re.compile(r"^( {0,3}##[ \t]*)\[(?![\d\W]{8,}\])([^\]\n]*)\](?=\()", re.M)
_DATED_HEADING = re.compile(r"^ {0,3}##[ \t]*\\?\[[^\]\n]*\d{4}[^\]\n]*\](?!\()", re.M)
_DECISION = re.compile(r"decisions?(?: \w+)?")
_DETAIL = re.compile(
    r"(?:rationale|reason|implementation|implication|context|consequence|alternative|status|impact|detail"
    r"|trade offs|outcome|date)s?(?: details| considered| notes)?"
)
_EMPTY_HEADING = re.compile(r"^### .*\s*+(?=^### |\Z|^(?:Rationale|Implementation)[\w ]*: )", re.M)
_LEAD = re.compile(r"(?:[-*+][ \t]+|\|[ \t]*)?(.*)")
_LABEL = re.compile(r"^[* ]*decision[* ]*:[* ]*", re.I)
_LEAD_CHARACTERS = 4  # brackets and emphasis before a date that starts its line
_REACH = 200  # how many decisions back a line may refer
_LONGEST_TITLE = 120


def list_parts(page: Page, kind: str) -> list[Part]:
    """Read as keepd reads its own knowledge files. What stands above the first entry is a part too."""
    text = "\n".join(page.lines)
    text = _LINK_HEADING.sub(r"\1[] \2 " if _DATED_HEADING.search(text) else r"\1\2 ", text)
    parser = KnowledgeParser(KnowledgeFile(page.name), kind)
    file = parser.parse(text)
    page.warnings += [warning.partition(": ")[2] for warning in file.diagnostics.warnings]
    entries = sorted(file.entries.values(), key=lambda entry: entry.line)
    starts = [*(entry.line - 1 for entry in entries), len(page.lines)]
    parts = []
    above = without_comments(parser.split(text)[0]).split("\n")
    if entries and (rest := "\n".join(line for line in above if not heading_of(line)).strip()):
        first = page.top.below if page.top else 0
        parts.append(Part(title=page.title, body=rest, start=first, end=starts[0], key="top"))
    for entry, end in zip(entries, starts[1:], strict=True):
        if not file.records.forgotten.get(entry.id):
            part = Part(
                title=entry.title,
                body=entry.body,
                start=entry.line - 1,
                end=end,
                key=f"{entry.date} {entry.title}".strip(),
                kind=kind,
                date=entry.date or date_in(labelled(entry.body, "date")),
                categories=entry.categories,
                tags=entry.tags,
                source=entry.source,
                supersedes=entry.supersedes,
            )
            if entry.id in file.records.successors:
                part.tags += retired_tags("superseded")
            elif kind == "decision" and not entry.source:
                part = with_status(part, labelled(entry.body, "status"))
            parts.append(part)
    return parts


class _Decision(Struct):
    start: int
    title: str = ""
    stamp: str = ""  # its date as written, with any time
    level: int = 0  # of the heading that names it
    decided: bool = False  # it has had its `Decision` heading
    lines: list[str] = []

    @property
    def has_text(self) -> bool:
        return any(re.search(r"\w", line) and not heading_of(line) for line in self.lines)


def log_parts(page: Page) -> list[Part]:
    found = list(_Log(page).decisions())
    parts = []
    for decision, end in zip(found, [*(later.start for later in found[1:]), len(page.lines)], strict=True):
        if not (decision.has_text or (decision.stamp and decision.title and not decision.level)):
            continue
        body = _EMPTY_HEADING.sub("", "\n".join(decision.lines).strip().removesuffix("---")).strip()
        body = re.sub(r"\n{3,}", "\n\n", body)
        said = "\n".join(line for line in decision.lines if not heading_of(line))
        title = plain_words(decision.title) or opening_words(labelled(body, "decision") or said)
        if len(title) > _LONGEST_TITLE:
            title, body = opening_words(title), f"{decision.title}\n{body}".strip()
        date = page.date(decision.stamp or labelled(body, "(?:date|timestamp)").strip("[]"))
        kind = "decision" if decision.start else "fact"  # the log's introduction
        key = f"{date} {title}".strip()
        part = Part(title=title, body=body, start=decision.start, end=end, key=key, kind=kind, date=date)
        parts.append(with_status(part, labelled(body, "status")))
    return parts


class _Log:
    """A decision starts at a heading of its own, at a dated line, or at one more `Decision` heading."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._all = [_Decision(0, page.title, decided=True)]
        self._open = self._all[0]
        self._detail = ""  # the heading, such as Rationale, that the lines stand under

    def decisions(self) -> Iterator[_Decision]:
        page = self._page
        headings = {heading.line: heading for heading in page.headings}
        underlines = {heading.line + 1 for heading in page.headings if heading.below > heading.line + 1}
        unfenced = {index for index, _ in unfenced_lines(page.lines)}
        for index in range(page.top.below if page.top else 0, len(page.lines)):
            line = page.lines[index]
            if heading := headings.get(index):
                self._heading(index, heading.level, heading.title)
            elif index not in underlines and not (index in unfenced and self._dated_line(index, line)):
                self._open.lines.append(line)
        yield from self._all

    def _start(self, decision: _Decision) -> None:
        decision.start = decision.start or 1
        self._all.append(decision)
        self._open, self._detail = decision, ""

    def _heading(self, index: int, level: int, written: str) -> None:
        current, key = self._open, title_key(written)
        stamp, title = split_date(written)
        if _DECISION.fullmatch(key) and ":" not in written.rstrip(":* "):
            if current.decided:
                self._start(_Decision(index))
            self._open.decided, self._detail = True, ""
        elif _DETAIL.fullmatch(key):
            current.lines.append(f"### {written}")
            self._detail = written.strip("*: ")
        elif not stamp and 0 < current.level < level and current.title and current.has_text:
            current.lines.append(f"### {written}")
        else:
            # A heading may give the day alone, for the decisions below it.
            above = (old for old in reversed(self._all[-_REACH:]) if 0 < old.level < level)
            stamp = stamp or next(above, self._all[0]).stamp
            self._start(_Decision(index, _LABEL.sub("", title), stamp, level))

    def _dated_line(self, index: int, line: str) -> bool:
        """Whether it has taken the line."""
        current, is_stamped = self._open, line.lstrip().startswith("[")
        text = _LEAD.sub(r"\1", line.lstrip(), 1)
        stamp, title = split_date(text) if line[:1].strip() or is_stamped else ("", "")
        is_item_of_open = current.level and current.stamp and current.title and line[:1] != "|"
        above, _, after = text.partition(stamp or " ")
        is_label = len(above) <= _LEAD_CHARACTERS and (":" in stamp or not re.match(r" +\w", after))
        if not (stamp and is_label) or (is_item_of_open and not is_stamped):
            return False
        title = _LABEL.sub("", title).strip("| ")
        same = [old for old in self._all[-_REACH:] if old.stamp == stamp and self._detail]
        if same and (":" in stamp or line[0] in "-*+"):
            # Rationales are listed apart, under the time of the decision that each explains.
            words = set(title_key(title).split())
            self._open = max(reversed(same), key=lambda old: len(words & set(title_key(old.title).split())))
            self._open.lines += ["", f"{self._detail}: {title}"]
        elif current.start and not (current.stamp or current.has_text or current.level):
            current.stamp, current.title = stamp, title
        else:
            title, _, cells = title.partition(" | ") if line[0] == "|" else (title, "", "")
            detail = self._detail
            self._start(_Decision(index, title, stamp, lines=[cells]))
            self._detail = detail
        return True
