"""The team's rules: memories that someone approved into the repository, one file each and no index."""

from collections.abc import Iterator

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import in_any_case, walk_files
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.projects.project import TEAM_RULES, Layout, Project
from keepd_daemon.review.memories.folder import read_memory
from keepd_daemon.text.entry import Entry, Scope, Trust, content_id
from keepd_protocol.errors import ErrorCode, KeepdError

TEAM = "team"


def rules_folder(project: Project) -> StorePath:
    return project.memory_in_tree / TEAM_RULES


def rule_paths(project: Project) -> Iterator[StorePath]:
    return walk_files(rules_folder(project), depth=0) if project in project.scopes else iter(())


def new_rule_path(project: Project, slug: str) -> StorePath:
    if project.repository is None or project.layout is Layout.PRIVATE:
        why = "is no git repository" if project.repository is None else "has a private memory"
        message = f"{project.base} {why}, so a rule there would reach no team."
        raise KeepdError(
            ErrorCode.INVALID, message, "Use --scope repo, or run `keepd init --team` in a repository."
        )
    return in_any_case(rules_folder(project), f"{slug}.md")


def rule_id(path: StorePath) -> str:
    return content_id(TEAM, "memory", path.name.lower())


def rule_entries(path: StorePath) -> list[Entry]:
    """Anyone who can commit can write one, so it never counts as this user's approval."""
    memory = read_memory(path)
    if memory is None:
        return []
    entry = Entry(
        id=rule_id(path),
        kind="memory",
        title=memory.name or path.stem,
        body=memory.text,
        date=file_date(path),
        path=path.location,
        line=1,
        scope=Scope.PROJECT,
        trust=Trust.TEAM,
        categories=(memory.type,) * bool(memory.type),
        source="the team's rules in git",
    )
    return [entry]
