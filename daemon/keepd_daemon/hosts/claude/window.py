"""How large Claude Code's window is, and where it compacts. `test_real_limits.py` holds it to the host."""

import re
import sys
from collections.abc import Sequence

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.hosts.host import Window
from keepd_daemon.hosts.models import ALIASES, LARGE, SMALL, WINDOWS, family, family_size, window_size
from keepd_daemon.hosts.settings import settings_reader, table, whole_number
from keepd_protocol.address import home_directory

WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
PERCENT_VARIABLE = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
SMALL_VARIABLE = "CLAUDE_CODE_DISABLE_1M_CONTEXT"
CONTEXT_VARIABLE = "CLAUDE_CODE_MAX_CONTEXT_TOKENS"
MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
# Compaction windows: the one that large models have unless told otherwise, and the least that can be chosen.
USUAL, LEAST = 400_000, 100_000
# It keeps room for a reply, and compacts a margin below what is left.
REPLY, MARGIN = 20_000, 13_000

# With any other small model, it waits for the API to refuse the prompt.
_SMALL_AND_COMPACTED = ("sonnet-4-6", "opus-4-6")
_NUMBER = re.compile(r"\s*\+?(\d{0,12}\.?\d{1,12}(?:e\d)?)([km]\b)?")


class _Settings(Struct, rename="camel"):
    model: object = None
    model_settings: object = None
    auto_compact_window: object = None
    auto_compact_enabled: object = None
    env: object = None


_read = settings_reader(_Settings)


def claude_window(
    model: str, reported: int | None, folder: str, env: dict[str, str], roots: Sequence[str] = ()
) -> Window:
    layers = _layers(folder, env, roots)
    # The host passes each layer's `env` on to its hooks, so what a hook was given has the last word.
    env = {name: str(value) for layer in layers[::-1] for name, value in table(layer.env).items()} | env
    model = model or next((layer.model for layer in layers if isinstance(layer.model, str)), "")
    model = model.lower() or ALIASES["default"]
    size, source = (reported, "the window that Claude Code reports") if reported else _size(model, env)
    if _is_on(env, SMALL_VARIABLE) and size == LARGE:
        size, source = SMALL, f"the window with {SMALL_VARIABLE} set"
    switches = (layer.auto_compact_enabled for layer in layers)
    enabled = next((switch for switch in switches if isinstance(switch, bool)), True)
    if not enabled or _is_on(env, "DISABLE_AUTO_COMPACT") or _is_on(env, "DISABLE_COMPACT"):
        return Window(size, f"{source}, since automatic compaction is off")

    percent = _number(env, PERCENT_VARIABLE)
    causes = [PERCENT_VARIABLE] if 0 < percent <= 100 else []
    if cap := int(_number(env, WINDOW_VARIABLE)):
        chosen: int | None = max(cap, LEAST)
        size, source = min((size, source), (max(cap, LEAST), WINDOW_VARIABLE))
        causes.append(WINDOW_VARIABLE)
    elif chosen := _chosen_window(model, layers):
        causes.append("autoCompactWindow")
    else:
        own_size, chosen = _known(model)
        if own_size == SMALL < size:
            chosen = None  # the [1m] variant of an older model
        elif chosen and causes:
            chosen = size  # a percentage is of the whole window, so 70 compacts later than none does
    if chosen is None:
        return Window(size, source)
    room = min(chosen, size) - min(int(_number(env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS")) or REPLY, REPLY)
    point = min(room - MARGIN, int(room * percent / 100) if PERCENT_VARIABLE in causes else room)
    where = f"where Claude Code compacts {model}" + f" with {' and '.join(causes)} set" * bool(causes)
    return Window(size, source, point if point > 0 else None, where)


def _size(model: str, env: dict[str, str]) -> tuple[int, str]:
    stated = int(_number(env, CONTEXT_VARIABLE))
    if stated and (family(model) not in WINDOWS or _is_on(env, "DISABLE_COMPACT")):
        return stated, CONTEXT_VARIABLE
    return window_size(model), f"the window of {model}"


def _known(model: str) -> tuple[int, int | None]:
    """The model's own window, and its compaction window if it has one."""
    if family_size(model) == SMALL:
        return SMALL, SMALL if family(model) in _SMALL_AND_COMPACTED else None
    return LARGE, USUAL if family(model) in WINDOWS else LARGE


def _chosen_window(model: str, layers: list[_Settings]) -> int | None:
    """Within a layer, the model's full name comes first, then its alias, then the value for all models."""
    for layer in layers:
        by_model = table(layer.model_settings)
        names = sorted((name for name in by_model if family(name) == family(model)), key=ALIASES.__contains__)
        own = [table(by_model[name]).get("autoCompactWindow") for name in names]
        for value in own:
            if value == "auto":
                return None
            if whole_number(value) >= LEAST:
                return whole_number(value)
        if whole_number(layer.auto_compact_window) >= LEAST:
            return whole_number(layer.auto_compact_window)
    return None


def _is_on(env: dict[str, str], name: str) -> bool:
    return env.get(name, "").strip().lower() in ("1", "true", "yes", "on")


def _number(env: dict[str, str], name: str) -> float:
    """The host reads 300k, 300,000 and 70%. 0 if it would read nothing."""
    found = _NUMBER.match(env.get(name, "").lower().replace(",", "").replace("_", ""))
    return float(found[1]) * {"k": 1_000, "m": 1_000_000}.get(found[2], 1) if found else 0


def _layers(folder: str, env: dict[str, str], roots: Sequence[str]) -> list[_Settings]:
    """The strongest first."""
    moved, extras = env.get("CLAUDE_CONFIG_DIR"), f"{MANAGED}/managed-settings.d"
    names = (name for name in list_names(StorePath(extras, extras)) if name.endswith(".json"))
    paths = [
        *(f"{extras}/{name}" for name in sorted(names, reverse=True) if not name.startswith(".")),
        f"{MANAGED}/managed-settings.json",
        *(f"{base}/.claude/settings.local.json" for base in dict.fromkeys([*roots[-1:], folder])),
        f"{folder}/.claude/settings.json",
        f"{moved or f'{home_directory()}/.claude'}/settings.json",
    ]
    state = _read(f"{moved or home_directory()}/.claude.json")
    return [*map(_read, paths), _Settings(auto_compact_enabled=state.auto_compact_enabled, env=state.env)]
