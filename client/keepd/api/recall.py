import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

from keepd.connection import Connection
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import EntryView
from keepd_protocol.recall import (
    DATABASES,
    NAMED_SOURCES,
    Export,
    GetModel,
    Grep,
    Hit,
    Import,
    Imported,
    Line,
    ModelState,
    Results,
    Search,
    Where,
)


class Filters(TypedDict, total=False):
    """Dates are a day, a month or a year, and both ends are included."""

    kind: str | Sequence[str]
    since: str
    until: str
    category: str
    agent: str
    include_global: bool
    sessions: bool
    cross_project: bool


class RecallApi(Connection):
    def search(
        self, query: str, limit: int = 10, *, offset: int = 0, **filters: Unpack[Filters]
    ) -> list[Hit]:
        """Entries from every store, the best match first."""
        return self.search_page(query, limit, offset=offset, **filters).hits

    def search_page(
        self, query: str, limit: int = 10, *, offset: int = 0, **filters: Unpack[Filters]
    ) -> Results:
        """The hits, with whether there are more, whether meaning was used, and any warnings."""
        return self.call(Search(query, limit, offset, _where(**filters)))

    def grep(
        self,
        pattern: str,
        *,
        ignore_case: bool = False,
        fixed: bool = False,
        after: int = 0,
        headings: bool = False,
        limit: int | None = None,
        **filters: Unpack[Filters],
    ) -> list[Line]:
        """The lines of every store that match a regular expression in RE2's syntax."""
        found = self.call(Grep(pattern, ignore_case, fixed, after, headings, limit, _where(**filters)))
        if found.more and limit is None:
            raise KeepdError(
                ErrorCode.TOO_LARGE, "Too many lines match.", "Narrow the pattern, or give a limit."
            )
        return found.lines

    def model(self, *, download: bool = False) -> ModelState:
        """The state of the model that lets search find entries by meaning, after any download."""
        return self.call(GetModel(download))

    def export(self, **filters: Unpack[Filters]) -> list[EntryView]:
        """Every entry that the filters allow, without private text or forgotten entries."""
        return self.call(Export(_where(**filters)))

    def import_(
        self,
        source: str | os.PathLike[str],
        *,
        global_scope: bool = False,
        dry_run: bool = False,
        audience: Literal["", "me", "team"] = "",
    ) -> Imported:
        """Bring in a host's or another tool's memory (by name), Markdown notes, or JSON Lines."""
        return self.call(Import(source_of(source), "", global_scope, dry_run, audience, data_folders()))


def source_of(source: str | os.PathLike[str]) -> str:
    return str(source) if source in (*NAMED_SOURCES, "-") else os.path.abspath(os.path.expanduser(source))


def data_folders() -> dict[str, str]:
    given = {name: os.environ.get(variable, "") for name, variable in DATABASES.items()}
    return {name: os.path.abspath(os.path.expanduser(folder)) for name, folder in given.items() if folder}


def _where(kind: str | Sequence[str] = (), **others: Any) -> Where:
    return Where(kinds=tuple(filter(None, [kind] if isinstance(kind, str) else kind)), **others)
