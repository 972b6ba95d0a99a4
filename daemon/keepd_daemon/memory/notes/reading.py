"""Telling what kind of file a note is, and reading it as that."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import (
    MAX_DOCUMENT_BYTES,
    Signature,
    list_names,
    read_text,
    signature,
)
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.memory.notes import bank, records
from keepd_daemon.memory.notes.lists import list_parts, log_parts
from keepd_daemon.memory.notes.page import Page, Part, with_distinct_keys
from keepd_daemon.memory.notes.plain import note_parts, whole_note
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.encoding import TextFile
from keepd_daemon.text.markdown import without_comments
from keepd_daemon.text.privacy import markup_warning, public_file
from keepd_protocol.errors import KeepdError
from keepd_protocol.hosts import INSTRUCTION_FILES

SUFFIXES = (".md", ".markdown")
INDEX_NAME = "memory.md"
FORGOTTEN_MARK = "<!-- keepd: forgotten "

_INDEX_LINE = re.compile(r"[ \t]*[-*+][ \t]+[*`]*\[[^\]\n]*\]\([^)\n:]*\.md\).*", re.I)
_KIND_BY_STEM = {f"{kind}s": kind for kind in PROJECT_KINDS}
_TEMPLATE_NAME = re.compile(r"(?:m?adr|[-\dxn_. ])*template(?:[-_ ](?:bare|minimal|short|full|adr))*")
_TEMPLATE_FOLDER = re.compile(r"[\d\W_]*templates?", re.I)
_PLACEHOLDER = re.compile(r"<%[-_*]?\s*tp\.|\{\{(?:title|date|time)(?::[^{}\n]*)?\}\}")
_TEMPLATE_SETTINGS = (".obsidian/templates.json", ".obsidian/plugins/templater-obsidian/data.json")


class Form(Enum):
    NOTE = auto()
    AGENT_NOTE = auto()  # it has a name and a description, or stands beside a MEMORY.md
    RECORD = auto()
    LIST = auto()
    BANK = auto()


class Reading(Struct, frozen=True):
    form: Form = Form.NOTE
    parts: list[Part] = []
    left_out: str = ""  # why there are none
    warnings: list[str] = []
    faults: list[str] = []  # those of the warnings that the file's author should mend
    personal: bool = False  # it is about the user
    whole: Part | None = None  # the file as one entry, which is how earlier versions imported it
    is_no_note: bool = False  # but a template, an index or the like


class Neighbours(NamedTuple):
    """What a file's folder says of it."""

    names: tuple[str, ...]
    has_index: bool
    holds_records: bool


def read_note(path: StorePath) -> Reading:
    """Raises KeepdError."""
    return read_note_text(path, (read_text(path, MAX_DOCUMENT_BYTES) or TextFile()).text)


def read_note_text(path: StorePath, text: str) -> Reading:
    public = public_file(text)
    if not public.strip():
        cause = markup_warning(text)
        reason = f"It is private{f': {cause}' if cause else ''}." if text.strip() else "It is empty."
        return Reading(left_out=reason, faults=[f"{cause}."] if cause else [])
    page, around = Page(path.name, public), neighbours(path)
    if page.name.lower() == INDEX_NAME:
        page.lines = ["" if _INDEX_LINE.fullmatch(line) else line for line in page.lines]
    whole = whole_note(page)
    if reason := _why_not(page, path, around):
        return Reading(
            Form.RECORD if around.holds_records else _note_form(page, around),
            left_out=reason,
            is_no_note=True,
        )
    form, parts = _read(page, around)
    if FORGOTTEN_MARK in text and whole.body == page.first("description"):
        parts = []  # its text was forgotten in the file itself
    faults = _hidden_text(text)
    warnings = list(dict.fromkeys([*faults, *page.warnings]))
    left_out = "" if parts else " ".join(["It has no text", *(f"({cause})" for cause in warnings)]) + "."
    return Reading(form, with_distinct_keys(parts), left_out, warnings, faults, page.type == "user", whole)


