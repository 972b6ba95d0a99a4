"""Parsing a knowledge file: where its entries start and end, the ids of their texts, and its records."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from msgspec.structs import replace

from keepd_daemon.memory.knowledge import freeform_parser, syntax
from keepd_daemon.memory.knowledge.chunk_cache import ChunkCache
from keepd_daemon.memory.knowledge.fingerprints import Fingerprints, title_hash
from keepd_daemon.memory.knowledge.format import MAX_WARNINGS, KnowledgeFile
from keepd_daemon.memory.knowledge.freeform_parser import Block
from keepd_daemon.memory.knowledge.syntax import Run
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.entry import Entry, Scope, canonical, content_id
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import is_private_file, markup_warning, public_part

_STARTER_DATE = "yyyy-mm-dd"
_MAX_CUTS_TRIED = 20
_ITEM_BELOW_RECORD = re.compile(r"-->\s*\n ?(?:[-*+•]|\d+[.)])[ \t]")


def parse_knowledge_file(text: str, kind: str, agent: str = "", path: str = "") -> KnowledgeFile:
    """Return the entries of `text`, each with the id of its current text."""
    return KnowledgeParser(KnowledgeFile(path), kind, agent).parse(text)


def get_id_namespace(kind: str, agent: str) -> str:
    """Return the first part of the hash that is an entry's id."""
    return f"{kind}:{agent.lower()}" if agent else kind


