"""What to do about a denied file. On macOS its permissions are often not the cause."""

import os
import sys

from keepd_protocol.address import home_directory

_PROTECTED_IN_HOME = ("Desktop", "Documents", "Downloads", "Library/CloudStorage", "Library/Mobile Documents")


def is_protected(path: str | os.PathLike[str]) -> bool:
    """Whether macOS lets only the programs that the user has allowed into this place."""
    if sys.platform == "darwin":
        home = os.path.realpath(home_directory())
        folders = ("/Volumes", *(f"{home}/{name}" for name in _PROTECTED_IN_HOME))
        return f"{os.path.realpath(path)}/".lower().startswith(tuple(f"{name}/".lower() for name in folders))
    return False


def denial_remedy(path: str | os.PathLike[str], usual: str = "Check its permissions.") -> str:
    if not is_protected(path):
        return usual
    python = os.path.realpath(sys.executable)
    return (
        "macOS protects this folder. In System Settings > Privacy & Security, under Files and Folders or"
        f" Full Disk Access, allow your terminal or editor, or for the service {python}."
        f" Then run `keepd daemon stop`. {usual}"
    ).strip()
