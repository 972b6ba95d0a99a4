"""How large Gemini CLI's window is, and where it compresses."""

import contextlib
import os
import sys
from pathlib import Path

from msgspec import Struct

from keepd_daemon.hosts.host import Window
from keepd_daemon.hosts.settings import settings_reader, table
from keepd_protocol.address import home_directory

WINDOW, GEMMA_WINDOW = 1_048_576, 256_000
DEFAULT_THRESHOLD = 0.5
SYSTEM = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
_GEMMA = ("gemma-4-31b-it", "gemma-4-26b-a4b-it")


class _Settings(Struct):
    model: object = None


_read = settings_reader(_Settings)


def gemini_window(model: str, folder: str, env: dict[str, str]) -> Window:
    size = GEMMA_WINDOW if model in _GEMMA else WINDOW
    system = env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{SYSTEM}/settings.json"
    defaults = env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{os.path.dirname(system)}/system-defaults.json"
    own = (
        f"{base}/.gemini/settings.json" for base in (folder, env.get("GEMINI_CLI_HOME") or home_directory())
    )
    paths = [*_if_roots(system), *own, *_if_roots(defaults)]
    share = next(filter(None, map(_threshold, paths)), DEFAULT_THRESHOLD)
    where = f"where Gemini CLI compresses, at {share:.0%} of its window"
    return Window(size, "Gemini CLI's window", int(size * share), where)


def _if_roots(path: str) -> list[str]:
    """It skips a system file that anyone but root could replace."""
    with contextlib.suppress(OSError, ValueError):
        statuses = (part.stat() for part in (Path(path), *Path(path).parents))
        return [path] if all(found.st_uid == 0 and not found.st_mode & 0o022 for found in statuses) else []
    return []


def _threshold(path: str) -> float | None:
    with contextlib.suppress(ValueError):
        share = float(str(table(_read(path).model).get("compressionThreshold")))
        return min(share, 1) if share > 0 else None
    return None
