"""Programs newer than the system's, installed from conda-forge into .cache/ when first needed."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.sandbox import require_program

CACHE = Path(__file__).resolve().parents[2] / ".cache/conda"
# Read at import, before a test replaces HOME: micromamba needs the machine's settings to reach the channel.
_MACHINE_ENV = dict(os.environ)


def conda_bin(name, versions, cache=CACHE):
    """The folder of programs in an environment that holds one package."""
    folder, finished = cache / name, cache / name / "finished"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            micromamba = require_program("micromamba")
            shutil.rmtree(folder, ignore_errors=True)  # its path is built into it, so it cannot be renamed
            command = [micromamba, "create", "-qy", "-p", folder, "-c", "conda-forge", name + versions]
            done = subprocess.run(command, env=_MACHINE_ENV, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            finished.touch()
    return folder / "bin"
