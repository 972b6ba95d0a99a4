"""The one JavaScript file that connects a host which takes a plugin instead of hook commands."""

import json
from pathlib import Path

from keepd.hook import hook_command, keepd_command
from keepd.setup.own_file import OwnFile
from keepd_protocol.hosts import HostInfo

_FOLDER = Path(__file__).parent


def plugin_file(host: HostInfo, path: Path, holds: str) -> OwnFile:
    """`plugin.js`, which all such hosts share, then the host's own part."""
    commands = json.dumps({"hook": hook_command(host.name), "mcp": keepd_command("mcp")}, indent=2)
    opening = f"// Relays {host.title}'s events to keepd, which makes every decision."
    parts = ((_FOLDER / name).read_text("utf-8") for name in ("plugin.js", f"hosts/{host.name}.js"))
    return OwnFile(path, holds, "\n".join([opening, f"const KEEPD = {commands};\n", *parts]))
