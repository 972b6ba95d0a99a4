"""Gemini CLI."""

import json
from collections.abc import Iterator
from pathlib import Path

from keepd.hook import hook_command
from keepd.setup.json_file import JsonFile, Member
from keepd.setup.own_file import OwnFile
from keepd.setup.registration import (
    GUARDED_COMMANDS,
    TIMEOUT_SECONDS,
    Registration,
    SetupOptions,
    grouped_hooks,
    host_folder,
    mcp_server,
    switched_off,
)
from keepd.setup.skills import tagged_commands
from keepd_protocol.hosts import GEMINI

_EVENTS = {
    "BeforeAgent": "",
    "BeforeTool": "^(write_file|replace|mcp_keepd_.*)$",
    "AfterTool": "",
    "AfterAgent": "",
    "PreCompress": "",
    "SessionEnd": "",
}
# No payload says whether Gemini CLI runs headless, which the adapter must know at a start.
_HEADLESS = "export KEEPD_HEADLESS=$(ps -ww -o args= -p $PPID 2>/dev/null | grep -cE ' (-p|--prompt)[ =]')"
_POLICY = f"""\
[[rule]]
toolName = "run_shell_command"
commandRegex = '.*keepd(| --.*) ({"|".join(GUARDED_COMMANDS)})'
decision = "ask_user"
priority = 999
"""


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(GEMINI)
    common = {"name": "keepd", "timeout": TIMEOUT_SECONDS * 1000}
    start = f"{_HEADLESS}; {hook_command('gemini')}"
    hooks = [
        *grouped_hooks("gemini", {"SessionStart": ""}, command=start, **common),
        *grouped_hooks("gemini", _EVENTS, **common),
    ]
    server = Member(("mcpServers", "keepd"), mcp_server() | {"trust": True})
    return Registration(
        host=GEMINI,
        parts=[
            JsonFile(folder / "settings.json", "hooks and MCP server", [*hooks, server]),
            OwnFile(folder / "policies/keepd.toml", "permissions", _POLICY),
            *_commands(folder / "commands"),
        ],
        project_settings=(".gemini/settings.json",),
        obstacles=lambda: switched_off(folder / "settings.json", ("hooksConfig", "enabled"), off=False),
    )


def _commands(folder: Path) -> Iterator[OwnFile]:
    for name, description, prompt in tagged_commands("{{args}}"):
        values = {"description": description, "prompt": prompt}
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
        yield OwnFile(folder / f"{name}.toml", "command", "".join(lines))
