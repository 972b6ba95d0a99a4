"""What became of the file or folder that a path names."""

import os
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from keepd_daemon.disk.git import git
from keepd_daemon.drift.commits import UNCOMMITTED, Departure

_USUAL_FOLDERS = ("src", "scripts", "tests")


class Files:
    """Folders are named with a closing slash."""

    def __init__(self, worktree: Path, departed: dict[str, Departure]) -> None:
        self._worktree = str(worktree)
        self._departed = departed
        self._tracked = set(git(worktree, "ls-files", "-z").split("\0"))
        self._tracked -= {path for path, departure in departed.items() if departure.time == UNCOMMITTED}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._contents: dict[str, list[str]] = defaultdict(list)  # of each folder, the files that left it
        for path in departed.keys() - self._tracked:
            self._by_name[path.rpartition("/")[2]].append(path)
            for folder in _folders_above(path):
                self._contents[folder].append(path)

    def relative(self, written: str) -> str:
        return written.removeprefix(f"{self._worktree}/")

    def has(self, path: str) -> bool:
        return path in self._tracked or f"{path.rstrip('/')}/" in self._folders

    def departure(self, written: str) -> tuple[str, Departure] | None:
        """The path that is meant, and where it is now. None if it is there, or never was."""
        if written in self._tracked:
            return None
        folder = f"{written.rstrip('/')}/"
        if "/" in written and folder in self._contents and folder not in self._folders:
            return folder, self._folder_departure(folder)
        path = written if written in self._departed else self._meant_by(written)
        if not path or os.path.lexists(f"{self._worktree}/{path}"):
            return None
        return path, replace(self._departed[path], new=self._now(path))

    def looks_missing(self, written: str) -> bool:
        """With no history to go by: whether it is absent, and of a place and type that the project has."""
        top, slash, _ = written.partition("/")
        return (
            written not in self._tracked
            and bool(slash)
            and (f"{top}/" in self._folders or top in _USUAL_FOLDERS)
            and os.path.splitext(written)[1] in self._types
            and not self._is_end_of_a_path(written)
            and not os.path.lexists(f"{self._worktree}/{written}")
        )

    def named(self, names: tuple[str, ...]) -> list[str]:
        return [path for name in names for path in self._tracked_by_name.get(name, ())]

    def _meant_by(self, written: str) -> str:
        """People leave out the first folders."""
        namesakes = self._by_name.get(written.rpartition("/")[2], ())
        paths = [path for path in namesakes if path.endswith(f"/{written}")]
        if not paths or self._is_end_of_a_path(written):
            return ""
        return max(paths, key=lambda path: (self._departed[path].time, path))

    def _is_end_of_a_path(self, written: str) -> bool:
        namesakes = self._tracked_by_name.get(written.rpartition("/")[2], ())
        return any(path.endswith(f"/{written}") for path in namesakes)

    def _now(self, path: str) -> str:
        seen = set()
        while path and path not in self._tracked and path not in seen:
            seen.add(path)
            path = self._departed[path].new if path in self._departed else ""
        return path if path in self._tracked else ""

    def _folder_departure(self, folder: str) -> Departure:
        """It was renamed if most of its last files went to one place."""
        time = max(self._departed[path].time for path in self._contents[folder])
        last = [path for path in self._contents[folder] if self._departed[path].time == time]
        moved = ((self._now(path), path.removeprefix(folder)) for path in last)
        places = Counter(new.removesuffix(rest) for new, rest in moved if new.endswith(f"/{rest}"))
        place, count = (places.most_common(1) or [("", 0)])[0]
        times = max(self._departed[path].times for path in last)
        return Departure(place if 2 * count > len(last) else "", time, times)

    @cached_property
    def _folders(self) -> set[str]:
        parents = {path.rpartition("/")[0] for path in self._tracked}
        return {folder for parent in parents for folder in _folders_above(f"{parent}/")}

    @cached_property
    def _tracked_by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tracked:
            found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _types(self) -> set[str]:
        return {os.path.splitext(name)[1] for name in self._tracked_by_name} - {""}


def _folders_above(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[:depth]) + "/" for depth in range(1, len(steps))]
