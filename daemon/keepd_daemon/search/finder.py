"""Answering search and grep for one caller."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from keepd_daemon.drift.report import Report, remark
from keepd_daemon.entries.store import Collection
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search import query
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.indexes import Part, SearchIndexes, Source
from keepd_daemon.search.mirror import Progress
from keepd_daemon.search.ranking import SAME_MEANING, Likeness, Question, Ranked, rank
from keepd_daemon.search.selection import Selection
from keepd_daemon.search.semantic.location import NotSetUp, locate
from keepd_daemon.search.semantic.service import Meaning
from keepd_daemon.search.snippets import snippet
from keepd_daemon.text.entry import Entry, Scope
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Grep, Hit, Line, Lines, ModelState, Results, Search, Where

MAX_QUERY_CHARACTERS = 100_000
MAX_HITS = 100_000
MAX_WARNINGS = 5
_LEXICAL = "Search is lexical."


class _Place(Struct, frozen=True):
    project: Project
    part: Part
    collections: list[Collection]
    selection: Selection


class Finder:
    def __init__(
        self,
        indexes: SearchIndexes,
        meaning: Meaning,
        project: Project,
        settings: Callable[[], Settings],
        progress: Progress,
        report: Callable[[], Report],
    ) -> None:
        self._report = report
        self._indexes = indexes
        self._meaning = meaning
        self._project = project
        self._settings = settings
        self._progress = progress
        self._warnings: list[str] = []

    def search(self, request: Search) -> Results:
        if not request.query.strip() or len(request.query) > MAX_QUERY_CHARACTERS:
            message = f"A query has 1 to {MAX_QUERY_CHARACTERS:,} characters."
            raise KeepdError(ErrorCode.INVALID, message, "`keepd list KIND` shows entries without one.")
        if request.limit < 0 or request.offset < 0:
            raise KeepdError(ErrorCode.INVALID, "The limit and the offset cannot be negative.")
        end = request.offset + min(request.limit, MAX_HITS)
        sources = self.sources(request.where)
        report = self._report()
        question = Question(report.with_former_names(request.query), [source.index for source in sources])
        question.add_word_starts()
        likeness, note, is_hint = self._compare(request.query, sources)
        ranked = rank(sources, question, end + 1, likeness, report)
        for source in sources:
            self._note_faults(source.index)
        hits = [_hit(found, question, report) for found in ranked[request.offset : end]]
        return Results(hits, len(ranked) > end, "lexical" if note else "hybrid", note, self.warnings, is_hint)

    def close_pairs(self) -> list[tuple[str, str]]:
        """The ids of entries that mean nearly the same. Raises KeepdError."""
        (source, *_) = self.sources(Where())
        likeness = self._meaning.compare(self._settings(), "", [source.index])[source.index]
        with source.index.lock:
            entries = dict(source.index.read_all())
        pairs = likeness.close_pairs()
        return [
            (entries[one].id, entries[other].id) for one, other in pairs if {one, other} <= entries.keys()
        ]

    def close_to(self, text: str, is_global: bool) -> list[Entry]:
        """The current entries that mean nearly the same, the closest first. Raises KeepdError."""
        source = self.sources(Where(include_global=is_global))[-1]
        likeness = self._meaning.compare(self._settings(), text, [source.index])[source.index]
        with source.index.lock:
            close = (number for number in likeness.nearest if likeness.of(number) >= SAME_MEANING)
            found = [source.index.selected(number, source.selection) for number in close]
        return [entry for entry in found if entry and not entry.superseded_by]

    def model(self, download: bool) -> ModelState:
        """Asking also starts the embedding of this project's entries."""
        try:
            location = locate(self._project.home, self._settings())
        except KeepdError as error:
            if download:
                raise
            return ModelState("", "", ready=False, note=f"{_LEXICAL} {error}")
        if download:
            self._progress(f"Downloading {location.name}")
            location.download()
        _, note, _ = self._compare("", self.sources(Where()))
        return ModelState(location.name, str(location.folder), not note, note)

    def entries(self, where: Where) -> list[Entry]:
        """All of them or an error, since an export may be someone's only copy."""
        found: dict[tuple[str, str], Entry] = {}
        for source in self.sources(where):
            with source.index.lock:
                for number in source.index.numbers():
                    if entry := source.index.selected(number, source.selection):
                        found.setdefault((source.project, entry.id), entry)
                self._note_faults(source.index)
        if self._warnings:
            raise KeepdError(ErrorCode.UNREADABLE, " ".join(self.warnings), "Mend that, then export again.")
        return list(found.values())

    def grep(self, request: Grep) -> Lines:
        from keepd_daemon.search.grep import Matcher  # only grep needs RE2
        from keepd_daemon.search.line_index import LineIndex

        matcher = Matcher(request)
        lines: list[Line] = []
        for place in self._places(request.where):
            index = self._indexes.current(
                LineIndex, place.project, place.part, place.collections, self._progress
            )
            lines += matcher.lines(source := self._source(place), index)
            self._note_faults(source.index)
        return Lines(lines, matcher.more, self.warnings)

    def sources(self, where: Where) -> list[Source]:
        return [self._source(place) for place in self._places(where)]

    @property
    def warnings(self) -> list[str]:
        unsaid = len(self._warnings) - MAX_WARNINGS
        return self._warnings[:MAX_WARNINGS] + [f"{unsaid} more files were not searched, or not whole."] * (
            unsaid > 0
        )

    def _compare(self, text: str, sources: list[Source]) -> tuple[dict[EntryIndex, Likeness], str, bool]:
        """The likenesses, or why there are none and whether that is a mere hint."""
        try:
            indexes = [source.index for source in sources]
            return self._meaning.compare(self._settings(), text, indexes), "", False
        except KeepdError as error:
            return {}, f"{_LEXICAL} {error}", isinstance(error, NotSetUp)

    def _places(self, where: Where) -> list[_Place]:
        project = self._project
        collections = self._indexes.collections(project)
        wanted = replace(query.selection_of(where, collections), hidden=Forgotten(project).hidden)
        parts = query.parts_of(project, where, wanted, collections)
        places = [_Place(project, part, collections, selection) for part, selection in parts.items()]
        for other in (
            query.other_projects(project, self._settings(), self._warnings) if where.cross_project else []
        ):
            collections = self._indexes.collections(other)
            hidden = Forgotten(other).hidden
            places += [
                _Place(other, part, collections, replace(selection, scope=Scope.PROJECT, hidden=hidden))
                for part, selection in parts.items()
                if not part.global_memory
            ]
        return places

    def _source(self, place: _Place) -> Source:
        index = self._indexes.current(
            EntryIndex, place.project, place.part, place.collections, self._progress
        )
        self._note_faults(index)
        return Source(
            index, place.selection, "" if place.project is self._project else str(place.project.base)
        )

    def _note_faults(self, index: EntryIndex) -> None:
        """Also after a query, which may have been the first to read a file."""
        faults = [*index.unreadable.values(), *(error.message for error in index.closed_folders)]
        faults += (f"{found.message} Both sides are left out." for found in list(index.conflicts.values()))
        self._warnings = list(dict.fromkeys([*self._warnings, *faults]))


def _hit(ranked: Ranked, question: Question, report: Report) -> Hit:
    entry = ranked.entry
    return Hit(
        id=entry.id,
        kind=entry.kind,
        title=entry.title,
        path=entry.path,
        line=entry.line,
        snippet=snippet(entry, question.weights),
        score=round(ranked.score, 4),
        date=entry.date,
        scope=entry.scope,
        trust=entry.trust,
        agent=entry.agent,
        source=entry.source,
        superseded_by=entry.superseded_by,
        project=ranked.project,
        drift="" if ranked.project else remark(report.of(entry)),
        version=entry.version,
    )
