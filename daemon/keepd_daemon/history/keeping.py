"""What is kept of an item. Every text passes the privacy filter and the mask here, before any write."""

import re
from collections.abc import Callable
from functools import lru_cache

from keepd_daemon.conversations.prompts import is_users_request
from keepd_daemon.history.archive import Row, item_id
from keepd_daemon.hosts.events import AgentReply, Compaction, ToolCall, UserRequest
from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.hosts.transcripts.items import Commit, FileRead, Item, Plan, Remark, Summary, Title
from keepd_daemon.text.cleaning import captured
from keepd_daemon.text.proposals import without_proposals
from keepd_protocol.history import TaskState

MAX_TEXT_CHARACTERS = 100_000
MAX_COMMAND_CHARACTERS = 4000
MAX_NAME_CHARACTERS = 1000

_SYNC_TOOL = re.compile(r".*keepd.*[_./](?:sync|handoff)")
_SYNC_COMMAND = re.compile(r"keepd (?:sync|handoff)(?: |$)")


class Keeper:
    """For one project, inside its `masking_also`."""

    def __init__(self, relative: Callable[[str, str], str]) -> None:
        self._relative = relative
        self._names: dict[str, str] = {}  # paths and branches come again and again
        self._command = lru_cache(256)(_command)
        self._paths: dict[tuple[str, ...], tuple[str, ...]] = {}

    def row(self, item: Item, time: float) -> Row | None:
        row = self._content(item)
        if row and (row.text or row.files or row.kind in ("tasks", "compaction", "sync")):
            row.id, row.time, row.subagent = item_id(item.key), time, item.subagent
            row.branch = self._name(item.branch) if row.kind in ("request", "plan", "commit") else ""
            return row
        return None

    def _content(self, item: Item) -> Row | None:
        match content := item.content:
            case ToolCall():
                return self._call(content, item.cwd)
            case AgentReply(text):
                return Row("reply", without_proposals(_words(text)).strip())
            case FileRead(path):
                return Row("read", files=self._files((path,), item.cwd))
            case UserRequest(text) if is_users_request(text):
                return Row("request", _words(text))
            case Remark(text, kind, about) if is_users_request(text):
                return Row(kind, _words(text), about=self._name(about))
            case Plan(text, status):
                return Row("plan", _words(text), about=status)
            case Summary(text, recap):
                return Row("recap" if recap else "summary", _words(text))
            case Title(text, by_user):
                return Row("title", self._name(text), about="user" if by_user else "host")
            case Commit(sha, subject):
                return Row("commit", self._name(subject), about=sha)
            case Compaction():
                return Row("compaction")
        return None

    def _call(self, call: ToolCall, cwd: str) -> Row | None:
        if not call.failed and (_SYNC_TOOL.fullmatch(call.name) or _SYNC_COMMAND.match(call.command)):
            return Row("sync")
        if call.action == "execute":
            command = self._command(call.command)
            error = captured(call.error, MAX_COMMAND_CHARACTERS) if command and call.error else ""
            return Row(
                "command", command, files=self._files(call.files, cwd), failed=call.failed, error=error
            )
        if call.failed:
            return None  # it changed nothing, and its error may quote the file
        if call.tasks or call.replaces_tasks:
            tasks = (TaskState(self._name(task.id), self._name(task.text), task.open) for task in call.tasks)
            return Row("tasks", tasks=tuple(tasks), replaces_tasks=call.replaces_tasks)
        return Row("edit", files=self._files(call.files, cwd))

    def _files(self, paths: tuple[str, ...], cwd: str) -> tuple[str, ...]:
        if paths and paths not in self._paths:
            names = (self._name(self._relative(path, cwd)) for path in paths)
            self._paths[paths] = tuple(filter(None, names))
        return self._paths[paths] if paths else ()

    def _name(self, text: str) -> str:
        if text not in self._names:
            self._names[text] = captured(text, MAX_NAME_CHARACTERS)
        return self._names[text]


def _command(text: str) -> str:
    return captured(without_injected(text), MAX_COMMAND_CHARACTERS)


def _words(text: str) -> str:
    return captured(without_injected(text), MAX_TEXT_CHARACTERS)
