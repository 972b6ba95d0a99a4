"""Architecture decision records, `decisions/ADR-NNN-<slug>.md`, and their index."""

import contextlib
import os
import re
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.notes.page import Page
from keepd_daemon.memory.notes.records import written_date, written_status
from keepd_daemon.memory.working.document import Document, edit_document
from keepd_daemon.text.cleaning import one_line, slug
from keepd_daemon.text.dates import BadDate, iso_date, today
from keepd_daemon.text.entry import Scope, content_id
from keepd_daemon.text.markdown import inert, section_bodies, sections, without_comments
from keepd_daemon.text.privacy import public_file, public_lines, public_text
from keepd_protocol.context import DecisionRecord
from keepd_protocol.errors import ErrorCode, KeepdError

_NAME = re.compile(r"adr-(\d{1,6})\b.*\.md", re.I)
_NUMBER = re.compile(r"adr-\d{1,6}", re.I)
# In a team memory, a record's name says which one it supersedes, since that one's file never changes.
_REPLACES = re.compile(r"-replaces-\d+-([0-9a-f]{6})\.md")
_STATUS = re.compile(r"(\*\*Status:?\*\*:?\s*+)[^|\n<]{0,200}?(?=\s*(?:\||$))", re.I)
_INDEX_HEADER = ["| # | Title | Status | Date | Tags | Superseded By |", "|---|---|---|---|---|---|"]
_INDEX_ROW = re.compile(
    r"\s*\|\s*(?:#|:?-{2,}:?|\[?(?:ADR-)?\d+\]?(?:\([^|]*\))?)\s*\|(?:[^|]*\|){4}.*", re.I
)


class Adr(Struct, frozen=True):
    path: StorePath
    number: int
    title: str
    status: str
    date: str
    tags: str
    decision: str
    superseded_by: str


def adr_number(path: StorePath) -> int | None:
    match = _NAME.fullmatch(path.name)
    return int(match[1]) if match and path.relative.lower().startswith("decisions/") else None


def adr_paths(memory: StorePath) -> list[StorePath]:
    paths = (
        memory / "decisions" / name for name in list_names(memory / "decisions") if _NAME.fullmatch(name)
    )
    return sorted(paths, key=lambda path: adr_number(path) or 0)


def adr_id(path: StorePath, scope: Scope) -> str:
    """Two branches can give two records one number. The first by name has that number's id."""
    twin = (path.name,) if path.name in _folders.get(_folder_of(path)).twins else ()
    return content_id(scope, "adr", f"ADR-{adr_number(path) or 0:03}", *twin)


def successor_id(adr: Adr, scope: Scope) -> str:
    if successor := _successor(adr.path):
        return adr_id(successor, scope)
    return adr.superseded_by and content_id(scope, "adr", adr.superseded_by)


def twins(memory: StorePath) -> list[StorePath]:
    """The records whose number an earlier one has."""
    return [memory / "decisions" / name for name in _folders.get(memory / "decisions").twins]


def renumber(transaction: Transaction, memory: StorePath) -> list[tuple[StorePath, StorePath]]:
    """Gives each twin a free number. Returns the old and new paths."""
    moves = []
    for number, path in enumerate(twins(memory), _next_number(adr_paths(memory))):
        new = memory / "decisions" / _NUMBER.sub(f"ADR-{number:03}", path.name, 1)
        transaction.write(new, transaction.read(path) or b"")
        transaction.edit_text(new, partial(re.sub, r"(?im)^(#\s+)ADR-\d+", rf"\1ADR-{number:03}", count=1))
        transaction.delete(path)
        for other in adr_paths(memory):
            if (link := _link(path)) in _text(transaction, other):
                transaction.edit_text(other, lambda text: text.replace(link, _link(new)))  # noqa: B023
        moves.append((path, new))
    return moves


