"""GitHub Copilot CLI."""

from keepd.hook import hook_command
from keepd.setup.json_file import Items, JsonFile, Member
from keepd.setup.registration import (
    TIMEOUT_SECONDS,
    Registration,
    SetupOptions,
    dropping,
    host_folder,
    is_our_hook,
    mcp_server,
    switched_off,
)
from keepd.setup.skills import portable_skills
from keepd_protocol.hosts import COPILOT

# In this spelling, a payload names its event. Not PreToolUse, since a hook that fails there denies the tool.
_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
)


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(COPILOT)
    handler = {"type": "command", "command": hook_command("copilot"), "timeoutSec": TIMEOUT_SECONDS}
    hooks = [Items(("hooks", event), [handler], dropping(is_our_hook)) for event in _EVENTS]
    server = Member(("mcpServers", "keepd"), {"type": "local", **mcp_server(), "tools": ["*"]})
    return Registration(
        host=COPILOT,
        parts=[
            JsonFile(folder / "hooks/keepd.json", "hooks", hooks, required={"version": 1}),
            JsonFile(folder / "mcp-config.json", "MCP server", [server]),
            *portable_skills(folder / "skills"),
        ],
        project_settings=(".claude/settings.json",),
        obstacles=lambda: switched_off(folder / "settings.json", ("disableAllHooks",), off=True),
        notes=["So that a sync never waits for you, allow keepd's tools when Copilot CLI first asks."],
    )
