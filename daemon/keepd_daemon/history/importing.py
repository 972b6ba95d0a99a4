"""Finding the transcripts that history has not read, and reading them when the user asks."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial

from msgspec import Struct

from keepd_daemon.conversations.known_projects import known_projects
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.tombstones import is_conversation_forgotten
from keepd_daemon.history.adding import Added, add
from keepd_daemon.history.archive import Progress
from keepd_daemon.history.guarded_source import GuardedSource, create_sources
from keepd_daemon.history.intake import Batch, Intake
from keepd_daemon.history.places import Place
from keepd_daemon.history.service import History
from keepd_daemon.hook_priority import give_way
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.source import Source, Transcript
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_daemon.projects.identity import ProjectId
from keepd_daemon.projects.index import read_index
from keepd_daemon.projects.lookup import (
    create_missing_project,
    find_enclosing_project,
    find_occupant,
    find_project_by_id,
)
from keepd_daemon.projects.project import Project
from keepd_protocol.history import HistoryImported
from keepd_protocol.project import Problem

# One commit holds up the hooks' own writes, so it stays small.
ROWS_PER_COMMIT = 2000
CONVERSATIONS_PER_COMMIT = 8


class Waiting(Struct, frozen=True):
    host: str
    source: Source
    transcript: Transcript
    place: Place
    progress: Progress
    bytes: int


class Survey:
    """What an import would read. Only the first rows of each transcript are looked at."""

    def __init__(
        self,
        history: History,
        registry: Registry,
        asker: Project,
        all_projects: bool,
        *,
        progress: Mapping[str, Progress] | None = None,
        include_excluded: bool = False,
        id_prefix: str = "",
    ) -> None:
        """`progress` replaces the catalog's. `include_excluded` ignores the settings that limit history."""
        self._include_excluded = include_excluded
        self.waiting: list[Waiting] = []
        self.yielded_nothing: list[str] = []
        self.excluded = self.unplaced = 0
        self._registry, self._asker = registry, asker
        self._places: dict[tuple[ProjectId, str], Place | None] = {}
        self._find_enclosing_project = cache(partial(find_enclosing_project, asker))
        if progress is None:
            progress = history.use(lambda cache: cache.catalog.progress()) if history.exists else {}
        self._progress = progress
        self.sources = create_sources()
        self._found = self._list_transcripts(id_prefix)
        # A subagent's work joins its parent's turns, so those are read first.
        for host, source, transcript in sorted(self._found, key=lambda each: bool(each[2].subagent)):
            give_way()
            self._look_at(host, source, transcript, all_projects)

    def _list_transcripts(self, id_prefix: str) -> list[tuple[str, GuardedSource, Transcript]]:
        """With `id_prefix`, all are listed only if no host finds one by its name."""
        env = self._asker.caller.env
        matches = [
            (source.host, source, transcript)
            for source in (self.sources if id_prefix else ())
            for transcript in source.find_by_name(id_prefix, env)
        ]
        return matches or [
            (source.host, source, transcript)
            for source in self.sources
            for transcript in source.transcripts(env)
        ]

    def _look_at(self, host: str, source: Source, transcript: Transcript, all_projects: bool) -> None:
        size, modified_ns = source.stamp(transcript)
        if not transcript.conversation:
            self.yielded_nothing += [transcript.path] * (size > 0 and all_projects)
            return
        project_id, directory = self._find_owner(source, transcript)
        if not (all_projects or project_id == self._asker.id):
            self.unplaced += not directory
            return
        progress = self._progress.get(transcript.path)
        progress = progress if progress and not progress.partial else Progress(transcript.path)
        if (size, modified_ns) == (progress.position.size, progress.position.modified_ns):
            self.yielded_nothing += [transcript.path] * (not progress.told)
        elif not is_conversation_forgotten(self._asker.home, transcript.conversation):
            place = self._find_place(project_id, directory)
            if self._include_excluded:
                place = place or Place(create_missing_project(self._asker, project_id, directory))
            if place and (
                self._include_excluded
                or (place.allows(transcript.cwd or directory) and modified_ns / 1e9 >= place.expired_before)
            ):
                unread = size - progress.position.offset if size >= progress.position.offset else size
                self.waiting.append(Waiting(host, source, transcript, place, progress, unread))
            else:
                self.excluded += 1

    def _find_owner(self, source: Source, transcript: Transcript) -> tuple[ProjectId, str]:
        """Return the project that `transcript` began in, and its directory, which is empty if unknown."""
        if known := self._known.get(transcript.conversation):
            return known.project_id, known.initial_directory or known.project
        directory = transcript.cwd or next((root for root in self._roots if transcript.began_in(root)), "")
        get_time = cache(partial(_read_start_time, source, transcript))
        return find_occupant(
            self._asker, self._find_enclosing_project(directory), directory, get_time
        ), directory

    def _find_place(self, project_id: ProjectId, directory: str) -> Place | None:
        """Return None if the project was moved or deleted, so that its settings cannot be read."""
        if (key := (project_id, directory)) not in self._places:
            enclosing = self._find_enclosing_project(directory)
            entry = read_index(self._asker.home).projects.get(project_id)
            had_settings = entry is not None and entry.is_enabled
            if enclosing.id == project_id and (enclosing.base.is_dir() or not had_settings):
                project: Project | None = enclosing
            else:
                project = find_project_by_id(self._asker, project_id)
            if project is None and not had_settings:
                project = create_missing_project(self._asker, project_id, directory)
            self._places[key] = Place(project) if project else None
        return self._places[key]

    @cached_property
    def _known(self) -> dict[str, Conversation]:
        """Hooks have seen these, so their project is known even if their worktree is gone."""
        return {conversation.id: conversation for conversation in self._registry.recent()}

    @cached_property
    def _roots(self) -> set[str]:
        """The folders that a hash may stand for."""
        projects = known_projects(self._registry, self._asker)
        return {
            self._asker.caller.cwd,
            *(str(folder) for project in projects for folder in (project.base, project.worktree)),
            *(transcript.cwd for *_, transcript in self._found if transcript.cwd),
            *read_index(self._asker.home).arrivals_by_path,
            *Place(self._asker).excluded_folders,
        }

    def summary(self) -> HistoryImported:
        return HistoryImported(
            transcripts=len(self.waiting),
            bytes=sum(each.bytes for each in self.waiting),
            conversations=len({each.transcript.conversation for each in self.waiting}),
            excluded=self.excluded,
            unplaced=self.unplaced,
            problems=[problem for source in self.sources for problem in source.list_problems()],
        )