def parse_adr(path: StorePath, public: str) -> Adr | None:
    """None for one that is wholly private."""
    if not public.strip():
        return None
    heading = next((section.title for section in sections(public) if section.level == 1), path.stem)
    bodies = section_bodies(without_comments(public))
    page = Page(path.name, public)  # a person's record may have another tool's form
    date = _labelled(public, "Date") or written_date(page)
    with contextlib.suppress(BadDate):
        date = iso_date(date)
    named = _successor(path)
    successor = re.search(r"ADR-\d+", named.name if named else bodies.get("superseded by", ""), re.I)
    return Adr(
        path=path,
        number=adr_number(path) or 0,
        title=re.sub(r"(?i)^ADR-\d+\s*[:—–-]?\s*", "", one_line(heading)),
        status=_labelled(public, "Status") or one_line(written_status(page)),
        date=date,
        tags=_labelled(public, "Tags"),
        decision=bodies.get("decision") or bodies.get("decision outcome", ""),
        superseded_by=successor[0].upper() if successor else "",
    )


def write_adrs(
    transaction: Transaction,
    memory: StorePath,
    records: list[DecisionRecord],
    team: bool = False,
    links: bool = False,
) -> list[StorePath]:
    """Add the records that are new. Returns the files that changed.

    In a `team` memory no other file changes. `links` names a successor's file too, for when its number does.
    """
    paths = adr_paths(memory)
    changed = []
    for record in records:
        title, body = one_line(record.title), _render_sections(record)
        # Going back to a decision older than the one it supersedes is a new decision.
        later = [
            old for old in paths if record.supersedes is None or (adr_number(old) or 0) > record.supersedes
        ]
        texts = ((old, transaction.expand(_text(transaction, old))) for old in later)
        same = (old for old, text in texts if f": {title}\n" in text and body in text)
        known = next(same, None)
        name = f"ADR-{adr_number(known) if known else _next_number(paths):03}"
        old = None if record.supersedes is None else _numbered(paths, record.supersedes)
        stem = f"{name}-{slug(public_text(title)) or 'decision'}"
        if team:
            stem += f"-{content_id(*map(public_text, [title, body, today(), *record.tags]))[:4]}"
            stem += f"-replaces-{record.supersedes:03}-{_key(old.name)}" if old else ""
        path = known or memory / "decisions" / f"{stem}.md"
        if old and not team:
            changed += _supersede(transaction, old, name, _link(path) if links else name)
        if not known:
            tags = ", ".join(one_line(inert(tag)).replace("|", "/") for tag in record.tags)
            labels = f"**Status:** Accepted | **Date:** {today()} | **Tags:** {tags}".rstrip()
            ending = "" if team else "## Superseded By\n"
            transaction.write(path, f"# {name}: {title}\n\n{labels}\n\n{body}{ending}".encode())
            paths.append(path)
            changed.append(path)
    return changed


def write_index(transaction: Transaction, memory: StorePath, written: list[StorePath]) -> list[StorePath]:
    """`written` holds the records of this transaction, which are not on disk yet."""
    known = adr_paths(memory)
    paths = [*known, *(path for path in written if adr_number(path) and path not in known)]
    index = memory / "decisions" / "INDEX.md"
    adrs = [adr for path in paths if (adr := parse_adr(path, public_file(_text(transaction, path))))]
    if (adrs or index.exists()) and transaction.edit_text(index, lambda text: _with_rows(index, text, adrs)):
        return [index]
    return []


def adr_text(record: DecisionRecord) -> str:
    """The whole of a record, for an item in a list."""
    supersedes = f" (supersedes ADR-{record.supersedes:03})" if record.supersedes is not None else ""
    parts = [record.decision, record.context, record.rationale, record.consequences, record.alternatives]
    return "\n".join(filter(None, [one_line(record.title) + supersedes, *parts, ", ".join(record.tags)]))


def _render_sections(record: DecisionRecord) -> str:
    parts = {
        "Context": record.context,
        "Decision": record.decision,
        "Rationale": record.rationale,
        "Consequences": record.consequences,
        "Alternatives Considered": record.alternatives,
    }
    return "".join(f"## {title}\n{inert(text)}".rstrip() + "\n\n" for title, text in parts.items())


