"""Conversion of archive rows to the facts from which a digest is built."""

from collections.abc import Iterable, Iterator
from typing import Final

from keepd_daemon.history.archive import Row
from keepd_daemon.hosts.events import (
    AgentReply,
    Commit,
    Fact,
    Plan,
    Remark,
    Summary,
    Task,
    ToolCall,
    UserRequest,
)

_PLAN_STATES: Final = ("approved", "opening")


def convert_to_facts(rows: Iterable[Row]) -> Iterator[Fact]:
    for row in rows:
        match row.kind:
            case "request":
                yield UserRequest(row.text)
            case "interjection" | "refusal" | "answer":
                yield Remark(row.text, row.kind, row.about)
            case "plan":
                yield Plan(row.text, next((each for each in _PLAN_STATES if each == row.about), "proposed"))
            case "reply":
                yield AgentReply(row.text)
            case "summary":
                yield Summary(row.text)
            case "commit":
                yield Commit(row.about, row.text)
            case "command":
                yield ToolCall(
                    "", "execute", command=row.text, files=row.files, failed=row.failed, error=row.error
                )
            case "edit" | "tasks":
                tasks = tuple(Task(task.id, task.text, task.open) for task in row.tasks)
                yield ToolCall("", "write", files=row.files, tasks=tasks, replaces_tasks=row.replaces_tasks)
