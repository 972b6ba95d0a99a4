"""The shell command that git runs as the driver."""

import shlex
import sys

DRIVER_MODULE = "keepd_daemon.merge"
# Distinct from 1, 2, 126 and 127, with which Python or the shell reports that the driver did not run.
EXIT_CONFLICT = 10
EXIT_UNSUPPORTED = 11


def build_driver_command() -> str:
    """Return a command that falls back to `git merge-file` unless the driver wrote a result.

    `-E -P` keeps the repository off `sys.path`. A virtual environment's `bin/python` survives a rebuild.
    """
    python = f"{sys.prefix}/bin/python" if sys.prefix != sys.base_prefix else sys.executable
    return (
        f"{shlex.quote(python).replace('%', '%%')} -BEP -m {DRIVER_MODULE} %O %A %B %L %P 2>/dev/null;"
        f" case $? in 0) exit 0;; {EXIT_CONFLICT}) exit 1;; esac;"
        " git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1"
    )
