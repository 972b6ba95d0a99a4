"""An entry's `source`, when that is a note: the file as its project would name it, and `#part`."""

import os
import re

from keepd_daemon.disk.git import git_bytes
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError

_NOTE = re.compile(r"(.+?\.(?:md|markdown))(?:#.*)?", re.I)


def source_name(file: str, key: str = "") -> str:
    """Spelled as a knowledge file would store it."""
    return one_line(f"{file}#{key}" if key else file).replace("<", "‹").replace(">", "›")


def file_of(source: str) -> str:
    match = _NOTE.fullmatch(source)
    return match[1] if match else ""


def location_of(project: Project, file: str) -> str:
    home = file.startswith("~/")
    return os.path.join(project.home.path if home else project.worktree, file.removeprefix("~/"))


def ignored_by_git(folder: str, paths: list[str]) -> set[str]:
    """Of paths in a folder, by whichever repository that is in."""
    try:
        found = git_bytes(folder, "check-ignore", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, paths)))
    except KeepdError:  # which is also how git says that there are none
        return set()
    return set(map(os.fsdecode, found.split(b"\0")))


class Originals:
    """Entries that are read in place. An imported copy of one is not shown beside it."""

    def __init__(self, entries: list[Entry]) -> None:
        self._texts = {(entry.title, entry.body) for entry in entries}
        self._files = {file_of(entry.source) for entry in entries}

    def has_file(self, file: str) -> bool:
        return file in self._files

    def has(self, copy: Entry) -> bool:
        file = file_of(copy.source) if self._texts and copy.source else ""
        return bool(file) and (file in self._files or (copy.title, copy.body) in self._texts)
