"""Giving each entry of a freshly parsed file the id that it had before it was edited by hand."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from keepd_daemon.entries.tombstones import Tombstone, fingerprint
from keepd_daemon.memory.knowledge.fingerprints import (
    MAX_FINGERPRINTS,
    Fingerprints,
    match_known_versions,
    match_new_versions,
)
from keepd_daemon.memory.knowledge.id_recovery import match_reformatted, rank_candidates
from keepd_daemon.memory.knowledge.parser import KnowledgeParser, get_id_namespace
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.wording import gist

type TombstoneLookup = Callable[[Collection[str]], list[Tombstone]]


def restore_ids(
    parser: KnowledgeParser, fingerprints: Fingerprints, find_tombstones: TombstoneLookup
) -> None:
    """Change the ids in `parser.file`, from the strongest evidence to the weakest."""
    if fingerprints or parser.stated_ids or parser.file.records.lines:
        _IdMatcher(parser, fingerprints).run(find_tombstones)


class _IdMatcher:
    def __init__(self, parser: KnowledgeParser, fingerprints: Fingerprints) -> None:
        self._file, self._stated_ids, self._fingerprints = parser.file, parser.stated_ids, fingerprints
        self._texts, self._records = parser.file.entries, parser.file.records
        forgotten_ids = (entry_id for entry_id, state in self._records.forgotten.items() if state)
        self._retired_ids = {*self._records.successors, *forgotten_ids}
        self._entry_ids = match_known_versions(self._texts, fingerprints, self._retired_ids)  # by text id

    def run(self, find_tombstones: TombstoneLookup) -> None:
        texts, entry_ids, purged_ids = self._texts, self._entry_ids, self._records.purged
        matched_ids = {*entry_ids.values(), *purged_ids}
        lost = {
            key: value
            for key, value in self._fingerprints.items()
            if key not in texts and key not in matched_ids
        }
        if lost:
            entry_ids |= match_new_versions(texts, entry_ids, lost, self._may_be_version)
        aliases = {
            version: entry_id
            for entry_id, entry_fingerprint in self._fingerprints.items()
            for version in entry_fingerprint.versions
        }
        known_ids = {*self._fingerprints, *aliases, *purged_ids}
        entry_ids |= self._match_stated_ids(known_ids)
        known_ids.update(entry_ids.values())
        if unknown_ids := {key for key in self._retired_ids if key not in texts and key not in known_ids}:
            for entry, entry_id in self._match_records(unknown_ids, find_tombstones):
                entry_ids[entry.id] = entry_id
        self._file.aliases.update((version, key) for version, key in aliases.items() if version not in texts)
        if entry_ids or self._file.aliases:
            self._file.assign_ids(entry_ids)

    def _may_be_version(self, entry: Entry, entry_id: str) -> bool:
        """A record is written below its entry, so a text below the record is another entry."""
        # If the `end` record states the id of the text, the text is unedited, however similar another was.
        is_new = (
            entry.id not in self._fingerprints
            and entry.id not in self._entry_ids
            and entry.origin.id != entry.id
        )
        return is_new and (entry_id not in self._retired_ids or entry.line < self._records.lines[entry_id])

    def _match_stated_ids(self, known_ids: set[str]) -> dict[str, str]:
        """An `end` record travels with the file, so it identifies an entry that this machine never saw."""
        claim_counts = Counter(self._stated_ids.values())
        repeated_ids = {text_id for _, text_id in self._file.diagnostics.duplicates}
        return {
            text_id: entry_id
            for text_id, entry_id in self._stated_ids.items()
            if claim_counts[entry_id] == 1  # else the record was copied
            and entry_id not in self._texts
            and entry_id not in known_ids
            and text_id not in repeated_ids
            and self._may_be_version(self._texts[text_id], entry_id)
        }

    def _match_records(self, ids: set[str], find_tombstones: TombstoneLookup) -> Iterator[tuple[Entry, str]]:
        """For the `ids` in records that an earlier version of keepd or another machine wrote."""
        latest_entries = list(self._texts.values())[-MAX_FINGERPRINTS:]
        entries = [entry for entry in latest_entries if entry.id not in self._records.lines]
        for tombstone in find_tombstones(ids):
            matches = [
                entry
                for entry in entries
                if not tombstone.purged
                and self._may_be_version(entry, tombstone.id)
                and (
                    gist(entry.title) == gist(tombstone.title)
                    or fingerprint(entry.title, entry.body) == tombstone.fingerprint
                )
            ]
            if len(matches) == 1:
                yield matches[0], tombstone.id
            if len(matches) == 1 or tombstone.purged:
                ids.discard(tombstone.id)
        last_id = max(ids, key=self._records.lines.__getitem__, default="")
        if candidates := [entry for entry in entries if ids and self._may_be_version(entry, last_id)]:
            namespace = get_id_namespace(candidates[0].kind, candidates[0].agent)
            reformatted = match_reformatted(namespace, rank_candidates(self._file, candidates, ids), ids)
            yield from (match for match in reformatted if self._may_be_version(*match))
