"""Finding the hooks of the tools that keepd replaces, which would do the same work twice."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keepd.setup.files import read_file
from keepd.setup.json_file import load_object
from keepd.setup.registration import Registration, is_our_hook
from keepd_protocol.project import Problem

_SIGNS = {
    "ConKeeper": re.compile(r"conkeeper|context-keeper", re.I),
    "kon": re.compile(r"KON_ROOT|(?:^|/)\.?kon[/@]|init_kon_session|kon_session\.py|ensure_project_dir"),
    "CKS": re.compile(r"(?:^|/)\.?cks[/@]|stop-memory\.sh|memory-sync\.sh", re.I),
}


def conflicting_hooks(host: Registration, project: Path) -> Iterator[Problem]:
    for path in dict.fromkeys([host.parts[0].path, *(project / name for name in host.project_settings)]):
        with contextlib.suppress(OSError, ValueError, RecursionError):
            settings = load_object(read_file(path).text)
            plugins = settings.get("enabledPlugins")
            enabled = [name for name, on in plugins.items() if on] if isinstance(plugins, dict) else []
            commands = list(_commands(settings.get("hooks")))
            for tool, sign in _SIGNS.items():
                twice = f"{tool}'s hooks are on in {path}, so {host.title} would brief and save twice."
                if plugin := next(filter(sign.search, enabled), None):
                    yield Problem(twice, f"Disable the plugin {plugin}; keepd reads its files.")
                elif any(map(sign.search, commands)):
                    yield Problem(twice, "Remove them there; keepd reads its files.")


def _commands(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "command" in value and not is_our_hook(value):
        yield str(value["command"])
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _commands(inner)
