"""What needs a person's attention. `status` and the briefing report the same things."""

from collections.abc import Iterable, Iterator

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.store import StatusCheck
from keepd_daemon.guard.handlers import unreachable_limit
from keepd_daemon.memory.folder import memory_problems
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.failures import write_failures
from keepd_daemon.projects.index import list_index_problems
from keepd_daemon.projects.project import Project, both_read
from keepd_daemon.text.dates import clock
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem


def problems(
    project: Project, config: Config, writer: Writer, conversation: Conversation | None
) -> list[Problem]:
    found = [
        *(
            Problem(f"A write failed at {clock(failure.at)}. {failure.message}")
            for failure in write_failures(writer, project)
        ),
        *config.problems,
        *unreachable_limit(project, config, conversation),
        *memory_problems(project),
        *list_index_problems(project.home),
        *([both_read(*project.stores)] if len(project.stores) > 1 else []),
    ]
    return list(dict.fromkeys(found))


def attention(writer: Writer, context: BriefingContext) -> Iterator[Section]:
    failures = write_failures(writer, context.project)
    if failures:
        context.on_delivery.append(lambda _: writer.failures.dismiss(failures))
    found = problems(context.project, context.config, writer, context.conversation)
    lines = [
        f"- {problem.message} {problem.remedy}".replace(f"{context.project.worktree}/", "")
        for problem in found
    ]
    yield Section("Needs attention; tell the user", Rank.ATTENTION, [line.rstrip() for line in lines], 500)


def run_checks(checks: Iterable[StatusCheck], project: Project) -> Iterator[Problem]:
    for check in checks:
        try:
            yield from check.list_problems(project)
        except KeepdError as error:
            yield Problem(error.message, error.remedy)