class KnowledgeParser:
    """Fills `file`, and extends it with appended text without parsing the rest again."""

    def __init__(
        self,
        file: KnowledgeFile,
        kind: str,
        agent: str = "",
        scope: Scope = Scope.PROJECT,
        fingerprints: Fingerprints | None = None,
    ) -> None:
        """`fingerprints` tell whether a `##` line was part of an entry when the file was last read."""
        self.file = file
        self.chunks = ChunkCache()
        self.heading_counts: dict[str, int] = {}  # by text id, the number of `##` lines in the body
        self.stated_ids: dict[str, str] = {}  # by text id, where the `end` record states another id
        self.has_freeform_entries = False  # the file opens with entries that have no bracketed heading
        self.needs_reparse = False  # appended text may change the ids of the entries
        self._kind, self._agent, self._scope = kind, agent, scope
        self._id_namespace = get_id_namespace(kind, agent)
        self._fingerprints = fingerprints or {}
        self._is_private = False
        self._line_count = 0
        self._irregularity_count = 0  # a chunk that increases it is not cached

    def parse(self, text: str, previous_chunks: ChunkCache | None = None) -> KnowledgeFile:
        """Parse the whole file. Chunks that `previous_chunks` holds are reused."""
        self._is_private = is_private_file(text)
        self.file.diagnostics.conflict_line = None if self._is_private else conflict_line(text)
        if warning := markup_warning(text):
            self.file.diagnostics.warnings.append(f"{self.file.path}: {warning}.")
        self.extend(text, previous_chunks)
        self.needs_reparse = False
        return self.file

    def extend(self, text: str, previous_chunks: ChunkCache | None = None) -> None:
        """`text` starts a line, or ends the previous one, and closes every tag it opens."""
        if self._is_private:
            return
        public = public_part(text)
        _, loose, runs = self._split(public)
        self._add_blocks(loose)
        for run in runs:
            count_before, entries = (
                self._irregularity_count,
                previous_chunks.get_entries(run) if previous_chunks else [],
            )
            for entry in entries:
                self._add_entry(entry)
            entries = entries or self._add_blocks(self._split_blocks(run.blocks()))
            if self._irregularity_count == count_before:
                self.chunks.store(run, entries)
        self._line_count += public.count("\n")

    def split(self, public: str) -> tuple[str, Iterator[Block]]:
        """The text above the first entry, and the entries. Takes in the records."""
        preamble, loose, runs = self._split(public)
        return preamble, chain(loose, self._split_blocks(block for run in runs for block in run.blocks()))

    def _split(self, public: str) -> tuple[str, list[Block], Iterator[Run]]:
        records, resolve = self.file.records, self.file.id_of
        for line, verb, value in syntax.naming_records(public, self._line_count + 1):
            entry_id, _, note = value.partition(" ")
            records.lines.setdefault(entry_id, line)
            if verb != "supersedes":
                count = records.toggle_counts.get(entry_id, 0)
                records.toggle_counts[entry_id] = count + ((verb == "forget") != count % 2)
                records.forgotten.pop(resolve(entry_id), None)  # so that the last record comes last
                records.forgotten[resolve(entry_id)] = verb == "forget"
                records.replacements[entry_id] = syntax.parse_replacement_id(note)
                (records.purged.add if note == syntax.GONE else records.purged.discard)(entry_id)
        preamble, runs = syntax.bracketed(public, self._line_count + 1)
        if not preamble.strip():
            return preamble, [], runs
        front_matter = find_front_matter(public) if "---" in preamble else None
        skipped = public.count("\n", 0, front_matter.body_start) if front_matter else 0
        lines = preamble.split("\n")
        rest, loose = freeform_parser.loose_blocks(lines[skipped:], self._line_count + 1 + skipped)
        self.has_freeform_entries |= bool(loose)
        return "\n".join(lines[:skipped] + rest), loose, runs

    def build_entry(self, block: Block) -> Entry | None:
        """With the id of its text. A starter or an empty heading makes none."""
        spelling, title, body, line = block.spelling, block.title, block.body, block.line
        if spelling.lower() == _STARTER_DATE:
            return None
        trailer = None
        if "<" in body and "<!--" in body:
            body, trailer = syntax.split_trailer(body)
        title, body = " ".join(title.split()), syntax.normal_body(body)
        if not (title or body):
            return None
        date = self._parse_date(spelling, line) if spelling else ""
        entry_id = content_id(self._id_namespace, date or spelling, canonical(title), canonical(body))
        entry = Entry(
            entry_id, self._kind, title, body, date, self.file.path, line, self._scope, agent=self._agent
        )
        return replace(entry, **trailer._asdict()) if trailer else entry

    def _add_blocks(self, blocks: Iterable[Block]) -> list[Entry]:
        entries = []
        for block in blocks:
            if not (entry := self.build_entry(block)):
                continue
            if entry.origin.id not in ("", entry.id):
                self._irregularity_count += 1
                if block.body.count("\n<!-- keepd: end ") > 1:
                    self.file.diagnostics.folded_lines.append(entry.line)
                else:
                    self.stated_ids[entry.id], self.needs_reparse = entry.origin.id, True
            if "#" in block.body and (headings := freeform_parser.inner_headings(block.body.split("\n"))):
                self.heading_counts[entry.id] = len(headings)
            self._add_entry(entry)
            entries.append(entry)
        return entries

    def _add_entry(self, entry: Entry) -> None:
        file = self.file
        if file.aliases:
            self.needs_reparse |= entry.id in file.edited or entry.id in file.aliases
            entry = replace(entry, supersedes=file.id_of(entry.supersedes))
        if entry.supersedes and entry.supersedes != entry.id:
            file.records.successors[entry.supersedes] = entry.id
            lines = file.records.lines
            lines[entry.supersedes] = min(lines.get(entry.supersedes, entry.line), entry.line)
        if file.entries.setdefault(entry.id, entry) is not entry:
            file.diagnostics.duplicates.append((entry.line, entry.id))

    def _split_blocks(self, bracketed: Iterator[Block]) -> Iterator[Block]:
        for block in bracketed:
            body = block.body
            # Looking for one character is many times quicker than looking for two.
            if ("#" in body and "##" in body) or ("<" in body and _ITEM_BELOW_RECORD.search(body)):
                self._irregularity_count += 1
                lines = body.split("\n")
                end = self._find_end(block, lines)
                rest, below = freeform_parser.loose_blocks(lines[end:], block.line + end)
                yield replace(block, body="\n".join(lines[:end] + rest))
                yield from below
            else:
                yield block

    def _find_end(self, block: Block, lines: list[str]) -> int:
        """The index of the line where a person's own entries start. Bodies may hold headings too."""
        starts = freeform_parser.inner_headings(lines)
        if block.spelling.lower() == _STARTER_DATE:
            return starts[0] if starts else len(lines)
        written, closed = syntax.trailer_lines(lines)
        if written and (item := freeform_parser.first_item(lines, written)):
            starts = sorted([*starts, item])
        doubtful = [start for start in starts if start > closed]
        end = self._find_known_end(block, lines, starts)
        if end is None:
            text_from = next((index for index, line in enumerate(lines) if line.strip()), 0)
            sure = (
                start
                for start in doubtful
                if 0 < written < start or (start > text_from and freeform_parser.is_dated(lines[start]))
            )
            end = min([*sure, *self._list_new_headings(block, starts, closed), len(lines)])
        self.file.diagnostics.ambiguous_heading_lines += [
            block.line + start for start in doubtful if start < end
        ][:1]
        return end

    def _find_known_end(self, block: Block, lines: list[str], starts: list[int]) -> int | None:
        for end in (
            [len(lines), *reversed(starts[:_MAX_CUTS_TRIED])]
            if self.file.records.lines or self._fingerprints
            else ()
        ):
            entry = self.build_entry(replace(block, body="\n".join(lines[:end])))
            if entry and (
                entry.id in self.file.records.lines
                or entry.id in self._fingerprints
                or entry.id in self._versions
            ):
                return end
        return None

    def _list_new_headings(self, block: Block, starts: list[int], closed: int) -> list[int]:
        """Those beyond as many as the entry had before it was edited."""
        key = self._parse_date(block.spelling, block.line), title_hash(block.title)
        return [start for start in starts[self._headings_before.get(key, len(starts)) :] if start > closed]

    @cached_property
    def _versions(self) -> set[str]:
        return {version for fingerprint in self._fingerprints.values() for version in fingerprint.versions}

    @cached_property
    def _headings_before(self) -> dict[tuple[str, int], int]:
        fingerprints = sorted(self._fingerprints.values(), key=lambda fingerprint: fingerprint.headings)
        return {(fingerprint.date, fingerprint.title): fingerprint.headings for fingerprint in fingerprints}

    def _parse_date(self, spelling: str, line: int) -> str:
        try:
            return iso_date(spelling)
        except BadDate as error:
            self._irregularity_count += 1
            warning = f"{self.file.path}:{line}: {error}, so the entry is undated; write YYYY-MM-DD."
            if (
                spelling
                and len(self.file.diagnostics.warnings) < MAX_WARNINGS
                and warning not in self.file.diagnostics.warnings
            ):
                self.file.diagnostics.warnings.append(warning)
            return ""
