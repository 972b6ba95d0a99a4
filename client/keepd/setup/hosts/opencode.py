"""OpenCode. The plugin registers the MCP server too, so no file of the user's is changed."""

from keepd.setup.plugin import plugin_file
from keepd.setup.registration import Registration, SetupOptions, host_folder
from keepd.setup.skills import markdown_commands
from keepd_protocol.hosts import OPENCODE


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(OPENCODE)
    return Registration(
        host=OPENCODE,
        parts=[
            plugin_file(OPENCODE, folder / "plugins/keepd.js", "plugin and MCP server"),
            *markdown_commands(folder / "commands"),
        ],
        project_settings=(),
    )
