"""One path for each folder, though macOS accepts its name in any letter case and Unicode form."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path


def true_path(path: str | Path) -> str:
    """Without symlinks, and with every name that exists as its folder lists it."""
    found = ""
    for name in filter(None, os.path.realpath(path).split("/")):
        try:
            status = os.lstat(f"{found}/{name}")
            found += "/" + _listed_name(found, name, status.st_dev, status.st_ino, status.st_ctime_ns)
        except OSError:
            found += "/" + name
    return found or "/"


@lru_cache(maxsize=256)  # every hook asks; a rename alters the time, and so the key
def _listed_name(folder: str, name: str, device: int, inode: int, changed_ns: int) -> str:
    wanted = _folded(name)
    alike = (listed for listed in os.listdir(folder or "/") if _folded(listed) == wanted)
    statuses = ((listed, os.lstat(f"{folder}/{listed}")) for listed in sorted(alike))
    return next((listed for listed, it in statuses if (it.st_dev, it.st_ino) == (device, inode)), name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
