"""OpenCode's tool calls, as they appear in both events and its database."""

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.events import Task, ToolCall
from keepd_daemon.hosts.transcripts.commands import exit_error, located, patched_files

_ACTIONS = {
    **dict.fromkeys(("read", "grep", "glob", "list"), "read"),
    **dict.fromkeys(("write", "edit", "multiedit", "patch", "apply_patch"), "write"),
    **dict.fromkeys(("webfetch", "websearch"), "fetch"),
    **dict.fromkeys(("task", "subagent"), "delegate"),
    **dict.fromkeys(("bash", "shell"), "execute"),
}


class _Todo(Struct):
    content: str = ""
    status: str = ""


class _Input(Struct, rename="camel"):
    file_path: str = ""
    path: str = ""
    command: str = ""
    pattern: str = ""
    patch_text: str = ""
    todos: list[_Todo] = []


_decoder = msgspec.json.Decoder(_Input)


def tool_call(name: str, arguments: Raw, output: str, failed: bool, status: int | None, cwd: str) -> ToolCall:
    """To OpenCode, a command that exits with another `status` than 0 has not failed."""
    given, action = decode_or(_decoder, arguments, _Input()), _ACTIONS.get(name, "other")
    path = given.file_path or given.path
    paths = (located(path, cwd),) if path else patched_files(given.patch_text, cwd)
    command = given.command if action == "execute" else ""
    return ToolCall(
        name=name,
        action=action,
        target=next(iter(paths), command or given.pattern),
        command=command,
        files=paths if action == "write" else (),
        failed=failed or bool(status),
        error=exit_error(status, output) if status else output * failed,
        tasks=tuple(
            Task(str(number), todo.content, todo.status not in ("completed", "cancelled"))
            for number, todo in enumerate(given.todos if name == "todowrite" else [])
        ),
        replaces_tasks=name == "todowrite",
    )
