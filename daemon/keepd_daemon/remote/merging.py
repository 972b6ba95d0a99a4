"""A knowledge file or row as something to merge. They end alike in whatever order they meet.

Entries are a set, by id. Each id also counts its turns: forgotten is 1, restored 2, forgotten again 3. The
higher count wins, so no clock is needed and an old copy never undoes a later decision.
"""

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from keepd_daemon.memory.knowledge.fingerprints import Fingerprints
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.parser import KnowledgeParser
from keepd_daemon.memory.knowledge.syntax import (
    escape_front_matter,
    render_block,
    render_record,
    take_records,
)
from keepd_daemon.text.encoding import decode
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import public_file
from keepd_daemon.text.private_tags import escape_tags

SOURCE = "remote"
_ID = re.compile(r"[0-9a-f]{12}")


class Key(Struct, frozen=True, gc=False):
    id: str
    supersedes: str  # an entry is written a second time if it comes to supersede another


class MergeableFile:
    """Holds public text only."""

    def __init__(
        self, kind: str, agent: str, text: str = "", fingerprints: Fingerprints | None = None
    ) -> None:
        self.blocks: dict[Key, str] = {}  # each entry as written, without `forget` and `restore`
        self.turns: dict[str, int] = {}
        self.entries: dict[str, Entry] = {}
        public = public_only(text)
        front_matter = find_front_matter(public)
        reader = KnowledgeParser(KnowledgeFile(""), kind, agent, fingerprints=fingerprints)
        preamble, blocks = reader.split(public)
        if front_matter and front_matter.body_start <= len(preamble):
            preamble = preamble[front_matter.body_start :]
        self.preamble = _trimmed(take_records(self._count_turns(preamble), ("source",))[0])
        for block in blocks:
            written = self._count_turns(render_block(block))
            if entry := reader.build_entry(block):
                self._add(Key(entry.id, entry.supersedes), written.rstrip(), entry)

    def mentions(self, entry_id: str) -> bool:
        return entry_id in self.entries or entry_id in self.turns

    def is_forgotten(self, entry_id: str) -> bool:
        return self.turns.get(entry_id, 0) % 2 == 1

    def merge(self, other: MergeableFile, without: Collection[str] = ()) -> list[str]:
        """Returns the entries that were new. The text of a forgotten one does not spread."""
        for entry_id, turns in other.turns.items():
            self.turns[entry_id] = max(turns, self.turns.get(entry_id, 0))
        if not (self.preamble or self.blocks):
            self.preamble = other.preamble
        known = set(self.preamble.split("\n"))
        notes = [line for line in other.preamble.split("\n") if line not in known and line[:2] != "# "]
        self.preamble = _trimmed("\n".join([self.preamble, *filter(None, notes)]))
        return [
            block
            for key, block in other.blocks.items()
            if key.id not in without
            and not self.is_forgotten(key.id)
            and self._add(key, block, other.entries[key.id])
        ]

    def erase(self, ids: set[str]) -> None:
        """Drop these entries' text, and have other copies forget them."""
        for key in [key for key in self.blocks if key.id in ids]:
            del self.blocks[key]
            self.entries.pop(key.id, None)
            self.turns[key.id] = self.turns.get(key.id, 0) | 1

    def retract(self, entry_ids: set[str], preamble_lines: set[str]) -> None:
        """Drop this text without a `forget` record, so that other copies keep theirs."""
        for key in [key for key in self.blocks if key.id in entry_ids]:
            if not is_pulled(self.entries[key.id]):  # else another machine sent it
                del self.blocks[key]
        lines = self.preamble.split("\n")
        self.preamble = _trimmed("\n".join(line for line in lines if line.strip() not in preamble_lines))

    def supersede(self, old_ids: Collection[str], new_id: str) -> None:
        """Make `new_id` supersede each of `old_ids` that is current here."""
        superseded_ids = {key.supersedes for key in self.blocks}
        new_key = next((key for key in self.blocks if key.id == new_id), None)
        if new_key is None or new_id in superseded_ids:  # a cycle would leave no version current
            return
        block = take_records(self.blocks[new_key], ("supersedes",))[0].rstrip()
        for old_id in old_ids:
            is_current = (
                old_id in self.entries and old_id not in superseded_ids and not self.is_forgotten(old_id)
            )
            if is_current and old_id != new_id:
                self.blocks.pop(Key(new_id, ""), None)
                self.blocks[Key(new_id, old_id)] = f"{block}\n{render_record('supersedes', old_id)}"

    def render(self) -> str:
        records = (
            line for entry_id, turns in self.turns.items() for line in turn_records(entry_id, 0, turns)
        )
        text = "\n\n".join(filter(None, [self.preamble, *self.blocks.values(), "\n".join(records)]))
        return escape_front_matter("", text)

    def _add(self, key: Key, block: str, entry: Entry) -> bool:
        if key in self.blocks or (key.id in self.entries and not key.supersedes):
            return False
        self.blocks[key] = block
        self.entries[key.id] = entry
        return True

    def _count_turns(self, text: str) -> str:
        text, records = take_records(take_records(text, ("entry",))[0], ("forget", "restore"))
        for verb, value in records:
            entry_id = value.partition(" ")[0]
            if _ID.fullmatch(entry_id) and (verb == "forget") != self.is_forgotten(entry_id):
                self.turns[entry_id] = self.turns.get(entry_id, 0) + 1
        return text


def is_pulled(entry: Entry) -> bool:
    return entry.source.partition(",")[0] == SOURCE


def _trimmed(text: str) -> str:
    """The first line keeps its indentation, without which it might be an entry's heading."""
    first = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first) + 1 :].rstrip()


def turn_records(entry_id: str, have: int, want: int, note: str = "") -> Iterator[str]:
    """The records that bring a file from one count of turns to another."""
    for turn in range(have + 1, want + 1):
        yield render_record("forget" if turn % 2 else "restore", f"{entry_id} {note}")


def received(content: str) -> str:
    """A row's content as a file's text: CKS uploads byte order marks and CRLF as it finds them."""
    return decode(content.replace("\0", "").encode()).text


def public_only(text: str) -> str:
    """Removing a block can join the text around it into a new tag, which must hide nothing later."""
    return escape_tags(public_file(text))
