"""Codex."""

import json
import re
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from keepd.setup.files import read_file
from keepd.setup.json_file import JsonFile, load_object
from keepd.setup.own_file import OwnFile
from keepd.setup.parts import lookup
from keepd.setup.registration import (
    GUARDED_COMMANDS,
    Registration,
    SetupOptions,
    grouped_hooks,
    host_folder,
    is_our_hook,
    mcp_server,
)
from keepd.setup.skills import portable_skills
from keepd.setup.toml_table import TomlTable
from keepd_protocol.address import home_directory
from keepd_protocol.hosts import CODEX
from keepd_protocol.project import Problem

_EVENTS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "^(apply_patch|Bash|mcp__keepd__.*)$",
    "PostToolUse": "",
    "Stop": "",
    "SubagentStart": "",
    "SubagentStop": "",
    "PreCompact": "",
    "SessionEnd": "",
}
# By default, the first request goes out without the tools of a server that takes a second to start.
_PATIENCE = {"mcp_optional_startup_grace_ms": 5000}
_HOW_TO_TRUST = "Start `codex`, and accept them when it asks."


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(CODEX)
    server = mcp_server() | {
        "env_vars": ["KEEPD_SOCKET", "KON_DATA_DIR"],  # Codex passes on only what is named
        "default_tools_approval_mode": "approve",
    }
    rules = "".join(
        f'prefix_rule(pattern={json.dumps(["keepd", *command.split()])}, decision="prompt")\n'
        for command in GUARDED_COMMANDS
    )
    return Registration(
        host=CODEX,
        parts=[
            JsonFile(folder / "hooks.json", "hooks", grouped_hooks("codex", _EVENTS)),
            TomlTable(folder / "config.toml", "MCP server", ("mcp_servers", "keepd"), server, _PATIENCE),
            OwnFile(folder / "rules/keepd.rules", "permissions", rules),
            *portable_skills(Path(home_directory(), ".agents/skills"), CODEX.command_prefix),
        ],
        project_settings=(".codex/hooks.json",),
        obstacles=lambda: _untrusted(folder),
        doubts=lambda last_event_at: _changed_since_trusted(folder, last_event_at),
        notes=[f"Codex runs new or changed hooks only once you trust them. {_HOW_TO_TRUST}"],
    )


def _untrusted(folder: Path) -> Iterator[Problem]:
    if _our_hooks(folder).keys() - _trusted_hashes(folder).keys():
        yield Problem("Codex skips keepd's hooks until you trust them.", _HOW_TO_TRUST)


def _changed_since_trusted(folder: Path, last_event_at: float) -> Iterator[Problem]:
    """Codex does not document its hash, so an event that came after the change outweighs a mismatch."""
    trusted = _trusted_hashes(folder)
    changed = any(trusted.get(key) != current for key, current in _our_hooks(folder).items())
    if changed and last_event_at < (folder / "hooks.json").stat().st_mtime:
        yield Problem(
            "keepd's hooks have changed since you trusted them, so Codex skips them.", _HOW_TO_TRUST
        )


def _trusted_hashes(folder: Path) -> dict[str, object]:
    """By EVENT:GROUP:HANDLER. In the file, each key starts with the path of the hooks."""
    states = lookup(tomllib.loads(read_file(folder / "config.toml").text), ("hooks", "state"))
    return {
        key.rpartition("hooks.json:")[2]: trusted_hash
        for key in (states if isinstance(states, dict) else ())
        if key.startswith((f"{folder}/", f"{folder.resolve()}/"))
        and (trusted_hash := lookup(states, (key, "trusted_hash")))
        and lookup(states, (key, "enabled")) is not False
    }


def _our_hooks(folder: Path) -> dict[str, str]:
    """The hash that each has now, by the same key."""
    settings = load_object(read_file(folder / "hooks.json").text)
    hashes = {}
    for event in _EVENTS:
        name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        for group_index, group in enumerate(_listed(settings, "hooks", event)):
            for index, handler in enumerate(_listed(group, "hooks")):
                if isinstance(group, dict) and isinstance(handler, dict) and is_our_hook(handler):
                    hook = group | {"event_name": name, "hooks": [{"async": False} | handler]}
                    text = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                    hashes[f"{name}:{group_index}:{index}"] = f"sha256:{sha256(text.encode()).hexdigest()}"
    return hashes


def _listed(value: object, *keys: str) -> list[object]:
    found = lookup(value, keys)
    return found if isinstance(found, list) else []
