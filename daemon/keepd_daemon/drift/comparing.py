"""Comparing entries with a worktree.

A name is tied to the project only if git's history shows that the project had it. That is what keeps
"km/h", "Node.js" and another project's paths from raising an alarm.
"""

import contextlib
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from keepd_daemon.disk.git import git
from keepd_daemon.drift.commits import CODE, GIT_ENV, Commits, Departure
from keepd_daemon.drift.files import Files
from keepd_daemon.drift.mentions import SCRIPT, Mentions, is_distinctive, mentions, says_elsewhere, says_gone
from keepd_daemon.drift.patches import SCRIPT_FILES, script_names
from keepd_daemon.drift.report import Drift, Report
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError

_PLAIN = ("--no-line-number", "--no-column", "--no-color")  # whatever the user's settings are
_LONGEST_CHAIN = 20
_NAMES_PER_CALL = 1000


class Comparer:
    """Of one worktree, for one thread at a time."""

    def __init__(self, worktree: Path) -> None:
        self._worktree = worktree
        self._commits = Commits(worktree)
        self._mentions: dict[int, Mentions] = {}

    def catch_up(self) -> bool:
        """False if nothing was ever committed."""
        return self._commits.catch_up()

    def compare(self, entries: list[Entry]) -> Report:
        known, self._mentions = self._mentions, {}
        naming = []
        for entry in entries:
            give_way()
            key = hash((entry.title, entry.body))
            named = self._mentions[key] = known.get(key) or mentions(_text(entry))
            if named.paths or named.symbols:
                naming.append((entry, named))
        if not naming:
            return Report()
        return _Comparison(self._worktree, self._commits, naming).report()


class _Comparison:
    def __init__(self, worktree: Path, commits: Commits, naming: list[tuple[Entry, Mentions]]) -> None:
        self._worktree, self._commits, self._naming = worktree, commits, naming
        self._files = Files(worktree, commits.departed_files())
        self._departure = cache(self._files.departure)
        self._horizon = cache(lambda date: commits.horizon(_start_of(date)))
        horizons = [self._horizon(date) for date in {entry.date for entry, named in naming if named.symbols}]
        self._departed = commits.departed_names(min(horizons)) if horizons else {}
        symbols = {symbol for _, named in naming for symbol in named.symbols}
        # Only what a commit took out need be looked for, which spares a search for every symbol.
        self._doubted = {name for symbol in symbols & self._departed.keys() for name in self._chain(symbol)}
        if commits.partial:
            self._doubted |= {name for name in symbols if is_distinctive(name) or name.startswith(SCRIPT)}
        self._absent = self._doubted - self._present(self._doubted)
        self._unjudged: set[str] = set()

    def report(self) -> Report:
        found = {
            entry.id: drifts
            for entry, named in self._naming
            if (drifts := [*self._of_paths(entry, named), *self._of_symbols(entry, named)])
        }
        ignored = self._ignored(
            {drift.path for drifts in found.values() for drift in drifts if not drift.new}
        )
        kept = {
            key: [drift for drift in drifts if drift.path not in ignored] for key, drifts in found.items()
        }
        return Report({key: drifts for key, drifts in kept.items() if drifts}, unjudged=len(self._unjudged))

    def _of_paths(self, entry: Entry, named: Mentions) -> Iterator[Drift]:
        for written in map(self._files.relative, named.paths):
            if found := self._departure(written):
                path, departure = found
                # A bare name such as setup.py, which left before the entry was written, may be anyone's.
                is_own = "/" in written.rstrip("/") or departure.time >= self._horizon(entry.date)
                if is_own and not self._knows(entry, named, written, departure):
                    yield Drift(written, departure.new, path, departure.times)
            elif self._commits.partial and self._files.looks_missing(written):
                self._unjudged.add(written)

    def _of_symbols(self, entry: Entry, named: Mentions) -> Iterator[Drift]:
        for name in filter(self._absent.__contains__, named.symbols):
            if any(name in path for path in named.paths if self._files.has(path) or self._departure(path)):
                continue  # `rate_limits.py` is a file
            if departure := self._departed.get(name):
                new = next((later for later in self._chain(name) if later not in self._absent), "")
                now = Departure(new, departure.time)
                if departure.time >= self._horizon(entry.date) and not self._knows(entry, named, name, now):
                    yield Drift(name, new, times=departure.times)
            else:
                self._unjudged.add(name)

    def _knows(self, entry: Entry, named: Mentions, name: str, departure: Departure) -> bool:
        """Whether the entry itself tells of the change."""
        if departure.new in named.paths or departure.new in named.symbols:
            return True
        text, written = _text(entry), name.removeprefix(SCRIPT)
        day = time.strftime("%Y-%m-%d", time.localtime(min(departure.time, time.time())))
        return entry.date >= day and (says_gone(text, written) or says_elsewhere(text, written))

    def _chain(self, name: str) -> list[str]:
        """The name, and each that it was changed to."""
        chain = [name]
        while (last := self._departed.get(chain[-1])) and last.new and len(chain) < _LONGEST_CHAIN:
            chain.append(last.new)
        return chain

    def _present(self, names: set[str]) -> set[str]:
        symbols = sorted(name for name in names if not name.startswith(SCRIPT))
        present = set()
        for start in range(0, len(symbols), _NAMES_PER_CALL):
            pattern = "|".join(symbols[start : start + _NAMES_PER_CALL])
            present |= set(self._grep("-IhowE", "-e", pattern, *CODE).split())
        if len(symbols) < len(names):
            files = self._files.named(SCRIPT_FILES)
            text = self._grep("-IhF", "-e", ":", "--", *files) if files else ""
            present |= script_names(text)
        return present

    def _ignored(self, paths: set[str]) -> set[str]:
        """Build output comes and goes."""
        listed = "".join(f"{path}\0" for path in paths if path).encode()
        with contextlib.suppress(KeepdError):  # git fails if there is none
            found = git(self._worktree, "check-ignore", "-z", "--stdin", stdin=listed) if listed else ""
            return set(found.split("\0")) - {""}
        return set()

    def _grep(self, *arguments: str) -> str:
        try:
            return git(self._worktree, "grep", *_PLAIN, *arguments, env=GIT_ENV)
        except KeepdError as error:
            if error.message.endswith(f"{self._worktree}: "):  # a failure with nothing to say is no match
                return ""
            raise


def _text(entry: Entry) -> str:
    return f"{entry.title}\n{entry.body}"


def _start_of(date: str) -> float:
    try:
        return time.mktime(time.strptime(date, "%Y-%m-%d"))
    except ValueError, OverflowError:
        return 0.0
