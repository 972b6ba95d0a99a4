"""The commands that hosts run. The hook itself is `keepd_hook.py`."""

import os
import shlex
import sys

from keepd_protocol.hosts import GENERIC, KNOWN_HOSTS

_LOADER = "import sys;sys.path[0:0]=sys.argv[1:2];import keepd_hook;keepd_hook.run(sys.argv[2])"


def hook_command(host: str) -> str:
    """A shell command that exits 0 and prints no error even once keepd or its Python is gone.

    The hook is imported and not run as a script, so that its bytecode is cached. If an upgrade to another
    Python has moved it, the slower second form still finds it.
    """
    fast = [stable_python(), "-IS", "-c", _LOADER, os.path.dirname(os.path.abspath(__file__)), host]
    slow = keepd_command("hook", host)
    command = f"{shlex.join(fast)} 2>/dev/null || {shlex.join(slow)} 2>/dev/null || true"
    # A here-document after the command would reach `true` alone. Hosts that add none keep the bare form,
    # since some trust a hook by its text.
    return shlex.join(["sh", "-c", command]) if KNOWN_HOSTS.get(host, GENERIC).appends_payload else command


def keepd_command(*arguments: str) -> list[str]:
    """It needs no PATH, and imports nothing from the folder that it is run in."""
    return [stable_python(), "-P", "-m", "keepd", *arguments]


def stable_python() -> str:
    """A virtual environment keeps this name when it is rebuilt on another Python."""
    return f"{sys.prefix}/bin/python" if sys.prefix != sys.base_prefix else sys.executable
