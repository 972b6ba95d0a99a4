"""The code of a release, taken from git."""

import os
import shutil
import subprocess

from tests.support.installing import CHECKOUT

COMMITS = {"0.1.0": "0a44ef0", "0.2.0": "aa19cdf", "0.3.0": "e0a375b"}
_PACKAGES = ("protocol", "client", "daemon")


def is_in_clone(commit):
    return (
        subprocess.run(["git", "cat-file", "-e", commit], cwd=CHECKOUT, capture_output=True).returncode == 0
    )


def install(folder, commit=None):
    """Replaces what the folder holds, as an installer does. Returns the PYTHONPATH that selects it."""
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder)
    if commit:
        archive = subprocess.check_output(["git", "archive", commit, *_PACKAGES], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    else:
        for name in _PACKAGES:
            shutil.copytree(CHECKOUT / name, f"{folder}/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    return os.pathsep.join(f"{folder}/{name}" for name in _PACKAGES)
