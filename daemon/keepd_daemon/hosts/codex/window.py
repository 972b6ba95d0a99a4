"""How large Codex's window is, and where it compacts."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from keepd_daemon.disk.paths import is_within
from keepd_daemon.hosts.host import Window
from keepd_daemon.hosts.settings import settings_reader, table, whole_number
from keepd_protocol.address import home_directory

# Codex reports 95% of a model's window, and compacts at 90% of it.
REPORTED_PERCENT, COMPACTION_PERCENT = 95, 90
DEFAULT_WINDOW = 258_400
SYSTEM = "/etc/codex"


class _Config(Struct):
    model_auto_compact_token_limit: object = None
    model_auto_compact_token_limit_scope: object = None
    model_context_window: object = None
    projects: object = None


_read = settings_reader(_Config)


def codex_window(
    model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str]
) -> Window:
    layers = _layers(folder, env, roots)

    def first(key: str) -> int:
        return next((number for layer in layers if (number := whole_number(getattr(layer, key))) > 0), 0)

    size, source = DEFAULT_WINDOW, "Codex's usual window"
    if reported:
        size, source = reported, "the window that Codex reports"
    elif 0 < (stated := first("model_context_window") * REPORTED_PERCENT // 100) < size:
        size, source = stated, "Codex's model_context_window"
    point = size * COMPACTION_PERCENT // REPORTED_PERCENT
    chosen = first("model_auto_compact_token_limit")
    scope = next(filter(None, (layer.model_auto_compact_token_limit_scope for layer in layers)), None)
    if chosen and (chosen < point or scope == "body_after_prefix"):  # which only the window caps
        return Window(size, source, chosen, "Codex's model_auto_compact_token_limit")
    return Window(size, source, point, f"where Codex compacts {model}".rstrip())


def _layers(folder: str, env: dict[str, str], roots: Sequence[str]) -> list[_Config]:
    """The strongest first. A project's count from the folder up to its root, if the user trusts it."""
    user = _read(f"{env.get('CODEX_HOME') or f'{home_directory()}/.codex'}/config.toml")
    above = [str(parent) for parent in Path(folder).parents if roots and is_within(parent, roots[0])]

    def is_trusted(base: str) -> bool:
        levels = (table(table(user.projects).get(key)).get("trust_level") for key in (base, *roots))
        return next(filter(None, levels), None) == "trusted"

    projects = [_read(f"{base}/.codex/config.toml") for base in (folder, *above) if is_trusted(base)]
    return [_read(f"{SYSTEM}/managed_config.toml"), *projects, user, _read(f"{SYSTEM}/config.toml")]
