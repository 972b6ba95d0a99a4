"""Copilot CLI's tool calls. Its hooks and its transcript name the same tools differently."""

import re

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.transcripts.commands import exit_error, located, patched_files

_ACTIONS = {
    **dict.fromkeys(("view", "read", "grep", "rg", "glob"), "read"),
    **dict.fromkeys(("create", "write", "edit", "apply_patch"), "write"),
    **dict.fromkeys(("web_fetch", "webfetch", "web_search", "websearch"), "fetch"),
    **dict.fromkeys(("task", "agent"), "delegate"),
    "bash": "execute",
}
_EXITED = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z")
_HOOKS_GUIDANCE = re.compile(r'\n\nTool "[^"\n]+" succeeded\. Additional guidance from ')


class _Input(Struct):
    path: str = ""
    command: str = ""
    pattern: str = ""


_decoder: msgspec.json.Decoder[_Input | str] = msgspec.json.Decoder(_Input | str)  # a patch is plain text


def tool_call(name: str, arguments: Raw, output: str, error: str | None, cwd: str) -> ToolCall:
    given, action = decode_or(_decoder, arguments, _Input()), _ACTIONS.get(name.lower(), "other")
    if isinstance(given, str):
        paths, given = patched_files(given, cwd), _Input()
    else:
        paths = (located(given.path, cwd),) if given.path else ()
    if action == "execute":
        output = _HOOKS_GUIDANCE.split(output, maxsplit=1)[0]
        if (exited := _EXITED.search(output)) and (status := int(exited[1])):
            error = exit_error(status, output[: exited.start()])
    return ToolCall(
        name=name,
        action=action,
        target=next(iter(paths), given.command or given.pattern),
        command=given.command if action == "execute" else "",
        files=paths if action == "write" else (),
        failed=error is not None,
        error=error or "",
    )
