"""Asking an installed host for its version."""

import contextlib
import re
import shutil
import subprocess
from pathlib import Path

Version = tuple[int, ...]

_PATIENCE_SECONDS = 10


def installed_version(program: str, *other_places: Path) -> Version | None:
    """Of the one on PATH, else the first in those folders. None if there is none, or it does not say."""
    found = shutil.which(program) or shutil.which(program, path=":".join(map(str, other_places)))
    if found:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                [found, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
            )
            if not done.returncode and (said := re.search(rb"^\D*(\d+)\.(\d+)\.(\d+)", done.stdout, re.M)):
                return tuple(map(int, said.groups()))
    return None


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
