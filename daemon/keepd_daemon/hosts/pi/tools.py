"""pi's tool calls, as they appear in both events and transcripts."""

import os
import re
from urllib.parse import unquote

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.settings import host_path
from keepd_daemon.hosts.transcripts.commands import exit_error, located

_ACTIONS = {
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    **dict.fromkeys(("write", "edit"), "write"),
    "bash": "execute",
}
_EXITED = re.compile(r"Command exited with code (-?\d+)\s*\Z")


class _Input(Struct):
    path: str = ""
    command: str = ""
    pattern: str = ""


_decoder = msgspec.json.Decoder(_Input)


def tool_call(name: str, arguments: Raw, error: str | None, cwd: str) -> ToolCall:
    given, action = decode_or(_decoder, arguments, _Input()), _ACTIONS.get(name, "other")
    path = _resolve_path(given.path, cwd) if given.path else ""
    if error and (exited := _EXITED.search(error)):
        error = exit_error(int(exited[1]), error[: exited.start()])
    return ToolCall(
        name=name,
        action=action,
        target=path or given.command or given.pattern,
        command=given.command,
        files=(path,) if path and action == "write" else (),
        failed=error is not None,
        error=error or "",
    )


def _resolve_path(path: str, cwd: str) -> str:
    """Resolve a tool's `path` argument as pi does, expanding `~` and a file URL."""
    if path.startswith("file:///"):
        return located(unquote(path.removeprefix("file://")), cwd)
    resolved_path = located(host_path(path), cwd)
    if path.startswith("@") and not os.path.lexists(resolved_path):
        # pi before 1.11 stripped the `@`, and a transcript does not record pi's version.
        stripped_path = located(host_path(path[1:]), cwd)
        if os.path.lexists(stripped_path):
            return stripped_path
    return resolved_path
