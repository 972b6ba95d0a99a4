"""Reading and replacing a host's file, keeping its encoding, its permissions and any symlink to it."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

from keepd_protocol.decoding import NotText, decode_text

MAX_FILE_BYTES = 256 * 1024 * 1024


class TextFile(NamedTuple):
    text: str = ""
    mark: bytes = b""
    exists: bool = False
    encoding: str = "utf-8"


def read_file(path: Path) -> TextFile:
    """Raises OSError or ValueError."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return TextFile()
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is not a regular file of at most {MAX_FILE_BYTES:,} bytes")
    try:
        found = decode_text(path.read_bytes())
    except NotText:
        raise ValueError("it is not UTF-8 or UTF-16 text") from None
    return TextFile(found.text, found.mark, exists=True, encoding=found.encoding)


def replace_file(path: Path, old: TextFile, text: str, new_mode: int = 0o600) -> None:
    """Atomic, since the host may be running. Raises OSError, or ValueError if it no longer holds `old`."""
    target = Path(os.path.realpath(path))
    mode = stat.S_IMODE(target.stat().st_mode) if old.exists else new_mode
    if not mode & stat.S_IWUSR:
        raise ValueError("it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=".keepd-")
    try:
        with open(descriptor, "wb") as file:
            file.write(old.mark + text.encode(old.encoding))
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        if read_file(path) != old:
            raise ValueError("another program changed it just now")
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
