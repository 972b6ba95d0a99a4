"""What the hosts' registrations have in common."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keepd.hook import hook_command, keepd_command
from keepd.mcp import relay
from keepd.setup.files import read_file
from keepd.setup.json_file import Items, load_object
from keepd.setup.parts import Json, Keys, Part, lookup
from keepd_protocol.address import home_directory
from keepd_protocol.hosts import HostInfo
from keepd_protocol.project import Problem

# The hook gives up by itself long before this. It is set because SessionEnd gets less by default.
TIMEOUT_SECONDS = 3
# Decisions that are the user's. The host asks before it lets an agent run one of these in its shell.
GUARDED_COMMANDS = (
    "review approve",
    "review defer",
    "review edit",
    "review project-only",
    "review reject",
    "forget",
    "trust",
    "hook",
)
_OUR_HOOK = re.compile(r"\bkeepd_hook\.run\(|\bkeepd'? hook \w")


@dataclass(frozen=True)
class SetupOptions:
    """A host ignores those that it has no use for."""

    statusline: bool = False
    tool_events: str = ""  # mcp or command. Left out, it stays as it was set up, and is mcp at first


@dataclass(frozen=True)
class Registration:
    """Everything that connects one host."""

    host: HostInfo
    parts: list[Part]  # the first holds the hooks
    project_settings: tuple[str, ...]  # where a project can register hooks too
    obstacles: Callable[[], Iterable[Problem]] = list  # what keeps the host from running its hooks
    # What may do so, given when its last event arrived.
    doubts: Callable[[float], Iterable[Problem]] = lambda _: ()
    warnings: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is left for the user to do

    @property
    def name(self) -> str:
        return self.host.name

    @property
    def title(self) -> str:
        return self.host.title

    @property
    def is_installed(self) -> bool:
        return host_folder(self.host).is_dir() or shutil.which(self.name) is not None


def host_folder(host: HostInfo) -> Path:
    if configured_directory := _folder_in(host.folder_variable):
        return configured_directory
    home = _folder_in(host.home_variable) or Path(home_directory())
    if host.folder.startswith(".config/") and (moved := _folder_in("XDG_CONFIG_HOME")):
        return moved / host.folder.removeprefix(".config/")
    return home / host.folder


def _folder_in(variable: str) -> Path | None:
    chosen = os.environ.get(variable)
    return Path(os.path.abspath(os.path.expanduser(chosen))) if chosen else None


def mcp_server(*arguments: str) -> Json:
    command, *rest = keepd_command("mcp", *arguments)
    return {"command": command, "args": rest}


def mcp_tool_names() -> list[str]:
    from keepd.mcp.tools import all_tools  # loads every message type

    return sorted(all_tools())


def is_our_hook(handler: Any) -> bool:
    if not isinstance(handler, dict):
        return False
    relayed = (handler.get("server"), handler.get("tool")) == ("keepd", relay.TOOL_NAME)
    return relayed or bool(_OUR_HOOK.search(str(handler.get("command"))))


def grouped_hooks(host: str, matchers: dict[str, str], **options: Any) -> list[Items]:
    """The form that most hosts share. `matchers` has every event, most with none."""
    handler = {"type": "command", "command": hook_command(host), "timeout": TIMEOUT_SECONDS, **options}
    return [
        Items(("hooks", event), [({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}], _strip)
        for event, matcher in matchers.items()
    ]


def relayed_hook(event: str, matcher: str = "") -> Items:
    """A hook that delivers an event to the running MCP server."""
    handler = {"type": "mcp_tool", "server": "keepd", "tool": relay.TOOL_NAME, "input": relay.handler_input()}
    group = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler | {"timeout": TIMEOUT_SECONDS}]}
    return Items(("hooks", event), [group], _strip)


def joined(hooks: list[Items]) -> list[Items]:
    """Those of one event as one entry, since each takes keepd's other hooks out of its list."""
    events = dict.fromkeys(items.keys for items in hooks)
    return [
        Items(keys, [group for items in hooks if items.keys == keys for group in items.wanted], _strip)
        for keys in events
    ]


def switched_off(settings: Path, keys: Keys, off: bool) -> list[Problem]:
    """For a host with a setting that stops all hooks when it has the value `off`."""
    if lookup(load_object(read_file(settings).text), keys) is not off:
        return []
    return [Problem(f"{'.'.join(keys)} in {settings} switches all hooks off.", "Remove that setting.")]


def dropping(is_ours: Callable[[Any], bool]) -> Callable[[Any], Any]:
    return lambda item: None if is_ours(item) else item


def _strip(group: Any) -> Any:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(handlers, list) or not any(map(is_our_hook, handlers)):
        return group
    theirs = [handler for handler in handlers if not is_our_hook(handler)]
    return group | {"hooks": theirs} if theirs else None
