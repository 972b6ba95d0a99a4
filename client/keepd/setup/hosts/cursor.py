"""Cursor."""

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
)
from keepd.setup.skills import portable_skills
from keepd_protocol.hosts import CURSOR

# Not preToolUse, whose reply is a permission that is not keepd's to give.
_EVENTS = (
    "sessionStart",
    "beforeSubmitPrompt",
    "postToolUse",
    "postToolUseFailure",
    "afterAgentResponse",
    "subagentStop",
    "preCompact",
    "stop",
    "sessionEnd",
)


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(CURSOR)
    handler = {"command": hook_command("cursor"), "timeout": TIMEOUT_SECONDS}
    hooks = [Items(("hooks", event), [handler], dropping(is_our_hook)) for event in _EVENTS]
    server = Member(("mcpServers", "keepd"), mcp_server("--project", "${workspaceFolder}"))
    return Registration(
        host=CURSOR,
        parts=[
            JsonFile(folder / "hooks.json", "hooks", hooks, required={"version": 1}),
            JsonFile(folder / "mcp.json", "MCP server", [server]),
            *portable_skills(folder / "skills"),
        ],
        project_settings=(".cursor/hooks.json",),
        notes=["So that a sync never waits for you, allow keepd's tools in Cursor's MCP settings."],
    )
