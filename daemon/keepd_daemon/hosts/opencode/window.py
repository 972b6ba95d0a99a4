"""Where OpenCode compacts. Its two versions have different rules."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.settings import decode_jsonc, host_path, settings_reader, table, whole_number

MAX_OUTPUT, MAX_RESERVE = 32_000, 20_000  # of version 1
RESERVED_SHARE, MIN_RESERVE = 0.15, 16_000  # of version 2
RESERVED_SHARE_OF_2_0 = 0.1
_NAMES = ("opencode.json", "opencode.jsonc")


class ConfigSources(Struct):
    """Version 2's environment. The plugin sends it in the payload, because a hook's variables are stored."""

    directory: str = ""  # OPENCODE_CONFIG_DIR, absolute
    file: str = ""  # OPENCODE_CONFIG, absolute
    content: str = ""  # OPENCODE_CONFIG_CONTENT. It can hold API keys: never store or log it
    project_disabled: bool = False


class Sizes(Struct):
    version: int
    context: int = 0
    input: int = 0
    output: int = 0
    compaction: object = None  # that part of the settings, which only version 1 shows to a plugin
    output_token_max: object = None  # OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX, which only version 1 reads
    release: str = ""  # version 2's full version number
    config: ConfigSources = msgspec.field(default_factory=ConfigSources)


class _Settings(Struct):
    compaction: object = None


_read = settings_reader(_Settings)
_decoder = msgspec.json.Decoder(_Settings)


def compaction_point(sizes: Sizes, cwd: str, env: dict[str, str]) -> int:
    window = min(filter(None, (sizes.context, sizes.input)), default=0)
    settings = table(sizes.compaction) if sizes.version == 1 else _merge_settings(sizes.config, cwd, env)
    if not window or settings.get("auto") is False:
        return window
    if sizes.version == 1:
        return _point_of_version_1(sizes, settings)
    return window - _compute_buffer(window, settings.get("buffer"), sizes.release)


def _point_of_version_1(sizes: Sizes, settings: dict[str, object]) -> int:
    # It checks for overflow both with the default and with `output_token_max`, so the larger one applies.
    max_output = max(whole_number(sizes.output_token_max), MAX_OUTPUT)
    output = min(sizes.output, max_output) or max_output
    if not sizes.input:
        return sizes.context - output
    return sizes.input - whole_number(settings.get("reserved", min(output, MAX_RESERVE)))


def _compute_buffer(window: int, configured: object, release: str) -> int:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(configured, str):
            configured = round(window * float(configured.removesuffix("%")) / 100)
    if isinstance(configured, int) and configured < window:
        return configured
    share = RESERVED_SHARE_OF_2_0 if release.startswith("2.0.") else RESERVED_SHARE
    return max(int(window * share), MIN_RESERVE * (window >= 2 * MIN_RESERVE))


def _merge_settings(sources: ConfigSources, cwd: str, env: dict[str, str]) -> dict[str, object]:
    """Return version 2's effective `compaction` table. In each layer, `reserved` is an alias of `buffer`."""
    merged: dict[str, object] = {}
    for layer in _load_layers(sources, cwd, env):
        compaction = table(layer.compaction)
        if "reserved" in compaction:
            merged["buffer"] = compaction["reserved"]
        merged |= compaction
    return merged


def _load_layers(sources: ConfigSources, cwd: str, env: dict[str, str]) -> Iterator[_Settings]:
    """Yield version 2's configuration documents, lowest precedence first."""
    default_directory = Path(env.get("XDG_CONFIG_HOME") or host_path("~/.config"), "opencode")
    yield from (_read(str(Path(sources.directory or default_directory, name))) for name in _NAMES)
    if sources.file:
        yield _read(sources.file)
    ancestors = [] if sources.project_disabled else [*reversed(Path(cwd).parents), Path(cwd)]
    for directory in [*ancestors, *(ancestor / ".opencode" for ancestor in ancestors)]:
        yield from (_read(str(directory / name)) for name in _NAMES)
    if sources.content:
        with contextlib.suppress(ValueError):
            yield decode_jsonc(_decoder, sources.content)
