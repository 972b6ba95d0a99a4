"""Which earlier import a changed note replaces, even if it was renamed or cut into sections since."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from keepd_daemon.disk.paths import is_within
from keepd_daemon.memory.notes.sources import file_of, location_of, source_name
from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers.notes import Source
from keepd_daemon.text.entry import Entry

_ALIKE = 0.5  # the share of their words that two texts have in common
_MAX_COMPARISONS = 2_000_000


class Revisions:
    def __init__(self, project: Project, current: Iterable[Entry], source: Source) -> None:
        self._read = {source_name(found.file) for found in source.found if found.file}
        self._left_out = {source_name(skipped.source): skipped.reason for skipped in source.skipped}
        self._complete = source.complete
        self._by_source: dict[str, list[Entry]] = defaultdict(list)
        self._by_file: dict[str, list[Entry]] = defaultdict(list)
        for entry in current:
            if entry.source:
                self._by_source[entry.source].append(entry)
                self._by_file[file_of(entry.source)].append(entry)
        self._missing = [
            file
            for file in self._by_file
            if file
            and file not in self._read
            and any(is_within(location_of(project, file), folder) for folder in source.folders)
            and not os.path.lexists(location_of(project, file))
        ]
        self._taken: set[str] = set()

    def keep(self, entry_id: str) -> None:
        """The source still has this text."""
        self._taken.add(entry_id)

    def at_source(self, new: Entry) -> Entry | None:
        """The one earlier import from the very same place."""
        return self.find_latest_import(new.source)

    def find_latest_import(self, source: str) -> Entry | None:
        free = self._free(self._by_source.get(source, []))
        return free[-1] if free else None

    def pair(self, fresh: list[Entry]) -> dict[str, Entry]:
        """What each replaces, by the new one's id. The surest pairs are made first."""
        pairs: dict[str, Entry] = {}
        by_file: dict[str, list[Entry]] = defaultdict(list)
        for new in fresh:
            if old := self.at_source(new):
                self._take(pairs, new, old)
            elif file := file_of(new.source):
                by_file[file].append(new)
        for file, entries in by_file.items():
            self._pair_alike(pairs, entries, self._by_file.get(file, []))
            # One that was the whole file gives way to its first part.
            whole = self._by_source.get(file, [])
            rest = [new for new in entries if new.id not in pairs]
            if len(whole) == 1 and self._free(whole) and rest:
                self._take(pairs, min(rest, key=lambda new: new.title != whole[0].title), whole[0])
        unpaired = [new for entries in by_file.values() for new in entries if new.id not in pairs]
        self._pair_alike(pairs, unpaired, [old for file in self._missing for old in self._by_file[file]])
        return pairs

    def whole_import(self, file: str) -> Entry | None:
        return self.find_latest_import(source_name(file))

    def leftovers(self) -> Iterator[str]:
        """Earlier imports that their source no longer bears out. They are reported, and stay."""
        causes = {file: "is gone" for file in self._missing if self._complete}
        causes |= dict.fromkeys(self._read, "no longer has all that was imported from it")
        causes |= {file: "is left out now" for file in self._left_out if file not in self._read}
        for file, cause in sorted(causes.items()):
            if ids := [entry.id for entry in self._free(self._by_file.get(file, []))]:
                stay = "Entry {} stays" if len(ids) == 1 else "Entries {} stay"
                yield f"{file} {cause}. {stay.format(', '.join(ids))} until you run `keepd forget ID`."

    def _free(self, entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.id not in self._taken]

    def _take(self, pairs: dict[str, Entry], new: Entry, old: Entry) -> None:
        pairs[new.id] = old
        self._taken.add(old.id)

    def _pair_alike(self, pairs: dict[str, Entry], fresh: list[Entry], earlier: list[Entry]) -> None:
        olds = [(old, _words(old)) for old in self._free(earlier)]
        scored = []
        for new in fresh[: _MAX_COMPARISONS // len(olds)] if olds else ():
            words = _words(new)
            for old, its_words in olds:
                shared = 2 * len(words & its_words) / (len(words) + len(its_words) or 1)
                if (score := shared + (old.title == new.title)) >= _ALIKE:
                    scored.append((score, new, old))
        for _, new, old in sorted(scored, key=lambda found: -found[0]):
            if new.id not in pairs and old.id not in self._taken:
                self._take(pairs, new, old)


def _words(entry: Entry) -> set[str]:
    return set(re.findall(r"\w+", (entry.body[:4000] or entry.title).casefold()))