def _read_start_time(source: Source, transcript: Transcript) -> float:
    """The time of the first item that has one, else the transcript's modification time."""
    times = (item.time for item in source.gained(transcript, Position()) if item.time)
    return next(times, source.stamp(transcript)[1] / 1e9)


def import_waiting(
    history: History, registry: Registry, writer: Writer, survey: Survey, progress: Callable[[str], None]
) -> HistoryImported:
    result, added = survey.summary(), Added()

    def batches() -> Iterator[Batch]:
        for done, each in enumerate(survey.waiting):
            progress(f"Reading transcript {done + 1:,} of {len(survey.waiting):,}")
            conversation = each.transcript.conversation
            intake = Intake(each.place, each.host, conversation, registry.peek(conversation))
            yield from intake.of_transcript(each.source, each.transcript, each.progress)
            result.skipped_rows += intake.skipped
            if intake.problem:
                description = f"{HOSTS[each.host].title} transcript {each.transcript.path}"
                result.problems.append(Problem(f"{description} was not read to its end: {intake.problem}."))

    for group in in_groups(batches()):
        history.check_running()
        history.use(partial(add, writer, group, added), progress)
    if history.exists:
        history.use(lambda cache: cache.commit(), progress)
    result.conversations, result.turns = len(added.conversations), added.turns
    result.problems += dict.fromkeys(Problem(error.message, error.remedy) for error in added.refusals)
    return result


def in_groups(batches: Iterator[Batch]) -> Iterator[list[Batch]]:
    """Each is one commit."""
    group: list[Batch] = []
    for batch in batches:
        group.append(batch)
        is_full = len({each.conversation for each in group}) >= CONVERSATIONS_PER_COMMIT
        if is_full or sum(len(each.rows) for each in group) >= ROWS_PER_COMMIT:
            yield group
            group = []
    yield from [group] * bool(group)
