"""Naming the files from which the filter leaves out a merge conflict."""

import contextlib
from collections.abc import Iterable, Iterator

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, read_text
from keepd_daemon.text.conflicts import REMEDY, conflict_line
from keepd_daemon.text.privacy import is_private_file
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem


def conflict_problems(paths: Iterable[StorePath]) -> Iterator[Problem]:
    for path in {path.location: path for path in paths}.values():
        with contextlib.suppress(KeepdError):  # other checks name what cannot be read
            if line := _first_lines.get(path):
                yield conflict_at(path, line)


def conflict_at(path: StorePath, line: int) -> Problem:
    return Problem(f"{path}:{line}: a merge conflict is not resolved.", f"Both sides are left out. {REMEDY}")


def _load(path: StorePath) -> int | None:
    file = read_text(path, MAX_DOCUMENT_BYTES)
    return conflict_line(file.text) if file and not is_private_file(file.text) else None


_first_lines = FileCache(_load)