def _next_number(paths: list[StorePath]) -> int:
    return max((adr_number(path) or 0 for path in paths), default=0) + 1


def _numbered(paths: list[StorePath], number: int) -> StorePath:
    found = [path for path in paths if adr_number(path) == number]
    if len(found) > 1:
        message = (
            f"{len(found)} records are numbered ADR-{number:03}, so it is not clear which is superseded."
        )
        raise KeepdError(ErrorCode.INVALID, message, "Run `keepd doctor --fix`, then sync again.")
    if not found:
        raise KeepdError(
            ErrorCode.NOT_FOUND, f"There is no ADR-{number:03} to supersede.", "See `keepd list adrs`."
        )
    return found[0]


def _link(path: StorePath) -> str:
    return f"[ADR-{adr_number(path) or 0:03}]({path.name})"


def _supersede(transaction: Transaction, path: StorePath, successor: str, shown: str) -> list[StorePath]:
    def name_successor(document: Document) -> None:
        if not any(successor in line for line in document.section_lines("Superseded By")):
            document.add_lines("Superseded By", [shown])

    if not edit_document(transaction, path, "", name_successor):
        return []
    transaction.edit_text(path, lambda text: _STATUS.sub(r"\1Superseded", text, 1))
    return [path]


def _with_rows(path: StorePath, text: str, adrs: list[Adr]) -> str:
    """Only the table is keepd's. Prose around it, and rows with private text, stay."""
    document = Document(path, text or "# Decision Index\n\n")
    lines = document.lines
    table = [i for i, line in enumerate(lines) if _INDEX_ROW.fullmatch(line) and line == document.public[i]]
    rows = [*_INDEX_HEADER, *map(_row, adrs)]
    if not table:
        return "\n".join([document.text.rstrip("\n"), "", *rows, ""])
    rest = [line for i, line in enumerate(lines) if i > table[0] and i not in table]
    return "\n".join([*lines[: table[0]], *rows, *rest])


def without_rows(text: str) -> str:
    """The index without its generated table. Empty if only its title is left."""
    pairs = zip(text.split("\n"), public_lines(text), strict=True)
    rest = "\n".join(line for line, public in pairs if not (line == public and _INDEX_ROW.fullmatch(line)))
    return "" if rest.strip() in ("", "# Decision Index") else rest


class _Folder(Struct):
    """What the names in a folder of records say."""

    twins: list[str] = []
    successors: dict[str, str] = {}  # by the key of the superseded record's name


def _read_folder(folder: StorePath) -> _Folder:
    found, numbers = _Folder(), set()
    for name in list_names(folder):
        if match := _NAME.fullmatch(name):
            found.twins += [name] * (int(match[1]) in numbers)
            numbers.add(int(match[1]))
            if replaces := _REPLACES.search(name):
                found.successors[replaces[1]] = name
    return found


def _folder_of(path: StorePath) -> StorePath:
    return replace(path, location=os.path.dirname(path))


def _successor(path: StorePath) -> StorePath | None:
    folder = _folder_of(path)
    name = _folders.get(folder).successors.get(_key(path.name))
    return folder / name if name else None


def _key(name: str) -> str:
    """It survives a new number."""
    return content_id(_NUMBER.sub("", name, 1))[:6]


def _row(adr: Adr) -> str:
    cells = (f"{adr.number:03}", adr.title, adr.status, adr.date, adr.tags, adr.superseded_by)
    return "| " + " | ".join(one_line(cell).replace("|", "\\|") or "—" for cell in cells) + " |"


def _labelled(text: str, label: str) -> str:
    match = re.search(rf"\*\*{label}:?\*\*:?[ \t]*([^|\n]*)", text, re.I)
    return match[1].strip() if match else ""


def _text(transaction: Transaction, path: StorePath) -> str:
    """Empty for an unreadable record, which `status` names; it keeps its number and leaves the index."""
    try:
        file = transaction.read_text(path)
    except KeepdError:
        return ""
    return file.text if file else ""


_folders = FileCache(_read_folder)
