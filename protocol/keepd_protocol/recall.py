"""Finding entries and lines in every store, and moving entries in and out."""

from typing import Literal

from msgspec import Struct

from keepd_protocol.envelope import Request
from keepd_protocol.hosts import HOSTS_WITH_MEMORY
from keepd_protocol.knowledge import EntryView

EXPORT_FORMAT = 1  # each line of an export is an `EntryView` with this as its `format`
# Other tools whose database can be imported, and the variable that moves each one's folder.
DATABASES = {"claude-mem": "CLAUDE_MEM_DATA_DIR", "engram": "ENGRAM_DATA_DIR"}
NAMED_SOURCES = (*HOSTS_WITH_MEMORY, *DATABASES)


class Where(Struct, frozen=True, kw_only=True):
    """Which entries a query looks at. Dates are a day, a month or a year, and both ends are included."""

    kinds: tuple[str, ...] = ()
    since: str = ""
    until: str = ""
    category: str = ""
    agent: str = ""
    include_global: bool = False
    sessions: bool = False
    cross_project: bool = False


class Hit(Struct):
    id: str
    kind: str
    title: str
    path: str
    line: int
    snippet: str
    score: float  # comparable within one reply only
    date: str
    scope: str
    trust: str
    agent: str = ""
    source: str = ""
    superseded_by: str = ""
    project: str = ""  # set if the entry is another project's
    drift: str = ""  # what has happened to the code that it names
    version: str = ""  # for `Edit`


class Results(Struct):
    hits: list[Hit]
    more: bool  # there are hits past these
    mode: str  # lexical, or hybrid if meaning was used too
    note: str = ""  # why meaning was not used, or not for every entry
    warnings: list[str] = []
    note_is_hint: bool = False  # nothing is wrong: meaning is only switched off, or not installed


class Search(Request[Results], tag="search"):
    """Entries ranked by how well they answer a question, or resemble a text."""

    query: str
    limit: int = 10
    offset: int = 0
    where: Where = Where()


class Line(Struct, gc=False):
    path: str
    line: int
    text: str
    match: bool = True  # false for a line that only follows a match


class Lines(Struct):
    lines: list[Line]
    more: bool  # the limit cut the matches short
    warnings: list[str] = []


class Grep(Request[Lines], tag="grep"):
    """Lines that match a regular expression in RE2's syntax, or hold a `fixed` string."""

    pattern: str
    ignore_case: bool = False
    fixed: bool = False
    after: int = 0
    headings: bool = False
    limit: int | None = None
    where: Where = Where()


class ModelState(Struct):
    name: str  # empty if meaning is switched off
    folder: str
    ready: bool  # search uses meaning for every entry of this project
    note: str  # why not


class GetModel(Request[ModelState], tag="model"):
    """The model for search by meaning. `download` is the only time that search uses the network."""

    download: bool = False


class Export(Request[list[EntryView]], tag="export"):
    """Every entry that a search with this `where` could find."""

    where: Where = Where()


class Skipped(Struct):
    source: str
    reason: str


class FileCounts(Struct):
    added: int  # something in them was
    unchanged: int
    left_out: int  # a folder that is not entered counts as one


class Imported(Struct, omit_defaults=True):
    added: int
    existing: int
    skipped: list[Skipped]
    warnings: list[str]
    for_me: int = 0  # of those added
    seen_by: list[str] = []  # who will see them, in sentences
    files: FileCounts | None = None  # if the source is made of files


class Import(Request[Imported], tag="import"):
    """`source` is one of `NAMED_SOURCES`, an absolute path, or `-` for the JSON Lines in `text`."""

    source: str
    text: str = ""
    global_scope: bool = False
    dry_run: bool = False
    audience: Literal["", "me", "team"] = ""  # by default, what is personal is for me
    data_folders: dict[str, str] = {}  # of the `DATABASES` that are not in their usual place


class Offer(Struct):
    what: str
    command: str  # empty if `what` says why it cannot be brought in
    source: str = ""  # to import
    folder: str = ""  # or to add to `memory_folders`


class Offers(Struct):
    offers: list[Offer]
    folders: list[str]  # `memory_folders` as it stands


class Survey(Request[Offers], tag="survey"):
    """The memory that a project has elsewhere, and that keepd does not read yet. Changes nothing."""

    data_folders: dict[str, str] = {}
