"""What has happened to the code that entries name, as briefings, recall and search show it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from keepd_daemon.disk.state import State
from keepd_daemon.drift.mentions import SCRIPT
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.entry import Entry

GONE_SHARE = 0.4  # of its score, for an entry that names something which is gone
_MAX_SHOWN = 3


class Drift(Struct, frozen=True, omit_defaults=True):
    name: str  # as the entry writes it
    new: str = ""  # empty if it is gone
    path: str = ""  # in full; empty for a symbol or a script
    times: int = 1  # how often it has left
    accepted: bool = False  # a person said that the entry is still right

    @property
    def written(self) -> str:
        return self.name.removeprefix(SCRIPT)

    @property
    def key(self) -> str:
        """What a person accepts. Should the name move on again, that is another."""
        return f"{self.name} -> {self.new}" if self.new else self.name

    def is_among(self, accepted: dict[str, int]) -> bool:
        return self.key in accepted and self.times <= max(1, accepted[self.key])

    def __str__(self) -> str:
        old, new = (self._shown(name) for name in (self.name, self.new))
        if self.new:
            return f"{old} is now {new}"
        return f"{old} is gone"

    def _shown(self, name: str) -> str:
        if self.path:
            return one_line(name)
        return f"{SCRIPT * name.startswith(SCRIPT)}`{name.removeprefix(SCRIPT)}`"


class Report(State):
    drifts: dict[str, list[Drift]] = {}  # by entry id
    prose: list[Drift] = []  # those of entries that a briefing shows without their ids
    unjudged: int = 0  # names that are not in the code, where the history is too short to say if they were

    def of(self, entry: Entry) -> list[Drift]:
        """The entry may have been edited since."""
        drifts = self.drifts.get(entry.id, [])
        text = f"{entry.title}\n{entry.body}".replace("\\", "/") if drifts else ""
        return [drift for drift in drifts if drift.written in text]

    def share(self, entry: Entry) -> float:
        return GONE_SHARE if entry.id in self.drifts and is_gone(self.of(entry)) else 1.0

    def former_paths(self, path: str) -> list[str]:
        """By which entries know this file. Both are relative to the worktree."""
        found = (
            drift.path + path.removeprefix(drift.new)
            for drift in self._renames()
            if drift.path and (path == drift.new or (drift.new.endswith("/") and path.startswith(drift.new)))
        )
        return list(dict.fromkeys(found))

    def with_former_names(self, query: str) -> str:
        """So that asking by the new name finds what was written under the old one."""
        words = set(re.findall(r"[\w.:-]*\w", query)) if self.drifts else set()
        former = (drift.written for drift in self._renames() if _last_step(drift.new) in words)
        return " ".join([query, *dict.fromkeys(former)])

    def _renames(self) -> Iterator[Drift]:
        return (drift for drifts in self.drifts.values() for drift in drifts if drift.new)


def is_gone(drifts: list[Drift]) -> bool:
    return any(not (drift.new or drift.accepted) for drift in drifts)


def remark(drifts: list[Drift]) -> str:
    """Empty if there is nothing to say. A new name is of use even where the entry is still right."""
    said = [str(drift) for drift in drifts if drift.new or not drift.accepted]
    more = len(said) - _MAX_SHOWN
    return "; ".join(said[:_MAX_SHOWN] + [f"{more} more"] * (more > 0))


def with_remark(line: str, drifts: list[Drift]) -> str:
    """In front, where no cut can take it off."""
    bullet = "- " * line.startswith("- ")
    return f"{bullet}[{said}] {line.removeprefix(bullet)}" if (said := remark(drifts)) else line


def _last_step(name: str) -> str:
    return name.removeprefix(SCRIPT).rstrip("/").rpartition("/")[2]
