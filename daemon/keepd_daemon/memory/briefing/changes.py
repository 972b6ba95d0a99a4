"""The sections on what has happened since the last sync."""

from collections.abc import Iterator
from functools import partial

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.disk.reading import signature
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.briefing.context import MemoryContext
from keepd_daemon.memory.briefing.lines import section_lines
from keepd_daemon.memory.working.files import WORKING_FILES, WorkingFile
from keepd_daemon.memory.working.last_sync import read_mark, write_mark
from keepd_daemon.projects import git_facts
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import captured


def since_last_sync(context: MemoryContext) -> Iterator[Section]:
    mark = read_mark(context.project)
    if mark is None:
        context.on_delivery.append(partial(_start_counting, context.project))
        return
    history = git_facts.history(context.project, context.git_wait)
    modified = {
        path.name: found.modified_ns / 1e9
        for path in (file.path_in(context.project) for file in WORKING_FILES)
        if (found := signature(path))
    }
    behind = {name: len(history.since(moment)) for name, moment in modified.items()}
    # A starter that nobody has written in says nothing, and so nothing stale.
    filled = {
        file.path(context.project.memory).name for file in WORKING_FILES if _says_something(context, file)
    }
    limit = context.settings.staleness_commits
    stale = [
        f"- {name} ({_count(count)} commits behind)"
        for name, count in behind.items()
        if 0 < limit < count and name in filled
    ]
    yield Section("Possibly stale", Rank.CHANGES, stale, 300)
    if context.budget.commits:
        commits = mark.commits_since(history)
        shown = [
            f"- {commit.short_hash} {captured(commit.subject, 100)}"
            for commit in commits[: context.budget.commits]
        ]
        yield Section(f"Commits since the last sync: {_count(len(commits))}", Rank.CHANGES, shown, 450)
        edited = [name for name, moment in modified.items() if moment > mark.time + 2]
        yield Section(
            "Memory files edited since the last sync", Rank.CHANGES, [", ".join(edited)] * bool(edited), 100
        )


def _says_something(context: MemoryContext, file: WorkingFile) -> bool:
    return any(section_lines(context.working(file).text))


def _count(commits: int) -> str:
    return f"{commits}{'+' * (commits >= git_facts.RECENT_COMMITS)}"


def _start_counting(project: Project, transaction: Transaction) -> None:
    write_mark(transaction, project, git_facts.history(project, wait=0), is_sync=False)
