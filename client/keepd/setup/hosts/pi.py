"""pi."""

from keepd.setup.json_file import JsonFile, Member
from keepd.setup.plugin import plugin_file
from keepd.setup.registration import Registration, SetupOptions, host_folder, mcp_server
from keepd.setup.skills import markdown_commands
from keepd_protocol.hosts import PI


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(PI)
    # Otherwise the tools are offered only to scripts that the model writes.
    server = Member(("mcpServers", "keepd"), mcp_server() | {"exposure": "direct"})
    return Registration(
        host=PI,
        parts=[
            plugin_file(PI, folder / "extensions/keepd.js", "extension"),
            JsonFile(folder / "mcp.json", "MCP server", [server]),
            *markdown_commands(folder / "prompts"),
        ],
        project_settings=(),
    )