def neighbours(path: StorePath) -> Neighbours:
    folder = path.location.rpartition("/")[0]
    return _neighbours(folder, signature(folder))


def _read(page: Page, around: Neighbours) -> tuple[Form, list[Part]]:
    if (kind := _KIND_BY_STEM.get(page.stem.lower())) and (parts := list_parts(page, kind)):
        return Form.LIST, parts
    if bank.bank_name(page.name) == bank.DECISION_LOG:
        bank.drop_starter_lines(page)
        return Form.BANK, log_parts(page)
    if bank.is_bank_file(page.name, around.names):
        bank.drop_starter_lines(page)
        return Form.BANK, bank.bank_parts(page)
    if records.is_record(page, around.holds_records):
        return Form.RECORD, [records.record_part(page, around.names)]
    return _note_form(page, around), note_parts(page)


def _note_form(page: Page, around: Neighbours) -> Form:
    described = page.first("name") and (page.first("description") or page.type)
    return Form.AGENT_NOTE if described or around.has_index else Form.NOTE


def _why_not(page: Page, path: StorePath, around: Neighbours) -> str:
    name = page.name.lower()
    if page.name in INSTRUCTION_FILES:
        return "The host loads it by itself."
    if name.endswith(".excalidraw.md") or "excalidraw_plugin" in page.fields:
        return "It is a drawing."
    if _is_template(page, path, around):
        return "It is a template."
    if around.holds_records and page.stem.lower() in ("readme", "index", "_index", "toc"):
        return "It is the index of the decision records."
    if name == INDEX_NAME:
        headings = {index for heading in page.headings for index in range(heading.line, heading.below)}
        rest = (line for index, line in enumerate(page.lines) if index not in headings)
        return "" if without_comments("\n".join(rest)).strip() else "It is only an index of other notes."
    return ""


def _is_template(page: Page, path: StorePath, around: Neighbours) -> bool:
    folders = path.relative.split("/")[:-1]
    unfilled = re.search(r"[{\[<].*\btitle\b.*[}\]>]", page.title[:200], re.I)
    return bool(
        _TEMPLATE_NAME.fullmatch(page.stem.lower())
        or any(map(_TEMPLATE_FOLDER.fullmatch, folders))
        or _PLACEHOLDER.search("\n".join([page.prose, *(field.raw for field in page.fields.values())]))
        or (around.holds_records and unfilled)
        or (folders and path.relative.startswith(tuple(_template_folders(path.root))))
    )


class _TemplateSettings(Struct):
    folder: str = ""
    templates_folder: str = ""


def _template_folders(vault: str) -> list[str]:
    found = []
    for name in _TEMPLATE_SETTINGS:
        try:
            file = read_text(StorePath(vault, f"{vault}/{name}"), MAX_DOCUMENT_BYTES)
            settings = msgspec.json.decode(file.text if file else "{}", type=_TemplateSettings)
        except KeepdError, msgspec.MsgspecError:
            continue
        found += [
            f"{folder}/" for folder in [(settings.folder or settings.templates_folder).strip("/")] if folder
        ]
    return found


def _hidden_text(text: str) -> list[str]:
    """What the privacy filter takes out that its author may have meant to stay."""
    causes = [markup_warning(text)]
    if disputed := conflict_line(text):
        causes.append(f"the merge conflict on line {disputed} is left out")
    return [f"{cause}." for cause in causes if cause]


@lru_cache(maxsize=32)
def _neighbours(folder: str, version: Signature | None) -> Neighbours:
    names = tuple(name for name in list_names(StorePath(folder, folder)) if name.lower().endswith(SUFFIXES))
    numbered = [name.lower() for name in names if records.NUMBERED.match(name)]
    by_files = 2 * len(numbered) >= len(names) and any(
        name.startswith(("0001-", "adr-")) for name in numbered
    )
    by_name = records.FOLDER.fullmatch(folder.rpartition("/")[2])
    return Neighbours(names, INDEX_NAME in map(str.lower, names), bool(by_name or by_files))
