"""Gemini CLI's tool calls."""

import os
import re

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.events import Task, ToolCall

_ACTIONS = {
    **dict.fromkeys(("read_file", "read_many_files", "list_directory", "glob", "grep_search"), "read"),
    **dict.fromkeys(("write_file", "replace"), "write"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "fetch"),
    "invoke_agent": "delegate",
    "run_shell_command": "execute",
}
# A command's own output comes first, and the host's lines last.
_EXIT_CODE = re.compile(r"\nExit Code: (-?[1-9]\d*)(?:\n[A-Z][\w ]+: .*)*(?:\n</untrusted_context>)?\s*\Z")
_TAIL = 1000


class _Todo(Struct):
    description: str = ""
    status: str = ""


class _Input(Struct):
    file_path: str = ""
    absolute_path: str = ""  # in older versions
    dir_path: str = ""
    command: str = ""
    pattern: str = ""
    todos: list[_Todo] = []


class _Error(Struct):
    message: str = ""


class _Response(Struct, rename="camel"):
    llm_content: object = None
    error: _Error | None = None


_input_decoder = msgspec.json.Decoder(_Input)
_response_decoder = msgspec.json.Decoder(_Response)


def tool_call(name: str, arguments: Raw, response: Raw, cwd: str) -> ToolCall:
    given = decode_or(_input_decoder, arguments, _Input())
    action = _ACTIONS.get(name, "other")
    named = given.file_path or given.absolute_path
    file = named and os.path.normpath(os.path.join(cwd, named))
    error = _error(action, decode_or(_response_decoder, response, _Response()))
    return ToolCall(
        name=name,
        action=action,
        target=file or given.command or given.pattern or given.dir_path,
        command=given.command,
        files=(file,) if file and action == "write" else (),
        failed=error is not None,
        error=error or "",
        tasks=tuple(
            Task(str(number), todo.description, todo.status not in ("completed", "cancelled"))
            for number, todo in enumerate(given.todos if name == "write_todos" else [])
        ),
        replaces_tasks=name == "write_todos",
    )


def _error(action: str, response: _Response) -> str | None:
    if response.error:
        return response.error.message
    text = response.llm_content
    return shell_error(text) if action == "execute" and isinstance(text, str) else None


def shell_error(text: str) -> str | None:
    if match := _EXIT_CODE.search(text, max(0, len(text) - _TAIL)):
        output = text[: match.start()].partition("Output: ")[2].removesuffix("\nError: (none)")
        return f"Exit code {match[1]}\n{output}"
    return None
